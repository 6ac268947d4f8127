//! An agent's log. Its keeper spools ACP, so the engine writes what people read, in the same format.

use std::path::PathBuf;

use tendle_core::{
    Moment,
    output::{Frame, MAX_PAYLOAD_BYTES, Stream},
};
use tendle_keeper::spool::{self, Writer};

/// What a full disk refuses waits in memory, up to this.
const MAX_UNWRITTEN_BYTES: usize = 1 << 20;

pub struct Transcript {
    directory: PathBuf,
    writer: Option<Writer>,
    unwritten: Vec<u8>,
    pub end: u64,
}

pub fn encode(stream: Stream, at: Moment, payload: &[u8], into: &mut Vec<u8>) {
    payload
        .chunks(MAX_PAYLOAD_BYTES)
        .for_each(|payload| Frame { stream, at, payload }.encode(into));
}

impl Transcript {
    /// `end` is what has been committed.
    pub fn new(directory: PathBuf, end: u64) -> Self {
        Self { directory, writer: None, unwritten: Vec::new(), end }
    }

    pub fn append(&mut self, frames: &[u8]) {
        if self.unwritten.len() < MAX_UNWRITTEN_BYTES {
            self.unwritten.extend(frames);
        }
        if self.writer.is_none() && !self.unwritten.is_empty() {
            // What a dead engine wrote beyond its commit is about to be read and written again.
            self.writer = spool::truncate(&self.directory, self.end)
                .and_then(|()| Writer::open(&self.directory))
                .ok();
        }
        if let Some(writer) = self.writer.as_mut().filter(|_| !self.unwritten.is_empty()) {
            writer.release(u64::MAX);
            writer.append(&self.unwritten).is_ok().then(|| self.unwritten = Vec::new());
            self.end = writer.end();
        }
    }

    pub fn is_behind(&self) -> bool {
        !self.unwritten.is_empty()
    }

    /// With what waits in memory.
    pub fn length(&self) -> u64 {
        self.end + self.unwritten.len() as u64
    }

    pub fn cut_to(&mut self, length: u64) {
        self.unwritten.truncate(length.saturating_sub(self.end) as usize);
        if length < self.end {
            (self.end, self.writer) = (length, None);
            // If this fails, the next append does it.
            let _ = spool::truncate(&self.directory, length);
        }
    }

    /// Thousands of parked sessions must not each hold a file open.
    pub fn close(&mut self) {
        self.writer = None;
    }
}
