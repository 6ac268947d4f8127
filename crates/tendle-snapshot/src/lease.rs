//! What keeps a collection from freeing things in use.
//!
//! A collection waits for the leases that are older than it. Work under a newer lease goes on
//! beside it: each object that such work looks up is marked as live, and each tree that it relies
//! on without looking at every object is pinned.

use std::{collections::HashSet, mem, sync::Arc};

use parking_lot::{Condvar, Mutex};
use tendle_core::{Digest, Result};

/// Whatever is saved, received or read while this is held is safe from `Store::collect`.
#[must_use]
pub struct Lease {
    leases: Arc<Leases>,
    generation: u64,
}

#[derive(Default)]
pub struct Leases {
    counts: Mutex<Counts>,
    returned: Condvar,
}

#[derive(Default)]
struct Counts {
    generation: u64,
    current: usize,
    older: usize,
}

impl Leases {
    pub fn take(self: &Arc<Self>) -> Lease {
        let mut counts = self.counts.lock();
        counts.current += 1;
        Lease { leases: self.clone(), generation: counts.generation }
    }

    /// Returns once every lease that is out now has been dropped.
    pub fn outlast(&self) {
        let mut counts = self.counts.lock();
        counts.generation += 1;
        counts.older += mem::take(&mut counts.current);
        self.returned.wait_while(&mut counts, |counts| counts.older > 0);
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut counts = self.leases.counts.lock();
        if counts.generation == self.generation {
            counts.current -= 1;
        } else {
            counts.older -= 1;
            self.leases.returned.notify_all();
        }
    }
}

/// The trees that were used since the running collection began. `None` between collections.
#[derive(Default)]
pub struct Pins(Mutex<Option<Pinned>>);

#[derive(Default)]
struct Pinned {
    all: HashSet<Digest>,
    unmarked: Vec<Digest>,
}

impl Pins {
    pub fn record_during<T>(&self, collection: impl FnOnce() -> T) -> T {
        *self.0.lock() = Some(Pinned::default());
        let outcome = collection();
        *self.0.lock() = None;
        outcome
    }

    pub fn pin(&self, tree: Digest) {
        if let Some(pinned) = &mut *self.0.lock()
            && pinned.all.insert(tree)
        {
            pinned.unmarked.push(tree);
        }
    }

    pub fn holds(&self, tree: Digest) -> bool {
        self.0.lock().as_ref().is_some_and(|pinned| pinned.all.contains(&tree))
    }

    /// Marks pinned trees until none is left, and sweeps before another can be pinned.
    pub fn mark_then<T>(
        &self,
        mut mark: impl FnMut(Vec<Digest>) -> Result<()>,
        sweep: impl FnOnce() -> T,
    ) -> Result<T> {
        loop {
            let mut pinned = self.0.lock();
            let trees = pinned.as_mut().map(|p| mem::take(&mut p.unmarked)).unwrap_or_default();
            if trees.is_empty() {
                return Ok(sweep());
            }
            drop(pinned);
            mark(trees)?;
        }
    }
}
