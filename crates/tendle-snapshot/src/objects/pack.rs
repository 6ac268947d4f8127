//! The layout of a pack: a header, frames, and a table of them that ends in its count and hash.
//!
//! The table only makes opening quick. Without it the frames still describe themselves.

use std::{fs::File, io, os::unix::fs::FileExt};

use tendle_core::Digest;

use super::{
    frame::{self, Header},
    index::{PackId, Place},
};
use crate::{disk::read_up_to, record};

/// The last byte is the version.
pub const HEADER: [u8; 8] = *b"tdlpack\x01";
const ROW: usize = 40;
const TRAILER: usize = 4 + blake3::OUT_LEN;
/// The size of a pack with no objects.
pub const OVERHEAD: u64 = (HEADER.len() + TRAILER) as u64;

/// What a frame of this length adds to a pack.
pub fn footprint(length: u32) -> u64 {
    u64::from(length) + ROW as u64
}

#[derive(Default)]
pub struct Table(Vec<u8>);

impl Table {
    pub fn push(&mut self, digest: Digest, place: Place) {
        self.0.extend(digest.0);
        self.0.extend([place.offset.to_le_bytes(), place.length.to_le_bytes()].as_flattened());
    }

    pub fn rows(&self, pack: PackId) -> impl Iterator<Item = (Digest, Place)> {
        self.0.as_chunks::<ROW>().0.iter().map(move |row| {
            let [digest @ .., a, b, c, d, e, f, g, h] = *row;
            let [offset, length] = [[a, b, c, d], [e, f, g, h]].map(u32::from_le_bytes);
            (Digest(digest), Place { pack, offset, length })
        })
    }

    pub fn encode(&self) -> Vec<u8> {
        let count = ((self.0.len() / ROW) as u32).to_le_bytes();
        [&self.0, &count[..], &checksum(&self.0)].concat()
    }

    /// `None` if it is absent, damaged, or of another version.
    pub fn read(file: &File, size: u64) -> io::Result<Option<Self>> {
        let Some((count, sum)) = trailer(file, size)? else { return Ok(None) };
        let length = count * ROW;
        let rows = read_at(file, size - (TRAILER + length) as u64, length)?;
        Ok((checksum(&rows) == sum).then_some(Self(rows)))
    }

    /// Finds the sound frames by reading them all.
    pub fn recover(file: &File, size: u64, pack: PackId) -> io::Result<Self> {
        let (mut table, mut at) = (Self::default(), HEADER.len() as u64);
        while at + frame::HEADER as u64 <= size {
            let Some(header) = Header::parse(&read_at(file, at, frame::HEADER)?) else { break };
            let length = frame::HEADER + header.stored;
            if at + length as u64 > size {
                break;
            }
            if frame::checked(read_at(file, at, length)?, header.digest).is_some() {
                table.push(header.digest, Place { pack, offset: at as u32, length: length as u32 });
            }
            at += length as u64;
        }
        Ok(table)
    }
}

/// How many rows the table claims to have, and its checksum.
pub fn trailer(file: &File, size: u64) -> io::Result<Option<(usize, [u8; 32])>> {
    let Some(room) = size.checked_sub(OVERHEAD) else { return Ok(None) };
    let mut bytes = [0; TRAILER];
    file.read_exact_at(&mut bytes, size - TRAILER as u64)?;
    let [a, b, c, d, sum @ ..] = bytes;
    let count = u32::from_le_bytes([a, b, c, d]);
    Ok((u64::from(count) <= room / ROW as u64).then_some((count as usize, sum)))
}

/// Covers the version too, so that a flipped bit in the header is not taken for a later format.
fn checksum(rows: &[u8]) -> [u8; 32] {
    blake3::Hasher::new().update(rows).update(&HEADER).finalize().into()
}

pub fn is_too_new(file: &File) -> bool {
    let mut header = [0; 8];
    file.read_exact_at(&mut header, 0).is_ok() && record::is_later(header, HEADER)
}

/// Like `read_exact_at`, without first filling a buffer with zeros.
pub fn read_at(file: &File, offset: u64, length: usize) -> io::Result<Vec<u8>> {
    let bytes = read_up_to(file, offset, length)?;
    if bytes.len() < length { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(bytes) }
}
