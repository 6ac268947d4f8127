//! Tells when a file loses its name.

use std::{io, os::fd::OwnedFd, path::Path};

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

/// A descriptor that has something to read whenever the file's count of links may have changed.
pub fn watch(path: &Path) -> io::Result<OwnedFd> {
    let watcher = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
    inotify::add_watch(&watcher, path, WatchFlags::ATTRIB)?;
    Ok(watcher)
}
