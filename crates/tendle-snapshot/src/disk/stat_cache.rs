//! What files held when they were last read, by their stamps.

use std::{
    hash::BuildHasher,
    path::Path,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};
use parking_lot::Mutex;
use tendle_core::Digest;

use super::status::{Stamp, Status};
use crate::{objects::Objects, record, tree::content};

/// A stamp and a hash.
const ROW: usize = size_of::<Stamp>() + size_of::<Digest>();

#[derive(Default)]
pub struct StatCache {
    loaded: Vec<u8>,
    table: HashTable<u32>,
    hasher: DefaultHashBuilder,
    used: Vec<AtomicBool>,
    learned: Mutex<HashMap<Stamp, Digest>>,
}

impl StatCache {
    /// One that cannot be read is empty.
    pub fn load(path: &Path) -> Self {
        let loaded = record::read(path).ok().flatten().unwrap_or_default();
        let rows = loaded.as_chunks::<ROW>().0;
        let (mut table, hasher) =
            (HashTable::with_capacity(rows.len()), DefaultHashBuilder::default());
        let hash = |&row: &u32| hasher.hash_one(&rows[row as usize][..size_of::<Stamp>()]);
        for row in 0..rows.len() as u32 {
            table.insert_unique(hash(&row), row, hash);
        }
        let used = rows.iter().map(|_| AtomicBool::new(false)).collect();
        Self { loaded, table, hasher, used, learned: Mutex::default() }
    }

    /// The file's content, unless it has changed or the store no longer has all of it.
    pub fn recall(&self, objects: &Objects, status: &Status) -> Option<Digest> {
        let (stamp, rows) = (status.stamp(), self.loaded.as_chunks::<ROW>().0);
        let matches = |&row: &u32| rows[row as usize].starts_with(&stamp);
        if let Some(&row) = self.table.find(self.hasher.hash_one(&stamp[..]), matches) {
            let content = Digest(*rows[row as usize].last_chunk()?);
            if content::is_whole(objects, status.size, content) {
                self.used[row as usize].store(true, Relaxed);
                return Some(content);
            }
        }
        // It may just have been read under another name.
        status.shared().and_then(|_| self.learned.lock().get(&stamp).copied())
    }

    pub fn learn(&self, status: &Status, content: Digest) {
        self.learned.lock().insert(status.stamp(), content);
    }

    /// Keeps what was recalled or learned. A failure costs only time, at the next save.
    pub fn keep(self, path: &Path) {
        let learned = self.learned.into_inner();
        if learned.is_empty() && self.used.iter().all(|used| used.load(Relaxed)) {
            return;
        }
        let mut body = self.loaded;
        let mut length = 0;
        for (row, _) in self.used.iter().enumerate().filter(|(_, used)| used.load(Relaxed)) {
            body.copy_within(row * ROW..(row + 1) * ROW, length);
            length += ROW;
        }
        body.truncate(length);
        for (stamp, content) in learned {
            body.extend(stamp);
            body.extend(content.0);
        }
        let _ = record::write(path, &body);
    }
}
