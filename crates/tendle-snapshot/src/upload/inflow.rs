//! Stores chunks on other threads while the caller's reads the stream.

use std::{
    mem,
    sync::{
        OnceLock,
        mpsc::{SyncSender, sync_channel},
    },
};

use parking_lot::Mutex;
use rayon::ThreadPool;
use tendle_core::{Error, Result};

use super::{
    Part,
    plan::{MAX_BYTES, refused, too_large},
};
use crate::{
    objects::Intake,
    tree::content::{CHUNK, Extent},
};

/// Small files are handed over together, since waking a thread costs as much as storing one.
const BATCH_BYTES: usize = 2 * CHUNK;
const WAITING_BATCHES: usize = 8;

/// The number of a file, an offset in it, and bytes.
type Chunk = (usize, u64, Vec<u8>);

pub struct Arrived {
    pub extents: Vec<Extent>,
    pub last: Part,
}

pub struct Inflow {
    workers: SyncSender<Vec<Chunk>>,
    batch: Vec<Chunk>,
    batch_bytes: usize,
    total_bytes: u64,
    file: usize,
    /// The span of this file's latest chunk.
    start: u64,
    end: u64,
}

impl Inflow {
    /// Calls `read_file` `count` times. If the store fails it still reads on to the end, since
    /// the client listens for the error only then.
    pub fn run(
        pool: &ThreadPool,
        intake: &Intake,
        count: usize,
        mut read_file: impl FnMut(&mut Self) -> Result<Part>,
    ) -> Result<Vec<Arrived>> {
        let (workers, batches) = sync_channel::<Vec<Chunk>>(WAITING_BATCHES);
        let (batches, failure) = (Mutex::new(batches), OnceLock::<Error>::new());
        let extents = Mutex::new(vec![Vec::new(); count]);
        let next = || batches.lock().recv().ok();
        let work = || {
            let chunks = std::iter::from_fn(next).flatten().filter(|_| failure.get().is_none());
            for (file, offset, bytes) in chunks {
                match Extent::put(intake, offset, &bytes) {
                    Ok(extent) => extents.lock()[file].push(extent),
                    Err(error) => drop(failure.set(error)),
                }
            }
        };
        let lasts = pool.in_place_scope(|scope| -> Result<Vec<Part>> {
            scope.spawn_broadcast(|_, _| work());
            let batch = Vec::new();
            let mut inflow =
                Self { workers, batch, batch_bytes: 0, total_bytes: 0, file: 0, start: 0, end: 0 };
            let lasts =
                (0..count).map(|_| read_file(&mut inflow).and_then(|last| inflow.end_file(last)));
            let lasts = lasts.collect();
            inflow.hand_over();
            lasts
        })?;
        let arrived = extents.into_inner().into_iter().zip(lasts);
        let arrived = arrived.map(|(extents, last)| Arrived { extents, last });
        failure.into_inner().map_or_else(|| Ok(arrived.collect()), Err)
    }

    /// Chunks come in order, at multiples of their full size, and only the last may be short.
    pub fn expect(&mut self, offset: u64, length: u32) -> Result<()> {
        self.total_bytes += u64::from(length);
        if self.total_bytes > MAX_BYTES || offset > MAX_BYTES {
            return Err(too_large("it holds more than 1 TiB"));
        }
        let aligned = [self.end, offset].iter().all(|at| at.is_multiple_of(CHUNK as u64));
        if !aligned || offset < self.end || !(1..=CHUNK).contains(&(length as usize)) {
            return Err(refused("a chunk is out of place"));
        }
        (self.start, self.end) = (offset, offset + u64::from(length));
        Ok(())
    }

    pub fn add(&mut self, bytes: Vec<u8>) {
        self.batch_bytes += bytes.len();
        self.batch.push((self.file, self.start, bytes));
        if self.batch_bytes >= BATCH_BYTES {
            self.hand_over();
        }
    }

    fn end_file(&mut self, last: Part) -> Result<Part> {
        if let Part::End { size, .. } = last {
            if size > MAX_BYTES {
                return Err(too_large("a file is larger than 1 TiB"));
            }
            if size < self.end || (size > self.end && !self.end.is_multiple_of(CHUNK as u64)) {
                return Err(refused("a file's size does not match its chunks"));
            }
        }
        (self.file, self.end) = (self.file + 1, 0);
        Ok(last)
    }

    fn hand_over(&mut self) {
        self.batch_bytes = 0;
        // The workers listen for as long as this sender lives.
        let _ = self.workers.send(mem::take(&mut self.batch));
    }
}
