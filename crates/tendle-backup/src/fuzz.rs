//! What must hold whatever an archive holds.

use std::{ffi::OsStr, fs, os::unix::ffi::OsStrExt};

use tendle_core::Error;
use tendle_snapshot::remove_tree;

use crate::{
    archive::{Entry, MAX_FRAME_BYTES, Reader},
    unpack::{
        tests::{archive, enter, file},
        unpack,
    },
};

/// From a session's home to the folder beside the root.
const WAY_OUT: &str = "../../../../outside";

/// If a link were ever followed, only the test's own folder may suffer.
fn has_only_harmless_links(bytes: &[u8]) -> bool {
    let is_harmless = |target: &OsStr| {
        target == WAY_OUT || !target.as_bytes().iter().any(|byte| b"/.".contains(byte))
    };
    let Ok((mut reader, _)) = Reader::open(bytes) else { return true };
    while let Ok(Some(entry)) = reader.next() {
        match entry {
            Entry::Link { target, .. } if !is_harmless(&target) => return false,
            Entry::File { .. } => _ = reader.content(|_| Ok(())),
            _ => {}
        }
    }
    true
}

#[test]
fn an_archive_is_refused_or_unpacked_within_its_folder() {
    let home = || {
        let link = Entry::Link { name: "way".into(), target: WAY_OUT.into() };
        [enter("sessions"), enter("1"), enter("home"), link].into_iter()
    };
    let without_hash = |entries: Vec<_>| {
        let whole = archive(&entries, Ok(()));
        whole[..whole.len() - blake3::OUT_LEN].to_vec()
    };
    let seeds = [
        without_hash(home().chain([file("a"), Entry::Leave, file("b")]).collect()),
        without_hash(home().chain([enter("way"), file("a")]).collect()),
        archive(&[file("a")], Err(Error::disk_full("copy"))),
    ];
    let scratch = tempfile::tempdir().unwrap();
    let (root, outside) = (scratch.path().join("root"), scratch.path().join("outside"));
    fs::create_dir(&outside).unwrap();
    let is_unpacked = |input: &[u8]| {
        // No mutation would hit on the hash.
        let bytes = [input, blake3::hash(input).as_bytes()].concat();
        fs::create_dir(&root).unwrap();
        let is_unpacked = has_only_harmless_links(&bytes) && unpack(&bytes[..], &root).is_ok();
        assert!(!is_unpacked || crate::check(&bytes[..]).is_ok());
        remove_tree(&root).unwrap();
        let counts = [scratch.path(), &outside].map(|it| it.read_dir().unwrap().count());
        assert_eq!(counts, [1, 0], "a path led out of the root");
        is_unpacked
    };
    assert_eq!(seeds.each_ref().map(|seed| is_unpacked(seed)), [true, false, false]);
    // A buffer doubles as it grows.
    tendle_fuzz::run_on_disk(&seeds, 2 * MAX_FRAME_BYTES, |input| _ = is_unpacked(input));
}
