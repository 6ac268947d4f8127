//! Where each object lies, and whether the running collection must keep it.

use std::{
    hash::BuildHasher,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use hashbrown::{DefaultHashBuilder, HashTable, hash_table::Entry};
use tendle_core::Digest;

/// Packs are numbered from 1, in the order in which they were begun.
pub type PackId = u32;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub pack: PackId,
    pub offset: u32,
    pub length: u32,
}

struct Row {
    digest: Digest,
    place: Place,
    /// The generation in which it was last looked up.
    seen: AtomicU32,
}

/// The table holds only row numbers, so its empty half costs little and it is quick to build.
#[derive(Default)]
pub struct Index {
    rows: Vec<Row>,
    table: HashTable<u32>,
    hasher: DefaultHashBuilder,
    generation: u32,
}

impl Index {
    pub fn with_capacity(count: usize) -> Self {
        let (rows, table) = (Vec::with_capacity(count), HashTable::with_capacity(count));
        Self { rows, table, ..Self::default() }
    }

    /// Also marks the object as live.
    pub fn find(&self, digest: Digest) -> Option<Place> {
        let matches = |&row: &u32| self.rows[row as usize].digest == digest;
        let row = &self.rows[*self.table.find(self.hasher.hash_one(digest), matches)? as usize];
        row.seen.store(self.generation, Relaxed);
        Some(row.place)
    }

    /// A later copy replaces an earlier one, which was damaged or is being moved.
    pub fn insert(&mut self, digest: Digest, place: Place) {
        let Self { rows, table, hasher, generation } = self;
        let row = Row { digest, place, seen: AtomicU32::new(*generation) };
        let matches = |&row: &u32| rows[row as usize].digest == digest;
        let rehash = |&row: &u32| hasher.hash_one(rows[row as usize].digest);
        match table.entry(hasher.hash_one(digest), matches, rehash) {
            Entry::Occupied(entry) => rows[*entry.get() as usize] = row,
            Entry::Vacant(entry) => {
                entry.insert(rows.len() as u32);
                rows.push(row);
            }
        }
    }

    pub fn unmark_all(&mut self) {
        self.generation += 1;
    }

    pub fn live(&self) -> impl Iterator<Item = (Digest, Place)> {
        let live = self.rows.iter().filter(|row| row.seen.load(Relaxed) == self.generation);
        live.map(|row| (row.digest, row.place))
    }

    /// Forgets the objects that `goes` picks by their pack and by whether they are live.
    pub fn forget(&mut self, goes: impl Fn(PackId, bool) -> bool) {
        let Self { rows, table, hasher, generation } = self;
        rows.retain(|row| !goes(row.place.pack, row.seen.load(Relaxed) == *generation));
        rows.shrink_to_fit();
        *table = HashTable::with_capacity(rows.len());
        let hash = |&row: &u32| hasher.hash_one(rows[row as usize].digest);
        for row in 0..rows.len() as u32 {
            table.insert_unique(hash(&row), row, hash);
        }
    }
}
