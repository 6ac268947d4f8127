//! All that a tree promises about a folder, read without the crate's help.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

pub type Picture = BTreeMap<PathBuf, String>;

/// The folder itself, as the empty path, and all below it, in order.
pub fn walk(top: &Path) -> BTreeMap<PathBuf, fs::Metadata> {
    let (mut found, mut waiting) = (BTreeMap::new(), vec![PathBuf::new()]);
    while let Some(path) = waiting.pop() {
        let metadata = top.join(&path).symlink_metadata().unwrap();
        if metadata.is_dir() {
            let entries = fs::read_dir(top.join(&path)).unwrap();
            waiting.extend(entries.map(|entry| path.join(entry.unwrap().file_name())));
        }
        found.insert(path, metadata);
    }
    found
}

pub fn picture(top: &Path) -> Picture {
    let describe = |(path, metadata): (PathBuf, fs::Metadata)| {
        let content = if metadata.is_file() {
            blake3::hash(&fs::read(top.join(&path)).unwrap()).to_string()
        } else {
            format!("{:?}", fs::read_link(top.join(&path)).ok())
        };
        // Not inode numbers: a rootless overlay gives the names of one file different ones.
        let names = if metadata.is_dir() { 1 } else { metadata.nlink() };
        let (mode, seconds, nanos) = (metadata.mode(), metadata.mtime(), metadata.mtime_nsec());
        let description = format!("{mode:o} {seconds}.{nanos:09} {content} {names}");
        (path, description)
    };
    walk(top).into_iter().map(describe).collect()
}

#[track_caller]
pub fn assert_same(left: &Picture, right: &Picture, context: impl std::fmt::Debug) {
    for path in left.keys().chain(right.keys()) {
        assert_eq!(left.get(path), right.get(path), "{path:?} differs: {context:?}");
    }
}
