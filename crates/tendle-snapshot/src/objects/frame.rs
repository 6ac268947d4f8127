//! One object as it lies in a pack: its hash, its size, its stored size, and the stored bytes.
//! The sizes are equal when it is not compressed.

use std::{cell::RefCell, io::Cursor};

use tendle_core::Digest;
use zstd::zstd_safe::{CCtx, DCtx, compress_bound};

pub const HEADER: usize = 40;
pub const MAX_OBJECT: usize = 256 << 20;

/// A zstd level.
#[derive(Clone, Copy)]
pub enum Effort {
    Files = 1,
    /// Memory is large, is waited for, and is soon replaced.
    Memory = -1,
}

thread_local! {
    static COMPRESSOR: RefCell<CCtx<'static>> = RefCell::new(CCtx::create());
    static DECOMPRESSOR: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
}

pub struct Header {
    pub digest: Digest,
    size: usize,
    pub stored: usize,
}

impl Header {
    pub fn parse(frame: &[u8]) -> Option<Self> {
        let (digest, rest) = frame.split_first_chunk()?;
        let (size, rest) = rest.split_first_chunk()?;
        let size = u32::from_le_bytes(*size) as usize;
        let stored = u32::from_le_bytes(*rest.first_chunk()?) as usize;
        (stored <= size && size <= MAX_OBJECT).then_some(Self {
            digest: Digest(*digest),
            size,
            stored,
        })
    }
}

pub fn encode(digest: Digest, bytes: &[u8], effort: Effort) -> Vec<u8> {
    let mut frame = Vec::with_capacity(HEADER + compress_bound(bytes.len()));
    frame.extend(digest.0);
    frame.extend([(bytes.len() as u32).to_le_bytes(); 2].as_flattened());
    let mut body = Cursor::new(&mut frame);
    body.set_position(HEADER as u64);
    match COMPRESSOR.with_borrow_mut(|zstd| zstd.compress(&mut body, bytes, effort as i32)) {
        Ok(stored) if stored < bytes.len() => {
            frame[HEADER - 4..HEADER].copy_from_slice(&(stored as u32).to_le_bytes());
        }
        _ => {
            frame.truncate(HEADER);
            frame.extend(bytes);
        }
    }
    frame
}

/// Appends the object and returns its size, if the frame really holds the one with this hash.
pub fn decode_onto(frame: &[u8], digest: Digest, bytes: &mut Vec<u8>) -> Option<usize> {
    let (header, start) = (Header::parse(frame)?, bytes.len());
    if header.stored == header.size {
        bytes.extend(&frame[HEADER..]);
    } else {
        bytes.reserve(header.size);
        let mut end = Cursor::new(&mut *bytes);
        end.set_position(start as u64);
        DECOMPRESSOR.with_borrow_mut(|zstd| zstd.decompress(&mut end, &frame[HEADER..])).ok()?;
    }
    if super::hash(&bytes[start..]) != digest {
        bytes.truncate(start);
        return None;
    }
    Some(bytes.len() - start)
}

/// The frame itself, if it is sound.
pub fn checked(frame: Vec<u8>, digest: Digest) -> Option<Vec<u8>> {
    decode_onto(&frame, digest, &mut Vec::new()).map(|_| frame)
}
