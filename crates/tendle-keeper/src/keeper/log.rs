//! Output on its way to the spool.

use std::{
    io,
    path::Path,
    time::{Duration, Instant, SystemTime},
};

use tendle_core::{
    output::{Frame, MAX_PAYLOAD_BYTES, Stream},
    provider::Secret,
};

use crate::{jobs::Job, mask::Mask, spool};

/// How often a write to a full disk is tried again.
const RETRY: Duration = Duration::from_millis(100);
/// Beyond what a throttled program has in its pipes. Only notes and hooks can get this far.
const MAX_UNSPOOLED_BYTES: usize = 8 << 20;

pub type Masks = Vec<(Job, Stream, Mask)>;

pub struct Log {
    pub spool: spool::Writer,
    /// Frames that the disk has not taken yet.
    unspooled: Vec<u8>,
    secrets: Vec<Secret>,
    pub masks: Masks,
    pub printed: u64,
}

impl Log {
    pub fn open(directory: &Path) -> io::Result<Self> {
        let spool = spool::Writer::open(directory)?;
        Ok(Self {
            spool,
            unspooled: Vec::new(),
            secrets: Vec::new(),
            masks: Vec::new(),
            printed: 0,
        })
    }

    pub fn set_secrets(&mut self, mut secrets: Vec<Secret>) {
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.0.len()));
        self.secrets = secrets;
    }

    /// No bytes end the stream.
    pub fn output(&mut self, job: Job, stream: Stream, bytes: &[u8]) {
        let known = self.masks.iter().position(|each| (each.0, each.1) == (job, stream));
        let mut mask = known.map_or_else(Mask::default, |at| self.masks.swap_remove(at).2);
        let shown = mask.apply(&self.secrets, bytes);
        shown.chunks(MAX_PAYLOAD_BYTES).for_each(|payload| self.add(stream, payload));
        match stream {
            // A drawing comes whole.
            Stream::Screen => return self.add(stream, &mask.apply(&self.secrets, &[])),
            _ if !bytes.is_empty() => self.masks.push((job, stream, mask)),
            _ if job == Job::Program => self.add(stream, &[]),
            _ => {}
        }
        self.printed += if job == Job::Program { bytes.len() as u64 } else { 0 };
    }

    pub fn note(&mut self, stream: Stream, text: &str) {
        self.add(stream, text.as_bytes());
    }

    fn add(&mut self, stream: Stream, payload: &[u8]) {
        if self.unspooled.len() < MAX_UNSPOOLED_BYTES {
            Frame { stream, at: SystemTime::now().into(), payload }.encode(&mut self.unspooled);
        }
    }

    pub fn write(&mut self) -> io::Result<()> {
        if !self.is_written() {
            self.spool.append(&self.unspooled)?;
            self.discard();
        }
        Ok(())
    }

    pub fn discard(&mut self) {
        self.unspooled = Vec::new();
    }

    pub fn is_written(&self) -> bool {
        self.unspooled.is_empty()
    }

    pub fn has_room(&self) -> bool {
        self.is_written() && self.spool.has_room()
    }

    pub fn next_attempt(&self) -> Option<Instant> {
        (!self.is_written()).then(|| Instant::now() + RETRY)
    }
}
