//! The frames in which a session's output is spooled and sent to an attached client.
//!
//! A frame is its payload's length (4 bytes), its stream (1), its time (8), then the payload.
//! Numbers are little-endian. An empty payload ends its stream.

mod joiner;

pub use joiner::{Joiner, whole_characters};
use serde::{Deserialize, Serialize};

use crate::Moment;

pub const HEADER_BYTES: usize = 13;
pub const MAX_PAYLOAD_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stream {
    Out = 1,
    Err = 2,
    /// A line from tendle, for the log.
    Note = 3,
    /// A line from tendle that a foreground `run` shows too.
    Notice = 4,
    /// Draws the program's terminal afresh, for a client that attaches.
    Screen = 5,
    /// An [entry](crate::agent::Entry) of an agent's transcript, as JSON.
    Entry = 6,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame<'a> {
    pub stream: Stream,
    pub at: Moment,
    pub payload: &'a [u8],
}

impl<'a> Frame<'a> {
    pub fn size(&self) -> usize {
        HEADER_BYTES + self.payload.len()
    }

    pub fn encode(&self, into: &mut Vec<u8>) {
        let payload = &self.payload[..self.payload.len().min(MAX_PAYLOAD_BYTES)];
        into.extend((payload.len() as u32).to_le_bytes());
        into.push(self.stream as u8);
        into.extend(self.at.0.to_le_bytes());
        into.extend(payload);
    }

    /// The whole frames at the start of `bytes`.
    pub fn all(mut bytes: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let (length, rest) = bytes.split_first_chunk()?;
            let (tag, rest) = rest.split_first()?;
            let (at, rest) = rest.split_first_chunk()?;
            let streams = [
                Stream::Out,
                Stream::Err,
                Stream::Note,
                Stream::Notice,
                Stream::Screen,
                Stream::Entry,
            ];
            let stream = streams.into_iter().find(|stream| *stream as u8 == *tag)?;
            let (payload, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            bytes = rest;
            Some(Self { stream, at: Moment(i64::from_le_bytes(*at)), payload })
        })
    }

    /// How many of `bytes` the whole frames at their start take up.
    pub fn whole_length(bytes: &'a [u8]) -> usize {
        Self::all(bytes).map(|frame| frame.size()).sum()
    }
}
