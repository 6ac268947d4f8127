//! What `lstat` says of a file.

use std::{fs::Metadata, os::unix::fs::MetadataExt, time::SystemTime};

use rustix::fs::{FileType, Stat};
use serde::{Deserialize, Serialize};
use tendle_core::Digest;

use crate::tree::{
    draft::{Draft, Inode},
    item::{Item, Kind, Time},
};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Status {
    /// With the bits of the file's type.
    pub mode: u32,
    pub size: u64,
    pub modified: Time,
    pub changed: Time,
    pub inode: Inode,
    pub names: u64,
}

/// While this stays the same, so do the bytes of a file that had settled when it was read.
pub type Stamp = [u8; 40];

impl Status {
    /// `None` for a device, which is what a whiteout is.
    pub fn kind(&self) -> Option<Kind> {
        match FileType::from_raw_mode(self.mode) {
            FileType::RegularFile => Some(Kind::File),
            FileType::Symlink => Some(Kind::Symlink),
            FileType::Directory => Some(Kind::Directory),
            FileType::Fifo => Some(Kind::Fifo),
            FileType::Socket => Some(Kind::Socket),
            _ => None,
        }
    }

    pub fn item(&self, kind: Kind) -> Item {
        Item::new(kind, self.mode, self.modified)
    }

    pub fn draft(&self, kind: Kind, size: u64, content: Digest) -> Draft {
        Draft::leaf(self.item(kind).holding(size, content), self.shared())
    }

    /// Its inode, if it has other names somewhere.
    pub fn shared(&self) -> Option<Inode> {
        (self.names > 1).then_some(self.inode)
    }

    pub fn stamp(&self) -> Stamp {
        let [modified, changed] = [self.modified, self.changed].map(|time| time.as_nanos() as u64);
        let fields = [self.inode.0, self.inode.1, self.size, modified, changed];
        let mut stamp = [0; 40];
        stamp.copy_from_slice(fields.map(u64::to_le_bytes).as_flattened());
        stamp
    }

    /// Whether any change from now on must give it another stamp. Ask before reading it.
    pub fn has_settled(&self) -> bool {
        // File times follow the kernel's tick, or whole seconds on some file systems.
        let tick = if self.changed.nanos == 0 { 2 * Time::NANOS } else { Time::NANOS / 50 };
        self.changed.as_nanos() + tick < Time::from(SystemTime::now()).as_nanos()
    }
}

impl From<Stat> for Status {
    #[allow(clippy::unnecessary_cast, reason = "the types differ between architectures")]
    fn from(stat: Stat) -> Self {
        Self {
            mode: stat.st_mode as u32,
            size: stat.st_size as u64,
            modified: Time { seconds: stat.st_mtime as i64, nanos: stat.st_mtime_nsec as u32 },
            changed: Time { seconds: stat.st_ctime as i64, nanos: stat.st_ctime_nsec as u32 },
            inode: (stat.st_dev as u64, stat.st_ino as u64),
            names: stat.st_nlink as u64,
        }
    }
}

impl From<&Metadata> for Status {
    fn from(metadata: &Metadata) -> Self {
        Self {
            mode: metadata.mode(),
            size: metadata.size(),
            modified: Time { seconds: metadata.mtime(), nanos: metadata.mtime_nsec() as u32 },
            changed: Time { seconds: metadata.ctime(), nanos: metadata.ctime_nsec() as u32 },
            inode: (metadata.dev(), metadata.ino()),
            names: metadata.nlink(),
        }
    }
}
