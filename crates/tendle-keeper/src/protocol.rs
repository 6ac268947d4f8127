//! What a daemon and a keeper say to each other.
//!
//! The keeper opens each connection with one byte, [`VERSION`], which carries the gateway's
//! listener. Then each message is two little-endian 32-bit lengths, that much JSON, and that many
//! raw bytes. The daemon sends [`Command`]s. The keeper sends its whole [`Status`] whenever it has
//! changed, so a new daemon needs no history.

use std::{collections::BTreeMap, io};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tendle_core::{
    Error, Id,
    lifecycle::Exit,
    manifest::{Hook, Invocation},
    provider::Secret,
};

/// Keepers outlive an upgrade, so a daemon has to speak every released version.
pub const VERSION: u8 = 1;

const MAX_MESSAGE_BYTES: usize = 16 << 20;

/// Agents that find a pipe on stdin wait for it to close, and leave a terminal alone.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InputKind {
    #[default]
    Pipe,
    /// For a person who types: it knows Ctrl-D, and takes lines of up to 4,095 bytes.
    Terminal,
    /// Passes any bytes on as they are.
    RawTerminal,
}

/// For the program and its descendants together.
#[derive(Clone, Serialize, Deserialize)]
pub struct Limits {
    /// Names the control group.
    pub session: Id,
    pub memory_bytes: Option<u64>,
    pub processes: Option<u64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Launch {
    pub program: Invocation,
    /// They get the program's variables, with their own on top.
    pub hooks: BTreeMap<Hook, Invocation>,
    pub directory: String,
    pub umask: u32,
    pub input: InputKind,
    /// Replaced in the output before it is spooled.
    pub secrets: Vec<Secret>,
    pub limits: Limits,
    pub open_files: Option<u64>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    Launch(Box<Launch>),
    /// Starts the ended program again, unless it has had this life already.
    Relaunch {
        life: u32,
    },
    RunHook {
        hook: Hook,
        timeout_ms: u64,
    },
    Freeze,
    Thaw,
    Interrupt,
    Stop {
        grace_ms: u64,
    },
    /// The raw bytes are the program's input from `offset` on. A repeat is applied once.
    /// Without an offset they are added, and not counted.
    Input {
        offset: Option<u64>,
        last: bool,
    },
    Note {
        text: String,
        notice: bool,
    },
    /// Output before this offset may be rotated away.
    Release {
        offset: u64,
    },
    /// Spools what the program has written so far, and counts its unread input.
    Flush,
    /// The program's end is on record, so the keeper may go.
    Dismiss,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    /// How many commands of this connection have taken effect.
    pub handled: u64,
    /// The program's process id, or why it could not start.
    pub launched: Option<Result<u32, Error>>,
    /// Counts from 0.
    pub life: u32,
    /// How each hook ended when it last ran in this life, or `None` while it runs.
    pub hooks: BTreeMap<Hook, Option<Exit>>,
    pub unread_input: u64,
    /// How many bytes the program has printed.
    pub printed: u64,
    /// The offset at which the spool ends.
    pub spooled: u64,
    /// Input is still waiting for the program to read.
    pub input_backlog: bool,
    pub input_closed: bool,
    /// Set once every process is gone and all output is spooled.
    pub exit: Option<Exit>,
}

pub fn encode(message: &impl Serialize, raw: &[u8]) -> Vec<u8> {
    let json = serde_json::to_vec(message).expect("messages have only string keys");
    [&(json.len() as u32).to_le_bytes()[..], &(raw.len() as u32).to_le_bytes(), &json, raw].concat()
}

/// Takes the first message out of `buffer`, if all of it has arrived.
pub fn decode<T: DeserializeOwned>(buffer: &mut Vec<u8>) -> io::Result<Option<(T, Vec<u8>)>> {
    let ([json, raw, ..], _) = buffer.as_chunks() else { return Ok(None) };
    let json_end = 8 + u32::from_le_bytes(*json) as usize;
    let end = json_end + u32::from_le_bytes(*raw) as usize;
    if end > MAX_MESSAGE_BYTES {
        return Err(io::ErrorKind::InvalidData.into());
    }
    if buffer.len() < end {
        return Ok(None);
    }
    let message = (serde_json::from_slice(&buffer[8..json_end])?, buffer[json_end..end].to_vec());
    *buffer = buffer.split_off(end);
    Ok(Some(message))
}
