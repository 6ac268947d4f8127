//! A folder of the user's, entered one name at a time so that no symlink leads out of it.

use std::{
    ffi::OsStr,
    fs::File,
    os::{fd::OwnedFd, unix::ffi::OsStrExt},
    path::Path,
};

use rustix::{
    fs::{AtFlags, FileType, Mode, OFlags, Stat},
    io::{Errno, Result},
};

const FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::CLOEXEC);

/// Whether `path` is plain names with one slash between them.
pub fn stays_inside(path: &Path) -> bool {
    let mut names = path.as_os_str().as_bytes().split(|byte| *byte == b'/');
    names.all(|name| !matches!(name, b"" | b"." | b"..") && !name.contains(&0))
}

pub fn kind(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

pub struct Tree(pub OwnedFd);

/// A name in an open folder. There may be nothing of that name.
pub struct Place<'a> {
    pub folder: OwnedFd,
    pub name: &'a OsStr,
}

impl Tree {
    pub fn open(top: &Path) -> Result<Self> {
        rustix::fs::open(top, FOLDER, Mode::empty()).map(Self)
    }

    /// Fails with `NOTDIR` if a file or a symlink is on the way.
    pub fn place<'a>(&self, path: &'a Path) -> Result<Place<'a>> {
        let name = path.file_name().filter(|_| stays_inside(path)).ok_or(Errno::INVAL)?;
        let mut folder = rustix::io::fcntl_dupfd_cloexec(&self.0, 0)?;
        for name in path.parent().into_iter().flatten() {
            folder = Place { folder, name }.enter()?.0;
        }
        Ok(Place { folder, name })
    }

    /// `None` if the folder that would hold `path` is not there.
    pub fn place_if_any<'a>(&self, path: &'a Path) -> Result<Option<Place<'a>>> {
        match self.place(path) {
            Err(Errno::NOENT | Errno::NOTDIR) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    pub fn stat(&self, path: &Path) -> Result<Option<Stat>> {
        self.place_if_any(path)?.map_or(Ok(None), |place| place.stat())
    }
}

impl Place<'_> {
    pub fn stat(&self) -> Result<Option<Stat>> {
        match rustix::fs::statat(&self.folder, self.name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    fn open(&self, flags: OFlags, mode: u32) -> Result<OwnedFd> {
        let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        rustix::fs::openat(&self.folder, self.name, flags, permissions(mode))
    }

    pub fn enter(&self) -> Result<Tree> {
        let opened = self.open(FOLDER, 0);
        opened.map(Tree).map_err(|error| if error == Errno::LOOP { Errno::NOTDIR } else { error })
    }

    pub fn read(&self) -> Result<File> {
        self.open(OFlags::NONBLOCK, 0).map(File::from)
    }

    /// The umask applies, here and to folders.
    pub fn make_file(&self, mode: u32) -> Result<File> {
        self.open(OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL, mode).map(File::from)
    }

    pub fn make_folder(&self, mode: u32) -> Result<()> {
        rustix::fs::mkdirat(&self.folder, self.name, permissions(mode))
    }

    pub fn make_link(&self, target: &[u8]) -> Result<()> {
        rustix::fs::symlinkat(target, &self.folder, self.name)
    }

    pub fn link_to(&self, new: &Place) -> Result<()> {
        rustix::fs::linkat(&self.folder, self.name, &new.folder, new.name, AtFlags::empty())
    }

    pub fn move_to(&self, new: &Place) -> Result<()> {
        rustix::fs::renameat(&self.folder, self.name, &new.folder, new.name)
    }

    pub fn remove_file(&self) -> Result<()> {
        rustix::fs::unlinkat(&self.folder, self.name, AtFlags::empty())
    }

    /// Only an empty one.
    pub fn remove_folder(&self) -> Result<()> {
        rustix::fs::unlinkat(&self.folder, self.name, AtFlags::REMOVEDIR)
    }
}

/// Never with a setuid, setgid or sticky bit.
pub fn permissions(mode: u32) -> Mode {
    Mode::from_bits_truncate(mode & 0o777)
}
