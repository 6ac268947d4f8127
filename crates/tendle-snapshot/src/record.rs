//! Small private files: a version, a body, and a checksum of both.
//!
//! They are written in place and never synced. One that is torn reads as absent.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use tendle_core::{Context, Error, Result};

const VERSION: u8 = 1;

pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    let mut bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => read.doing(format_args!("read {}", path.display()))?,
    };
    match bytes.split_last_chunk() {
        Some((checked, sum)) if !checked.is_empty() && blake3::hash(checked) == *sum => {}
        _ => return Ok(None),
    }
    if bytes.remove(0) != VERSION {
        return Err(Error::too_new(path.display()));
    }
    bytes.truncate(bytes.len() - blake3::OUT_LEN);
    Ok(Some(bytes))
}

pub fn write(path: &Path, body: &[u8]) -> Result<()> {
    let mut bytes = Vec::with_capacity(1 + body.len() + blake3::OUT_LEN);
    bytes.push(VERSION);
    bytes.extend(body);
    bytes.extend(blake3::hash(&bytes).as_bytes());
    // Emptying the file first, or renaming over it, would make ext4 write it out at once.
    let overwrite = || {
        let mut file =
            File::options().write(true).create(true).truncate(false).mode(0o600).open(path)?;
        file.write_all(&bytes)?;
        file.set_len(bytes.len() as u64)
    };
    overwrite().doing(format_args!("write {}", path.display()))
}

/// For files that start with seven letters and a version: whether `found` is a later `ours`.
pub fn is_later(found: [u8; 8], ours: [u8; 8]) -> bool {
    found[..7] == ours[..7] && found[7] > ours[7]
}

/// What one of our own folders holds. A missing folder holds nothing.
pub fn list_folder(path: &Path) -> Result<Vec<fs::DirEntry>> {
    match fs::read_dir(path).and_then(Iterator::collect::<io::Result<_>>) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        listed => listed.doing(format_args!("list {}", path.display())),
    }
}
