//! How a client's files become a tree. The two sides take turns:
//!
//! ```text
//! client: VERSION, Vec<Listed>
//! store:  Result<Vec<u32>>        the entries whose bytes it lacks
//! client: for each of those, any number of Part::Chunk with its bytes, then another Part
//! store:  Result<Digest>
//! ```
//!
//! A message is its length in four bytes, then postcard.

#[cfg(test)]
mod fuzz;
mod inflow;
pub mod listing;
mod plan;
mod receive;

use std::io::{self, ErrorKind, Read, Write};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{disk::status::Status, tree::item::Time};

const VERSION: u8 = 1;
const MAX_LISTING: usize = 512 << 20;
const MAX_PART: usize = 1 << 10;
const BUFFER: usize = 128 << 10;

#[derive(Serialize, Deserialize)]
struct Listed {
    #[serde(with = "serde_bytes")]
    path: Vec<u8>,
    what: What,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum What {
    /// Without a time it takes that of the newest thing in it.
    Folder { mode: u32, modified: Option<Time> },
    /// A file or symlink of the host.
    Host(Status),
    /// A file that exists only in the listing.
    Bytes { mode: u32, modified: Time },
}

#[derive(Serialize, Deserialize)]
enum Part {
    Chunk {
        offset: u64,
        length: u32,
    },
    /// `status` is a host file's when it was opened, and `settled` says that its stamp may stand
    /// for these bytes from now on.
    End {
        size: u64,
        status: Option<Status>,
        settled: bool,
    },
    /// The file is gone, and is left out.
    Vanished,
    /// The client cannot go on.
    Abandoned,
}

fn send(stream: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut bytes = postcard::to_extend(message, vec![0; 4]).map_err(io::Error::other)?;
    let length = u32::try_from(bytes.len() - 4).map_err(io::Error::other)?;
    bytes[..4].copy_from_slice(&length.to_le_bytes());
    stream.write_all(&bytes)
}

fn receive<T: DeserializeOwned>(stream: &mut impl Read, limit: usize) -> io::Result<T> {
    let mut length = [0; 4];
    stream.read_exact(&mut length)?;
    let length = u32::from_le_bytes(length) as usize;
    if length > limit {
        let cause = format!("a message is longer than {limit} bytes");
        return Err(io::Error::new(ErrorKind::InvalidData, cause));
    }
    let bytes = receive_bytes(stream, length)?;
    postcard::from_bytes(&bytes).map_err(|error| io::Error::new(ErrorKind::InvalidData, error))
}

/// Takes memory as the bytes arrive, not on the other side's word.
fn receive_bytes(stream: &mut impl Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length.min(1 << 20));
    stream.take(length as u64).read_to_end(&mut bytes)?;
    if bytes.len() < length { Err(ErrorKind::UnexpectedEof.into()) } else { Ok(bytes) }
}
