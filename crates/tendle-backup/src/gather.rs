//! What goes into a backup, and the walk that reads it.

use std::{
    ffi::{OsStr, OsString},
    fs::File,
    io::{Read, Write},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::{ffi::OsStrExt, fs::MetadataExt},
    },
    path::Path,
};

use rustix::{
    fs::{AtFlags, Dir, FileType, Mode, OFlags, openat, readlinkat, statat},
    io::Errno,
};
use tendle_core::{Code, Context, Error, Result};
use tendle_store::layout::{ACP_SPOOL, HOME, INITS, SESSIONS, SNAPSHOTS, SPOOL};

use crate::{
    archive::{Entry, Writer},
    stage::{AUTOPILOTS, FOLDER, LOCK},
};

pub const MAX_DEPTH: usize = 256;

/// Only a session's home may hold symlinks, since nothing that restores it looks in there.
pub fn may_be_link(path: &Path) -> bool {
    let parts: Vec<_> = path.iter().collect();
    matches!(parts[..], [top, _, home, _, ..] if top == SESSIONS && home == HOME)
}

/// Whatever is not named here goes in, so a new file of settings needs no rule.
fn is_wanted(path: &Path) -> bool {
    // Those are staged. Closing one here would also drop this process's locks on it.
    let is_database = |name: &str| {
        [".db", ".db-wal", ".db-shm", ".db-journal"].iter().any(|it| name.ends_with(it))
    };
    let parts: Vec<_> = path.iter().take(4).map(|it| it.to_str().unwrap_or_default()).collect();
    match parts[..] {
        [SNAPSHOTS | INITS | FOLDER | LOCK | "models" | "bridges" | "reserve"] => false,
        // The console's port and tokens, and its last link, are of this boot alone.
        ["console" | "console.html"] => false,
        [name] => {
            !(is_database(name) || name.starts_with("journal.") || name.starts_with("daemon."))
        }
        [SESSIONS, _, name] => matches!(name, SPOOL | ACP_SPOOL | HOME),
        [AUTOPILOTS, _, name] => !is_database(name) && !matches!(name, "forge" | "lock"),
        _ => true,
    }
}

pub fn all(stage: &Path, home: &Path, writer: &mut Writer<impl Write>) -> Result<()> {
    let top = Path::new("");
    for (root, is_wanted) in [(stage, (|_| true) as fn(&Path) -> bool), (home, is_wanted)] {
        let folder = File::open(root).doing(format_args!("open {}", root.display()))?;
        Walk { writer, is_wanted }.folder(folder.as_fd(), top)?;
    }
    Ok(())
}

struct Walk<'a, W> {
    writer: &'a mut Writer<W>,
    is_wanted: fn(&Path) -> bool,
}

impl<W: Write> Walk<'_, W> {
    fn folder(&mut self, folder: BorrowedFd, path: &Path) -> Result<()> {
        if path.iter().count() >= MAX_DEPTH {
            let message = format!("{:.200} nests over {MAX_DEPTH} folders deep", path.display());
            return Err(Error::new(Code::TooLarge, message, "remove it, then try again"));
        }
        let name =
            |entry: rustix::fs::DirEntry| OsStr::from_bytes(entry.file_name().to_bytes()).into();
        let names = Dir::read_from(folder).and_then(|all| all.map(|it| it.map(name)).collect());
        let mut names: Vec<OsString> = names.doing(format_args!("list {}", path.display()))?;
        names.retain(|name| name != "." && name != ".." && (self.is_wanted)(&path.join(name)));
        // Backwards, so that git's refs are read before the objects that they name.
        names.sort_by(|a, b| b.cmp(a));
        names.into_iter().try_for_each(|name| self.entry(folder, &path.join(&name), name))
    }

    fn entry(&mut self, folder: BorrowedFd, path: &Path, name: OsString) -> Result<()> {
        let doing = format_args!("back up {}", path.display());
        // A link at the top is the user's, as for `secrets.toml`. Any other may be a program's.
        let (look, open) = match path.iter().count() {
            1 => (AtFlags::empty(), OFlags::empty()),
            _ => (AtFlags::SYMLINK_NOFOLLOW, OFlags::NOFOLLOW),
        };
        let Some(stat) = unless_gone(statat(folder, &name, look)).doing(doing)? else {
            return Ok(());
        };
        match FileType::from_raw_mode(stat.st_mode) {
            FileType::Symlink if may_be_link(path) => {
                let target = unless_gone(readlinkat(folder, &name, [])).doing(doing)?;
                let target = target.map(|it| OsStr::from_bytes(it.as_bytes()).into());
                return target
                    .map_or(Ok(()), |target| self.writer.entry(&Entry::Link { name, target }));
            }
            FileType::Directory | FileType::RegularFile => {}
            _ => return Ok(()),
        }
        let flags = open | OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let opened = unless_gone(openat(folder, &name, flags, Mode::empty())).doing(doing)?;
        let Some(file) = opened.map(File::from) else { return Ok(()) };
        let metadata = file.metadata().doing(doing)?;
        if metadata.is_dir() {
            self.writer.entry(&Entry::Enter(name))?;
            self.folder(file.as_fd(), path)?;
            self.writer.entry(&Entry::Leave)?;
        } else if metadata.is_file() {
            self.writer.entry(&Entry::File { name, mode: metadata.mode() })?;
            // A file that grows faster than it is sent would never end.
            self.writer.content(file.take(metadata.len()), doing)?;
        }
        Ok(())
    }
}

/// Logs rotate, and sessions are removed, while the walk goes on.
fn unless_gone<T>(outcome: rustix::io::Result<T>) -> rustix::io::Result<Option<T>> {
    match outcome {
        Err(Errno::NOENT | Errno::LOOP) => Ok(None),
        outcome => outcome.map(Some),
    }
}
