//! Takes the binary out of an archive. No name in the archive ever becomes a path.

use std::io::{self, Read, Write};

use flate2::read::GzDecoder;
use tar::EntryType;
use tendle_core::{Context, Result};

use crate::bad_release;

const MAX_UNPACKED_BYTES: u64 = 512 << 20;
const MAX_ENTRIES: usize = 64;

/// A release has only plain files, directly in `folder`. Anything else spoils the whole archive.
pub fn extract(archive: impl Read, folder: &str, mut to: impl Write) -> Result<()> {
    let damaged = |cause: io::Error| bad_release(format!("the archive is damaged: {cause}"));
    let mut archive = tar::Archive::new(GzDecoder::new(archive).take(MAX_UNPACKED_BYTES));
    let (mut names, mut buffer) = (Vec::new(), vec![0; 128 << 10]);
    // Raw, or the reader would hold a long name of any size in memory.
    for entry in archive.entries().map_err(damaged)?.raw(true) {
        let mut entry = entry.map_err(damaged)?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let name = path.strip_prefix(folder).and_then(|rest| rest.strip_prefix('/'));
        let name = name.filter(|name| match entry.header().entry_type() {
            EntryType::Directory => name.is_empty(),
            EntryType::Regular => !name.contains('/') && !matches!(*name, "" | "." | ".."),
            _ => false,
        });
        let Some(name) = name.map(String::from).filter(|name| !names.contains(name)) else {
            return Err(bad_release(format!("the archive has an unexpected entry, {path:?}")));
        };
        if entry.size() > MAX_UNPACKED_BYTES || names.len() == MAX_ENTRIES {
            return Err(bad_release("the archive holds more than a release can"));
        }
        if name == "tendle" {
            while let count @ 1.. = entry.read(&mut buffer).map_err(damaged)? {
                to.write_all(&buffer[..count]).doing("write the new binary")?;
            }
        }
        names.push(name);
    }
    // gzip's own checksum is at the very end.
    let mut rest = archive.into_inner();
    io::copy(&mut rest, &mut io::sink()).map_err(damaged)?;
    if rest.limit() == 0 {
        return Err(bad_release("the archive holds more than a release can"));
    }
    if !names.iter().any(|name| name == "tendle") {
        return Err(bad_release("the archive has no tendle in it"));
    }
    Ok(())
}
