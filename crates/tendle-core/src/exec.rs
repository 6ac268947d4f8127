//! The [messages](crate::message) between a client and a command that it runs in a session.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, lifecycle::Exit, output::Stream};

/// Of a terminal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Size {
    pub rows: u16,
    pub columns: u16,
}

impl Default for Size {
    fn default() -> Self {
        Self { rows: 24, columns: 80 }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// The raw bytes are for stdin. No more may be sent until [`Reply::Taken`].
    Input {
        last: bool,
    },
    Resize(Size),
    /// For the command's process group.
    Signal(u8),
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    /// Comes with raw bytes.
    Output(Stream),
    Taken {
        closed: bool,
    },
    Ended(Exit),
    Failed(Error),
}
