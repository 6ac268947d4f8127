//! Files that come out of a session, whose `tar` may be any program.

use std::{
    collections::HashSet,
    ffi::OsStr,
    io::{self, BufReader, BufWriter, Read, Write},
    path::{Component, Path, PathBuf},
    time::{Duration, SystemTime},
};

use rustix::{fs::FileType, io::Errno};
use tar::{Archive, Entry, EntryType};
use tendle_core::{Code, Context, Error, Result};

use super::Copied;
use crate::{
    names::is_reserved,
    tree::{Place, Tree, kind},
};

const BUFFER_BYTES: usize = 256 << 10;

struct Unpacker<'a> {
    tree: Tree,
    asked: &'a OsStr,
    name: &'a Path,
    /// The only ones that a hard link may name.
    files: HashSet<PathBuf>,
    copied: Copied,
}

/// Unpacks the entry `asked`, and what is below it, as `name` in `folder`. If `name` is `.`,
/// `folder` gets its contents. Any `.git` below it is left out, with devices and FIFOs.
pub fn unpack(archive: impl Read, asked: &OsStr, folder: &Path, name: &Path) -> Result<Copied> {
    let tree = Tree::open(folder).doing(format_args!("open {}", folder.display()))?;
    let name = name.strip_prefix(".").unwrap_or(name);
    let mut unpacker =
        Unpacker { tree, asked, name, files: HashSet::new(), copied: Copied::default() };
    let mut archive = Archive::new(BufReader::with_capacity(BUFFER_BYTES, archive));
    for entry in archive.entries().doing("read the session's files")? {
        let mut entry = entry.doing("read the session's files")?;
        let below = unpacker.below_top(&entry.path().doing("read the session's files")?)?;
        let path: PathBuf = name.iter().chain(&below).collect();
        if let Some(depth) = below.iter().position(is_reserved) {
            if depth + 1 == below.iter().count() {
                unpacker.copied.left_out.push(folder.join(path));
            }
        } else if below.as_os_str().is_empty() && entry.header().entry_type().is_symlink() {
            // The user would take it for the copy, and might copy into it next.
            return Err(unasked(&path));
        } else if !unpacker
            .write(&mut entry, &path)
            .doing(format_args!("write {}", folder.join(&path).display()))?
        {
            unpacker.copied.left_out.push(folder.join(path));
        }
    }
    // The sender fails if its padding is not taken.
    io::copy(&mut archive.into_inner(), &mut io::sink()).doing("read the session's files")?;
    Ok(unpacker.copied)
}

fn unasked(path: &Path) -> Error {
    let message = format!("the session sent {path:?}, which is not what was asked for");
    Error::new(Code::Damaged, message, "do not trust the session, or what was copied before this")
}

impl Unpacker<'_> {
    /// The part of an entry's path that follows what was asked for.
    fn below_top(&self, path: &Path) -> Result<PathBuf> {
        let mut names = path.components().filter(|component| *component != Component::CurDir);
        let is_asked = self.asked == "." || names.next() == Some(Component::Normal(self.asked));
        match is_asked && names.clone().all(|component| matches!(component, Component::Normal(_))) {
            true => Ok(names.collect()),
            false => Err(unasked(path)),
        }
    }

    /// False for a kind of file that is not copied.
    fn write(&mut self, entry: &mut Entry<impl Read>, path: &Path) -> io::Result<bool> {
        let (header, target) =
            (entry.header().clone(), entry.link_name_bytes().unwrap_or_default().into_owned());
        if header.entry_type().is_dir() && path.as_os_str().is_empty() {
            return Ok(true);
        }
        let place = self.tree.place(path)?;
        match header.entry_type() {
            EntryType::Directory => {
                return match place.make_folder(header.mode()? | 0o700) {
                    Ok(()) | Err(Errno::EXIST) => Ok(place.enter().map(|_| true)?),
                    Err(error) => Err(error.into()),
                };
            }
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                self.copied.bytes += replace(&place, |place| {
                    let mut file =
                        BufWriter::with_capacity(BUFFER_BYTES, place.make_file(header.mode()?)?);
                    if io::copy(entry, &mut file).and_then(|size| file.flush().map(|()| size))?
                        < entry.size()
                    {
                        return Err(io::Error::other("the session stopped sending it"));
                    }
                    let modified =
                        SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(header.mtime()?));
                    let _ = modified.map(|time| file.get_ref().set_modified(time));
                    Ok(entry.size())
                })?;
                self.files.insert(path.into());
            }
            EntryType::Symlink => replace(&place, |place| Ok(place.make_link(&target)?))?,
            EntryType::Link => {
                let below = entry.link_name()?.and_then(|first| self.below_top(&first).ok());
                let first = below.map(|below| self.name.iter().chain(&below).collect::<PathBuf>());
                let Some(first) = first.filter(|first| first != path && self.files.contains(first))
                else {
                    return Ok(false);
                };
                let first = self.tree.place(&first)?;
                replace(&place, |place| Ok(first.link_to(place)?))?;
            }
            _ => return Ok(false),
        }
        self.copied.files += 1;
        Ok(true)
    }
}

/// Has `make` fill `place`. What was there, if anything, stays whole until its successor is.
fn replace<T>(place: &Place, make: impl FnOnce(&Place) -> io::Result<T>) -> io::Result<T> {
    let draft_name = format!(".tendle-cp-{}", std::process::id());
    let name = match place.stat()?.as_ref().map(kind) {
        None => place.name,
        Some(FileType::RegularFile | FileType::Symlink) => draft_name.as_ref(),
        Some(FileType::Directory) => return Err(Errno::ISDIR.into()),
        Some(_) => return Err(io::Error::other("it is not an ordinary file")),
    };
    let draft = Place { folder: place.folder.try_clone()?, name };
    let outcome = make(&draft).and_then(|made| match name == place.name {
        true => Ok(made),
        false => Ok(draft.move_to(place).map(|()| made)?),
    });
    if outcome.is_err() {
        let _ = draft.remove_file();
    }
    outcome
}
