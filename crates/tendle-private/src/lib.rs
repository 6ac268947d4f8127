//! Folders and files that only their owner can read, whatever the umask.

use std::{
    fs::{DirBuilder, File},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::Path,
};

use tempfile::NamedTempFile;
use tendle_core::{Context, Result};

/// With its parents. One that is there already is left as it is.
pub fn make_folder(path: &Path) -> Result<()> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(path);
    made.doing(format_args!("create {}", path.display()))
}

/// A reader finds the old file or the new one, whole, even after a power cut.
pub fn replace(folder: &Path, name: impl AsRef<Path>, bytes: &[u8]) -> io::Result<()> {
    let draft = draft(folder, bytes)?;
    draft.as_file().sync_all()?;
    draft.persist(folder.join(name))?;
    File::open(folder)?.sync_all()
}

/// The same without waiting for the disk, for a file that a power cut may spoil.
pub fn replace_unsynced(folder: &Path, name: impl AsRef<Path>, bytes: &[u8]) -> io::Result<()> {
    draft(folder, bytes)?.persist(folder.join(name))?;
    Ok(())
}

fn draft(folder: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(bytes).map(|()| draft)
}

#[cfg(test)]
mod tests {
    use std::{
        fs,
        os::unix::fs::{MetadataExt, symlink},
    };

    #[test]
    fn a_file_is_private_and_is_not_written_through_a_link() {
        let scratch = tempfile::tempdir().unwrap();
        let (folder, other) = (scratch.path().join("a/b"), scratch.path().join("other"));
        super::make_folder(&folder).unwrap();
        fs::write(&other, "old").unwrap();
        symlink(&other, folder.join("file")).unwrap();

        super::replace(&folder, "file", b"new").unwrap();

        let modes = ["a", "a/b", "a/b/file"]
            .map(|it| fs::symlink_metadata(scratch.path().join(it)).unwrap().mode() & 0o777);
        assert_eq!(modes, [0o700, 0o700, 0o600]);
        assert_eq!([folder.join("file"), other].map(|it| fs::read(it).unwrap()), [b"new", b"old"]);
        assert_eq!(fs::read_dir(folder).unwrap().count(), 1);
    }
}
