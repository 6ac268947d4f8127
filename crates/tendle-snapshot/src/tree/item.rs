//! One thing in a tree.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use tendle_core::Digest;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    File,
    Symlink,
    Directory,
    Fifo,
    Socket,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Item {
    pub kind: Kind,
    /// The permission bits, with setuid, setgid and sticky.
    pub mode: u32,
    /// Of a file, of a link's target, or of all that is below a folder.
    pub size: u64,
    pub(crate) modified: Time,
    #[serde(with = "serde_bytes")]
    pub(crate) content: [u8; 32],
    /// Shared by the names of one file, and 0 for a file with one name.
    pub(crate) link: u64,
    pub(crate) below: Totals,
}

/// What is below a folder, so that a tree can be judged without walking it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub files: u64,
    pub folders: u64,
    pub levels: u32,
    pub has_links: bool,
}

impl Item {
    /// An item that is still empty.
    pub(crate) fn new(kind: Kind, mode: u32, modified: Time) -> Self {
        let mode = if kind == Kind::Symlink { 0o777 } else { mode & 0o7777 };
        Self { kind, mode, size: 0, modified, content: [0; 32], link: 0, below: Totals::default() }
    }

    pub fn modified(&self) -> SystemTime {
        let seconds = Duration::from_secs(self.modified.seconds.unsigned_abs());
        let whole = match self.modified.seconds {
            0.. => UNIX_EPOCH.checked_add(seconds),
            _ => UNIX_EPOCH.checked_sub(seconds),
        };
        let nanos = Duration::from_nanos(self.modified.nanos.into());
        whole.and_then(|whole| whole.checked_add(nanos)).unwrap_or(UNIX_EPOCH)
    }

    /// Whether two files or symlinks hold the same bytes, whatever their modes and times.
    pub fn same_content(&self, other: &Self) -> bool {
        (self.kind, self.size, self.content) == (other.kind, other.size, other.content)
    }

    pub(crate) fn holding(self, size: u64, content: Digest) -> Self {
        Self { size, content: content.0, ..self }
    }

    pub(crate) fn content(&self) -> Digest {
        Digest(self.content)
    }

    pub(crate) fn is_folder(&self) -> bool {
        self.kind == Kind::Directory
    }

    pub(crate) fn has_bytes(&self) -> bool {
        matches!(self.kind, Kind::File | Kind::Symlink)
    }

    /// Whether this, or something below it, has several names.
    pub(crate) fn has_links(&self) -> bool {
        self.link != 0 || self.below.has_links
    }

    pub(crate) fn same_but_for_time(&self, other: &Self) -> bool {
        self.same_content(other) && self.mode == other.mode
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Time {
    pub seconds: i64,
    pub nanos: u32,
}

impl Time {
    pub const NANOS: i128 = 1_000_000_000;

    pub fn as_nanos(self) -> i128 {
        i128::from(self.seconds) * Self::NANOS + i128::from(self.nanos)
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        let nanos = match time.duration_since(UNIX_EPOCH) {
            Ok(after) => after.as_nanos() as i128,
            Err(before) => -(before.duration().as_nanos() as i128),
        };
        let seconds = nanos.div_euclid(Self::NANOS) as i64;
        Self { seconds, nanos: nanos.rem_euclid(Self::NANOS) as u32 }
    }
}
