//! What must hold whatever a client uploads.

use std::io::{self, Read, Write};

use super::{Listed, Part, VERSION, What, send};
use crate::{Progress, Store, remove_tree, tree::item::Time};

struct Client<'a>(&'a [u8]);

impl Read for Client<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.0.read(into)
    }
}

impl Write for Client<'_> {
    fn write(&mut self, answer: &[u8]) -> io::Result<usize> {
        Ok(answer.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn an_upload_is_refused_or_gives_a_sound_tree() {
    let file = What::Bytes { mode: 0o644, modified: Time { seconds: 1, nanos: 2 } };
    let entries =
        [("a", What::Folder { mode: 0o755, modified: None }), ("a/b", file), ("c/d", file)];
    let listing = entries.map(|(path, what)| Listed { path: path.into(), what });
    let mut seed = vec![VERSION];
    send(&mut seed, &&listing[..]).unwrap();
    send(&mut seed, &Part::Chunk { offset: 0, length: 4 }).unwrap();
    seed.extend(b"text");
    for size in [4, 1 << 20] {
        send(&mut seed, &Part::End { size, status: None, settled: false }).unwrap();
    }
    let scratch = tempfile::tempdir().unwrap();
    let (store, target) =
        (Store::new(scratch.path().join("store"), None), scratch.path().join("out"));
    assert_eq!(store.receive(&mut Client(&seed), b"").unwrap().files, 2);

    tendle_fuzz::run_on_disk(&[seed], 2 << 20, |upload| {
        let Ok(saved) = store.receive(&mut Client(upload), b"") else { return };
        store.verify(&[saved.tree], &Progress::default()).remove(0).unwrap();
        store.unpack(saved.tree, &target, &Progress::default()).unwrap();
        remove_tree(&target).unwrap();
        assert_eq!(scratch.path().read_dir().unwrap().count(), 1, "a path led out of the tree");
    });
}
