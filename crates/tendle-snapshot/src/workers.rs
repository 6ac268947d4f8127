//! Threads that last for one operation.

use std::{io, sync::LazyLock, thread};

use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};
use tendle_core::{Context, Result};

/// Enough to recurse through the deepest tree. Only what is used takes memory.
const STACK: usize = 64 << 20;

/// A thread that waits for another takes on more work, on top of its stack and its open folders.
/// Sharing out only shallow work keeps that from multiplying the cost of a deep tree.
const SHARED_DEPTH: usize = 24;

static THREADS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, |cores| cores.get().min(8)));

pub fn pool() -> Result<ThreadPool> {
    let builder = ThreadPoolBuilder::new().num_threads(*THREADS).stack_size(STACK);
    let pool = builder.thread_name(|_| "snapshot".into()).build();
    pool.map_err(io::Error::other).doing("start a thread")
}

/// Everything that recurses or uses rayon runs in here: rayon's global pool would never end.
pub fn run<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    pool()?.install(work)
}

pub fn may_share(depth: usize) -> bool {
    depth < SHARED_DEPTH
}

/// Maps the entries of a folder at `depth`, in order, stopping at an error.
pub fn map<T: Send, U: Send>(
    depth: usize,
    entries: Vec<T>,
    each: impl Fn(T) -> Result<U> + Send + Sync,
) -> Result<Vec<U>> {
    if may_share(depth) && entries.len() > 1 {
        entries.into_par_iter().map(each).collect()
    } else {
        entries.into_iter().map(each).collect()
    }
}
