//! The bytes of a file or a symlink.
//!
//! Up to `CHUNK` bytes are one object. More are a list of extents, between which are zeros.

use std::io::{self, Read, Write};

use serde::{Deserialize, Serialize};
use tendle_core::{Context, Digest, Result};

use super::{
    item::{Item, Kind},
    trail::Trail,
};
use crate::objects::{Intake, Objects};

pub const CHUNK: usize = 256 << 10;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Extent {
    pub offset: u64,
    #[serde(with = "serde_bytes")]
    chunk: [u8; 32],
}

impl Extent {
    pub fn put(intake: &Intake, offset: u64, bytes: &[u8]) -> Result<Self> {
        Ok(Self { offset, chunk: intake.put(bytes)?.0 })
    }

    pub fn chunk(&self) -> Digest {
        Digest(self.chunk)
    }
}

pub fn is_list(size: u64) -> bool {
    size > CHUNK as u64
}

/// Names the content that has these extents, given in any order.
pub fn put(intake: &Intake, size: u64, mut extents: Vec<Extent>, at: &Trail) -> Result<Digest> {
    if is_list(size) {
        extents.sort_unstable_by_key(|extent| extent.offset);
        return super::put(intake, &extents, at);
    }
    match extents.first() {
        Some(only) => Ok(only.chunk()),
        None => intake.put(&vec![0; size as usize]),
    }
}

pub fn extents(objects: &Objects, size: u64, content: Digest) -> Result<Vec<Extent>> {
    if is_list(size) {
        let extents: Vec<Extent> = super::get(objects, content)?;
        let is_sound = extents.is_sorted_by_key(|it| it.offset)
            && extents.last().is_none_or(|it| i64::try_from(it.offset).is_ok());
        if is_sound { Ok(extents) } else { Err(super::malformed(content)) }
    } else {
        Ok(vec![Extent { offset: 0, chunk: content.0 }])
    }
}

/// Whether a new tree may refer to this content without storing it again.
pub fn is_whole(objects: &Objects, size: u64, content: Digest) -> bool {
    let all_there = |extents: Vec<Extent>| extents.iter().all(|e| objects.has(e.chunk()));
    objects.has(content) && (!is_list(size) || extents(objects, size, content).is_ok_and(all_there))
}

pub fn read(objects: &Objects, item: &Item, into: &mut dyn Write) -> Result<()> {
    const WRITING: &str = "write out a saved file";
    if !item.has_bytes() {
        return Ok(());
    }
    // Callers keep a link's target in memory.
    if item.kind == Kind::Symlink && is_list(item.size) {
        return Err(super::malformed(item.content()));
    }
    let zeros = |count, into: &mut dyn Write| io::copy(&mut io::repeat(0).take(count), into);
    let mut at = 0;
    for extent in extents(objects, item.size, item.content())? {
        let bytes = objects.get(extent.chunk())?;
        zeros(extent.offset.saturating_sub(at), into).doing(WRITING)?;
        into.write_all(&bytes).doing(WRITING)?;
        at = extent.offset + bytes.len() as u64;
    }
    zeros(item.size.saturating_sub(at), into).map(drop).doing(WRITING)
}
