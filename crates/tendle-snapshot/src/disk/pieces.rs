//! Reads a file a piece at a time, and says where its chunks end.

use std::{fs::File, io, iter};

use rustix::{
    fs::{SeekFrom, seek},
    io::Errno,
};

use super::{is_zero, read_up_to};
use crate::tree::content::{CHUNK, is_list};

const PAGE: usize = 4096;
const FEWEST_PAGES: usize = 4;
/// One page in two to the power of this ends a chunk.
const BOUNDARY_BITS: u32 = 4;
const PAGES_AT_ONCE: usize = 4 * CHUNK;

#[derive(Clone, Copy, PartialEq)]
pub enum Cutting {
    /// At multiples of `CHUNK`, which suits files that are appended to or changed in place.
    Fixed,
    /// After pages chosen by their content, so that an inserted page moves no later boundary.
    Pages,
}

pub struct Piece {
    offset: u64,
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Piece {
    /// Those that are not all zeros, with their offsets.
    pub fn chunks(&self) -> impl Iterator<Item = (u64, &[u8])> {
        let spans = iter::once(&0).chain(&self.ends).zip(&self.ends);
        let chunks = spans.map(|(&from, &to)| (self.offset + from as u64, &self.bytes[from..to]));
        chunks.filter(|(_, bytes)| !is_zero(bytes))
    }
}

/// Skips holes, and reads no further than the size that it was given.
pub struct Pieces<'a> {
    file: &'a File,
    cutting: Cutting,
    offset: u64,
    /// Becomes less if the file turns out to have shrunk.
    pub size: u64,
}

impl<'a> Pieces<'a> {
    pub fn new(file: &'a File, size: u64, cutting: Cutting) -> Self {
        Self {
            file,
            cutting: if is_list(size) { cutting } else { Cutting::Fixed },
            offset: 0,
            size,
        }
    }

    fn skip_hole(&mut self) {
        match seek(self.file, SeekFrom::Data(self.offset)) {
            Ok(data) => self.offset = self.offset.max(data - data % CHUNK as u64),
            Err(Errno::NXIO) => self.offset = self.size,
            // Reading the zeros comes to the same.
            Err(_) => {}
        }
    }

    fn read(&mut self) -> io::Result<Piece> {
        let most = if self.cutting == Cutting::Fixed { CHUNK } else { PAGES_AT_ONCE };
        let (offset, wanted) = (self.offset, (self.size - self.offset).min(most as u64) as usize);
        let bytes = read_up_to(self.file, offset, wanted).inspect_err(|_| self.size = offset)?;
        if bytes.len() < wanted {
            self.size = offset + bytes.len() as u64;
        }
        let mut ends = match self.cutting {
            Cutting::Pages if is_list(self.size) => page_boundaries(&bytes),
            _ => Vec::new(),
        };
        // Otherwise what follows the last boundary is read again, with the next piece.
        if ends.is_empty() || offset + bytes.len() as u64 == self.size {
            ends.push(bytes.len());
        }
        self.offset += ends[ends.len() - 1] as u64;
        Ok(Piece { offset, bytes, ends })
    }
}

impl Iterator for Pieces<'_> {
    type Item = io::Result<Piece>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.cutting == Cutting::Fixed && is_list(self.size) {
            self.skip_hole();
        }
        (self.offset < self.size).then(|| self.read())
    }
}

fn page_boundaries(bytes: &[u8]) -> Vec<usize> {
    let (mut ends, mut start) = (Vec::new(), 0);
    for (number, page) in bytes.as_chunks::<PAGE>().0.iter().enumerate() {
        let end = (number + 1) * PAGE;
        if end - start == CHUNK || (end - start >= FEWEST_PAGES * PAGE && is_boundary(page)) {
            ends.push(end);
            start = end;
        }
    }
    ends
}

/// Samples words at an odd stride, so as to meet every field of the objects that fill a heap.
fn is_boundary(page: &[u8; PAGE]) -> bool {
    let words = page.as_chunks().0.iter().step_by(17).map(|word| u64::from_le_bytes(*word));
    let mix =
        |sum: u64, word: u64| (sum.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    words.fold(1, mix) >> (u64::BITS - BOUNDARY_BITS) == 0
}
