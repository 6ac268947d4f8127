//! Writes an archive's entries into a new folder, and nowhere else.

use std::{
    fs::{self, File},
    io::{Read, Write},
    os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use tendle_core::{Context, Result};
use tendle_private::make_folder;
use tendle_store::layout::INITS;

use crate::{
    Manifest,
    archive::{Entry, Reader, damaged},
    gather::{MAX_DEPTH, may_be_link},
};

/// Names hold no `/`, only real folders are entered, and nothing is replaced.
pub fn unpack(archive: impl Read, root: &Path) -> Result<Manifest> {
    let (mut reader, manifest) = Reader::open(archive)?;
    let mut here = PathBuf::new();
    while let Some(entry) = reader.next()? {
        match entry {
            Entry::Enter(name) => {
                here.push(name);
                let found = root.join(&here).symlink_metadata();
                if found.is_ok_and(|it| !it.is_dir()) || here.iter().count() > MAX_DEPTH {
                    return Err(damaged(format_args!(
                        "{:.200} cannot be a folder",
                        here.display()
                    )));
                }
                make_folder(&root.join(&here))?;
            }
            Entry::Leave if here.pop() => {}
            Entry::Leave => return Err(damaged("it leaves the state directory")),
            Entry::File { name, mode } => {
                let path = here.join(name);
                let (doing, whole) = (format_args!("restore {}", path.display()), root.join(&path));
                let file = File::options().write(true).create_new(true).mode(0o600).open(whole);
                let mut file = file.doing(doing)?;
                reader.content(|piece| file.write_all(piece).doing(doing))?;
                // CRIU wants an init's mode as it was. The folders above keep others out.
                let is_exact = path.starts_with(INITS) || may_be_link(&path);
                let mode = mode & if is_exact { 0o777 } else { 0o700 };
                file.set_permissions(fs::Permissions::from_mode(mode)).doing(doing)?;
            }
            Entry::Link { name, target } => {
                let path = here.join(name);
                if !may_be_link(&path) {
                    return Err(damaged(format_args!("{:.200} cannot be a link", path.display())));
                }
                symlink(target, root.join(&path))
                    .doing(format_args!("restore {}", path.display()))?;
            }
        }
    }
    Ok(manifest)
}

#[cfg(test)]
pub mod tests {
    use tendle_core::{Code, Error};

    use super::*;
    use crate::archive::Writer;

    pub fn archive(entries: &[Entry], outcome: Result<()>) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut writer = Writer::begin(&mut bytes, &Manifest::default()).unwrap();
        for entry in entries {
            writer.entry(entry).unwrap();
            if matches!(entry, Entry::File { .. }) {
                writer.content(&b"content"[..], "").unwrap();
            }
        }
        let _ = writer.end(outcome);
        bytes
    }

    pub fn file(name: &str) -> Entry {
        Entry::File { name: name.into(), mode: 0o600 }
    }

    pub fn enter(name: &str) -> Entry {
        Entry::Enter(name.into())
    }

    #[test]
    fn every_cut_and_every_flipped_bit_is_noticed() {
        let whole = archive(&[enter("scopes"), file("one"), Entry::Leave], Ok(()));
        crate::check(&whole[..]).unwrap();
        for at in 0..whole.len() {
            assert_eq!(crate::check(&whole[..at]).unwrap_err().code, Code::Damaged);
            for bit in 0..8 {
                let mut changed = whole.clone();
                changed[at] ^= 1 << bit;
                assert!(crate::check(&changed[..]).is_err(), "bit {bit} of byte {at}");
            }
        }
        assert!(crate::check(&[&whole[..], b"more"].concat()[..]).is_err());
    }

    #[test]
    fn the_writers_failure_is_the_readers() {
        let error = Error::disk_full("copy");
        assert_eq!(crate::check(&archive(&[], Err(error.clone()))[..]).unwrap_err(), error);
    }

    #[test]
    fn no_entry_is_written_outside() {
        let scratch = tempfile::tempdir().unwrap();
        let outside = scratch.path().join("outside");
        fs::create_dir(&outside).unwrap();
        let link = |target: &Path| Entry::Link { name: "way".into(), target: target.into() };
        let in_home = |rest: Vec<Entry>| {
            ["sessions", "1", "home"].map(enter).into_iter().chain(rest).collect()
        };
        let cases: [Vec<Entry>; 7] = [
            vec![file("../outside/x")],
            vec![file(outside.join("x").to_str().unwrap())],
            vec![enter(".."), enter("outside"), file("x")],
            vec![Entry::Leave, enter("outside"), file("x")],
            vec![link(&outside)],
            in_home(vec![link(&outside), enter("way"), file("x")]),
            in_home(vec![link(&outside.join("x")), file("way")]),
        ];
        for (number, entries) in cases.iter().enumerate() {
            let root = tempfile::tempdir_in(&scratch).unwrap();
            assert!(unpack(&archive(entries, Ok(()))[..], root.path()).is_err(), "case {number}");
            assert_eq!(fs::read_dir(&outside).unwrap().count(), 0, "case {number}");
        }
    }
}
