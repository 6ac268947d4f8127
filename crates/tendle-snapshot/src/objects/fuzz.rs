//! What must hold whatever a pack holds.

use std::fs;

use tendle_core::Code;

use super::{Effort, Intake, MAX_OBJECT, Objects, hash};
use crate::{record::list_folder, remove_tree};

#[test]
fn a_damaged_pack_gives_the_right_bytes_or_none() {
    let contents = [&b"short"[..], &[7; 600], b""];
    let scratch = tempfile::tempdir().unwrap();
    let store = scratch.path().join("store");
    let objects = Objects::open(&store).unwrap();
    contents.iter().for_each(|it| _ = Intake::new(&objects, Effort::Files).put(it).unwrap());
    objects.sync().unwrap();
    let path = list_folder(&store.join("packs")).unwrap()[0].path();

    tendle_fuzz::run_on_disk(&[fs::read(&path).unwrap()], MAX_OBJECT, |pack| {
        remove_tree(&store).unwrap();
        fs::create_dir_all(store.join("packs")).unwrap();
        fs::write(&path, pack).unwrap();
        let Ok(objects) = Objects::open(&store) else {
            return assert!(pack.starts_with(b"tdlpack") && pack[7] > 1);
        };
        for content in contents {
            let found = objects.get(hash(content)).unwrap_or_else(|error| {
                assert_eq!(error.code, Code::CheckpointDamaged);
                // Storing it again mends it.
                objects.get(Intake::new(&objects, Effort::Files).put(content).unwrap()).unwrap()
            });
            assert_eq!(found, content);
        }
    });
}
