//! An agent's log. Its keeper spools ACP, so the engine writes what people read, in the same format.

use std::{io, path::PathBuf, sync::Arc};

use tendle_core::{
    Moment,
    agent::Unwritten,
    output::{Frame, MAX_PAYLOAD_BYTES, Stream},
};
use tendle_keeper::spool::{self, Writer};

pub struct Transcript {
    directory: PathBuf,
    writer: Option<Writer>,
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
        Self { directory, writer: None, end }
    }

    /// Writes what has waited, and then `frames`. What the disk refuses is left in `unwritten`.
    pub fn append(&mut self, unwritten: &mut Vec<Arc<Unwritten>>, frames: Vec<u8>) {
        let at = unwritten.last().map_or(self.end, |last| last.at + last.frames.len() as u64);
        unwritten.extend((!frames.is_empty()).then(|| Unwritten { at, frames }.into()));
        let written = unwritten.iter().take_while(|it| self.write(&it.frames).is_ok()).count();
        unwritten.drain(..written);
        if !unwritten.is_empty() {
            self.truncate();
        }
    }

    fn write(&mut self, frames: &[u8]) -> io::Result<()> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            None => {
                // What a dead engine wrote beyond its commit is about to be read and written again.
                spool::truncate(&self.directory, self.end)?;
                self.writer.insert(Writer::open(&self.directory)?)
            }
        };
        writer.release(u64::MAX);
        writer.append(frames).map(|()| self.end = writer.end())
    }

    /// Takes back what has been written since `end`. Without an agent that is nothing, and the
    /// directory is the keeper's.
    pub fn cut_to(&mut self, end: u64) {
        if end < self.end {
            self.end = end;
            self.truncate();
        }
    }

    fn truncate(&mut self) {
        self.writer = None;
        // If this fails, the next append does it.
        let _ = spool::truncate(&self.directory, self.end);
    }

    /// Thousands of parked sessions must not each hold a file open.
    pub fn close(&mut self) {
        self.writer = None;
    }
}
