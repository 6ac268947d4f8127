//! Removes what an untrusted program made.

use std::{
    io,
    os::fd::{AsFd, BorrowedFd, OwnedFd},
    os::unix::ffi::OsStrExt,
    path::Path,
};

use rustix::{
    fs::{self, AtFlags, CWD, Mode},
    io::{Errno, Result},
};

use super::{access, status::Status};
use crate::tree::{Name, draft::Inode};

/// A folder that is being emptied.
struct Level {
    inode: Inode,
    /// The last one is the folder that is open below this one.
    names: Vec<Name>,
}

/// Also removes read-only and mode-000 folders, at any depth. Follows no symlink and stops at a
/// mount point. A missing path is fine.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    // Without a final slash, which would have a symlink followed.
    let path = path.components().as_path().as_os_str().as_bytes();
    if unlink(CWD, path)? {
        return Ok(());
    }
    match empty(path).and_then(|()| fs::unlinkat(CWD, path, AtFlags::REMOVEDIR)) {
        Err(Errno::NOENT) if access::status(CWD, path).is_err() => Ok(()),
        removed => Ok(removed?),
    }
}

/// Holds one folder open at a time, and climbs back through `..`.
fn empty(path: &[u8]) -> Result<()> {
    let (mut folder, level) = enter(CWD, path)?;
    let mut levels = vec![level];
    while let Some(level) = levels.last_mut() {
        if let Some(name) = level.names.last() {
            if unlink(folder.as_fd(), name)? {
                level.names.pop();
            } else {
                let (inner, level) = enter(folder.as_fd(), name)?;
                folder = inner;
                levels.push(level);
            }
            continue;
        }
        levels.pop();
        if let Some(parent) = levels.last_mut() {
            folder = fs::openat(&folder, "..", access::FOLDER, Mode::empty())?;
            // It was moved meanwhile, and `..` may be outside.
            if Status::from(fs::fstat(&folder)?).inode != parent.inode {
                return Err(Errno::BUSY);
            }
            if !parent.names.pop().map_or(Ok(true), |name| unlink(folder.as_fd(), &name))? {
                return Err(Errno::NOTEMPTY);
            }
        }
    }
    Ok(())
}

/// False for a folder that still holds something.
fn unlink(parent: BorrowedFd, name: &[u8]) -> Result<bool> {
    let unlinked = match fs::unlinkat(parent, name, AtFlags::empty()) {
        Err(Errno::ISDIR) => fs::unlinkat(parent, name, AtFlags::REMOVEDIR),
        unlinked => unlinked,
    };
    match unlinked {
        Ok(()) | Err(Errno::NOENT) => Ok(true),
        Err(Errno::NOTEMPTY | Errno::EXIST) => Ok(false),
        Err(error) => Err(error),
    }
}

fn enter(parent: BorrowedFd, name: &[u8]) -> Result<(OwnedFd, Level)> {
    let handle = fs::openat(parent, name, access::HANDLE | fs::OFlags::DIRECTORY, Mode::empty())?;
    let status = Status::from(fs::fstat(&handle)?);
    if status.mode & 0o700 != 0o700 {
        fs::chmod(access::path_of(&handle), Mode::RWXU)?;
    }
    let folder = fs::openat(&handle, ".", access::FOLDER, Mode::empty())?;
    let names = access::names(folder.as_fd())?;
    Ok((folder, Level { inode: status.inode, names }))
}
