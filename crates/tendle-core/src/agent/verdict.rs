//! Whether a turn's model calls went well. Some agents report success whatever became of them.

use serde::{Deserialize, Serialize};

use crate::{Code, Error};

/// A request this many times smaller than another is a side call, as for a title, and decides nothing.
const SIDE_CALL_RATIO: u64 = 4;
/// A conversation that has just been compacted is far smaller than before, but larger than this.
const MAX_SIDE_CALL_BYTES: u64 = 8 << 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// Of the last call that counts.
    pub failure: Option<Error>,
    request_bytes: u64,
}

impl Verdict {
    /// A call has ended with the daemon. Agents try again, and then this is forgotten.
    pub fn note_cut_off(&mut self) {
        let message = "it was cut off when the daemon ended";
        self.failure = Some(Error::new(Code::UpstreamFailed, message, "run the instruction again"));
    }

    pub fn note(&mut self, request_bytes: u64, failure: Option<Error>) {
        if request_bytes >= MAX_SIDE_CALL_BYTES.min(self.request_bytes / SIDE_CALL_RATIO) {
            *self = Self { failure, request_bytes };
        }
    }
}
