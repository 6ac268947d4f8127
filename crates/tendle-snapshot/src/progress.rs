//! Counters that another thread can watch.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Debug, Default)]
pub struct Progress {
    /// Files dealt with, also those found unchanged.
    pub files: AtomicU64,
    /// Bytes of content that were really read or written.
    pub bytes: AtomicU64,
}

impl Progress {
    pub(crate) fn add_files(&self, count: usize) {
        self.files.fetch_add(count as u64, Relaxed);
    }

    pub(crate) fn add_bytes(&self, count: usize) {
        self.bytes.fetch_add(count as u64, Relaxed);
    }
}
