//! Writes files that have several names.
//!
//! Each is first made in a folder of its own, and linked from there: its other names may be too
//! deep for a path, or in folders that are already shut.

use std::{
    collections::HashMap,
    os::fd::{AsFd, BorrowedFd, OwnedFd},
};

use rustix::{
    fs::{self, AtFlags, Mode},
    io::{Errno, Result},
};

use super::{access, status::Status};
use crate::tree::item::Item;

pub struct Links<'a> {
    top: BorrowedFd<'a>,
    name: String,
    folder: OwnedFd,
    /// The name of each file within the folder.
    pub files: HashMap<Item, String>,
}

impl<'a> Links<'a> {
    pub fn new(top: BorrowedFd<'a>, item: &Item, files: Vec<Item>) -> Result<Self> {
        // No folder can hold a name that is its own hash.
        let name = item.content().to_string();
        fs::mkdirat(top, &name, Mode::RWXU)?;
        let folder = fs::openat(top, &name, access::FOLDER, Mode::empty())?;
        let files = files.into_iter().zip(0u64..).map(|(item, n)| (item, n.to_string())).collect();
        Ok(Self { top, name, folder, files })
    }

    pub fn folder(&self) -> BorrowedFd<'_> {
        self.folder.as_fd()
    }

    pub fn link(&self, item: &Item, parent: BorrowedFd, name: &[u8]) -> Result<()> {
        // It is missing only if a folder above it has wrongly said that it holds no links.
        fs::linkat(
            &self.folder,
            self.files.get(item).ok_or(Errno::NOENT)?,
            parent,
            name,
            AtFlags::empty(),
        )
    }

    /// Tells `left` how each file stands afterwards, since losing a name changes its stamp.
    pub fn remove(self, left: impl Fn(Status, &Item)) -> Result<()> {
        for (item, name) in &self.files {
            let handle = fs::openat(&self.folder, name, access::HANDLE, Mode::empty())?;
            fs::unlinkat(&self.folder, name, AtFlags::empty())?;
            left(fs::fstat(handle)?.into(), item);
        }
        fs::unlinkat(self.top, &self.name, AtFlags::REMOVEDIR)
    }
}
