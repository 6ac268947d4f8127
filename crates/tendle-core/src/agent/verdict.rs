//! Whether a turn's model calls went well. Some agents report success whatever became of them.

use serde::{Deserialize, Serialize};

use crate::Error;

/// A request this many times smaller than another is a side call, as for a title, and decides nothing.
const SIDE_CALL_RATIO: u64 = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// Of the last call that counts.
    pub failure: Option<Error>,
    request_bytes: u64,
}

impl Verdict {
    pub fn note(&mut self, request_bytes: u64, failure: Option<Error>) {
        if request_bytes >= self.request_bytes / SIDE_CALL_RATIO {
            *self = Self { failure, request_bytes };
        }
    }
}
