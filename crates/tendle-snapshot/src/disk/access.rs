//! Opens what an untrusted program made, without following it anywhere or waiting on it.
//!
//! An ordinary user owns these files but is bound by their modes, so a mode that shuts us out is
//! widened for as long as it takes.

use std::{
    fs::File,
    mem::MaybeUninit,
    os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd},
};

use rustix::{
    fs::{self, AtFlags, Mode, OFlags, RawDir},
    io::{Errno, Result},
    path::Arg,
};

use super::status::Status;
use crate::tree::{Name, item::Kind};

pub const READ: OFlags =
    OFlags::NOFOLLOW.union(OFlags::NONBLOCK).union(OFlags::NOCTTY).union(OFlags::CLOEXEC);
pub const FOLDER: OFlags = READ.union(OFlags::DIRECTORY);
pub const HANDLE: OFlags = OFlags::PATH.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

pub fn status(parent: impl AsFd, name: impl Arg) -> Result<Status> {
    fs::statat(parent, name, AtFlags::SYMLINK_NOFOLLOW).map(Status::from)
}

/// Whether an error says that the name is gone, or is no longer the kind of thing that it was.
pub fn is_replaced(error: Errno) -> bool {
    matches!(error, Errno::NOENT | Errno::LOOP | Errno::NOTDIR | Errno::NXIO | Errno::INVAL)
}

pub fn open_file(parent: BorrowedFd, name: &[u8]) -> Result<(File, Status)> {
    let (file, status) = match fs::openat(parent, name, READ, Mode::empty()) {
        Err(Errno::ACCESS) => {
            let widened = Widened::new(parent, name, Kind::File, 0o400)?;
            (widened.open()?, widened.before)
        }
        opened => {
            let file = opened?;
            let status = fs::fstat(&file)?.into();
            (file, status)
        }
    };
    if status.kind() == Some(Kind::File) { Ok((file.into(), status)) } else { Err(Errno::NXIO) }
}

/// A folder that can be listed and searched until this is dropped.
pub struct Folder {
    pub fd: OwnedFd,
    pub status: Status,
    _widened: Option<Widened>,
}

impl Folder {
    /// `seen` is what the caller's `lstat` said.
    pub fn open(parent: BorrowedFd, name: impl Arg + Copy, seen: Status) -> Result<Self> {
        if seen.mode & 0o500 == 0o500 || rustix::process::geteuid().is_root() {
            let fd = fs::openat(parent, name, FOLDER, Mode::empty())?;
            return Ok(Self { fd, status: seen, _widened: None });
        }
        let widened = Widened::new(parent, name, Kind::Directory, 0o500)?;
        Ok(Self { fd: widened.open()?, status: widened.before, _widened: Some(widened) })
    }
}

/// In order. A running program can make a name appear twice in one listing.
#[inline(never)] // The buffer must not be part of each frame of a recursion.
pub fn names(folder: BorrowedFd) -> Result<Vec<Name>> {
    let mut buffer = [MaybeUninit::uninit(); 32 << 10];
    let (mut listing, mut names) = (RawDir::new(folder, &mut buffer), Vec::new());
    while let Some(entry) = listing.next() {
        match entry {
            Ok(entry) if matches!(entry.file_name().to_bytes(), b"." | b"..") => {}
            Ok(entry) => names.push(entry.file_name().to_bytes().to_vec()),
            Err(Errno::NOENT) => break,
            Err(error) => return Err(error),
        }
    }
    names.sort_unstable();
    names.dedup();
    Ok(names)
}

/// The one way to change the mode of, or open, the very file that a handle is on.
pub fn path_of(handle: &OwnedFd) -> String {
    format!("/proc/self/fd/{}", handle.as_raw_fd())
}

struct Widened {
    handle: OwnedFd,
    before: Status,
    mode: u32,
}

impl Widened {
    fn new(parent: BorrowedFd, name: impl Arg, kind: Kind, bits: u32) -> Result<Self> {
        let handle = fs::openat(parent, name, HANDLE, Mode::empty())?;
        let before = Status::from(fs::fstat(&handle)?);
        if before.kind() != Some(kind) {
            return Err(Errno::NXIO);
        }
        let mode = before.mode | bits;
        fs::chmod(path_of(&handle), Mode::from_raw_mode(mode)).map_err(|_| Errno::ACCESS)?;
        Ok(Self { handle, before, mode })
    }

    fn open(&self) -> Result<OwnedFd> {
        fs::open(path_of(&self.handle), READ - OFlags::NOFOLLOW, Mode::empty())
    }
}

impl Drop for Widened {
    fn drop(&mut self) {
        // A mode that the program has set meanwhile stands.
        if fs::fstat(&self.handle).is_ok_and(|now| Status::from(now).mode == self.mode) {
            let _ = fs::chmod(path_of(&self.handle), Mode::from_raw_mode(self.before.mode));
        }
    }
}
