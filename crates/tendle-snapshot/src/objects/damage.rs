//! The copies that failed their hash, so that a save stores them again rather than refer to them.
//!
//! A mark never hides an object from a reader. A wrong one therefore costs only a second copy,
//! and the file needs no checksum: it is a header, then pairs of pack and offset.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::ErrorKind,
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::PathBuf,
    sync::atomic::{AtomicU64, Ordering::SeqCst},
};

use parking_lot::RwLock;
use tendle_core::{Context, Digest, Error, Result};

use super::index::Place;
use crate::record;

/// The last byte is the version.
const HEADER: [u8; 8] = *b"tdlharm\x01";
/// The mark of a loss that has no place. It only adds to the count.
const NOWHERE: u64 = 0;

pub struct Damage {
    path: PathBuf,
    marks: RwLock<HashSet<u64>>,
    missing: RwLock<HashSet<Digest>>,
    count: AtomicU64,
}

fn mark(place: Place) -> u64 {
    u64::from(place.pack) << 32 | u64::from(place.offset)
}

impl Damage {
    pub fn load(path: PathBuf) -> Result<Self> {
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            read => read.doing(format_args!("read {}", path.display()))?,
        };
        let (header, marks) = bytes.as_chunks().0.split_first().unwrap_or((&HEADER, &[]));
        if record::is_later(*header, HEADER) {
            return Err(Error::too_new(path.display()));
        }
        Ok(Self {
            path,
            count: AtomicU64::new(marks.len() as u64),
            marks: RwLock::new(marks.iter().copied().map(u64::from_le_bytes).collect()),
            missing: RwLock::default(),
        })
    }

    pub fn count(&self) -> u64 {
        self.count.load(SeqCst)
    }

    pub fn is_at(&self, place: Place) -> bool {
        self.count() > 0 && self.marks.read().contains(&mark(place))
    }

    pub fn note(&self, place: Place) {
        if self.marks.write().insert(mark(place)) {
            self.append(mark(place));
        }
    }

    pub fn note_missing(&self, digest: Digest) {
        if self.missing.write().insert(digest) {
            self.note_unknown();
        }
    }

    /// Something may be lost, but it is not known what.
    pub fn note_unknown(&self) {
        self.append(NOWHERE);
    }

    fn append(&self, mark: u64) {
        let at = 8 * (1 + self.count.fetch_add(1, SeqCst));
        let file =
            File::options().write(true).create(true).truncate(false).mode(0o600).open(&self.path);
        // On a full disk the mark lasts until a restart, and the next read makes it again.
        let _ = file.and_then(|file| {
            file.write_all_at(&HEADER, 0)?;
            file.write_all_at(&mark.to_le_bytes(), at)
        });
    }
}
