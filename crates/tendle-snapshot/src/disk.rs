//! Trees, as real folders. All of it works from descriptors and follows no symlink.

pub mod access;
mod links;
pub mod linux;
pub mod pieces;
pub mod remove;
pub mod scan;
pub mod stat_cache;
pub mod status;
pub mod write;

use std::{fs::File, io};

use rustix::{buffer::spare_capacity, io::retry_on_intr};

/// Returns fewer bytes only at the end of the file.
pub fn read_up_to(file: &File, offset: u64, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length);
    while bytes.len() < length {
        let at = offset + bytes.len() as u64;
        if retry_on_intr(|| rustix::io::pread(file, spare_capacity(&mut bytes), at))? == 0 {
            break;
        }
    }
    bytes.truncate(length);
    Ok(bytes)
}

pub fn is_zero(bytes: &[u8]) -> bool {
    static ZEROS: [u8; 4096] = [0; 4096];
    bytes.chunks(ZEROS.len()).all(|block| *block == ZEROS[..block.len()])
}
