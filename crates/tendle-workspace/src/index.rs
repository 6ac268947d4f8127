//! The paths in a git index. A session's index is read as data, since git must not run on it here.
//!
//! The format is in gitformat-index(5).

use std::{ffi::OsStr, os::unix::ffi::OsStrExt, path::Path};

use crate::names::is_secret;

/// SHA-1 and SHA-256. The file does not say which it uses.
const HASH_BYTES: [usize; 2] = [20, 32];
const HEADER_BYTES: usize = 12;
const STAT_BYTES: usize = 40;
const ASSUME_UNCHANGED: u16 = 0x8000;
const EXTENDED: u16 = 0x4000;
/// The part of the flags that holds the path's length.
const LENGTH: usize = 0xfff;
/// Version 4 shares prefixes, so a small file could stand for a vast list.
const MAX_EXPANSION: usize = 8;

struct Entry {
    path: Box<[u8]>,
    flags_at: usize,
    /// The name of its blob, kept only for a secret.
    secret: Option<Box<str>>,
}

struct Parsed {
    entries: Vec<Entry>,
    hash_bytes: usize,
    /// The file that holds the other entries of a split index.
    shared: Option<String>,
}

fn number(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

fn varint(bytes: &[u8], at: &mut usize) -> Option<usize> {
    let mut value = 0_usize;
    loop {
        let byte = *bytes.get(*at)?;
        *at += 1;
        value |= usize::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(0x80)?;
    }
}

fn parse(bytes: &[u8]) -> Option<Parsed> {
    HASH_BYTES.into_iter().find_map(|hash_bytes| parse_with(bytes, hash_bytes))
}

fn parse_with(bytes: &[u8], hash_bytes: usize) -> Option<Parsed> {
    let version = number(bytes, 4).filter(|_| bytes.starts_with(b"DIRC"))?;
    let (mut entries, mut path, mut at) = (Vec::new(), Vec::new(), HEADER_BYTES);
    let mut room = bytes.len() * MAX_EXPANSION;
    for _ in 0..number(bytes, 8)? {
        let (start, flags_at) = (at, at + STAT_BYTES + hash_bytes);
        let flags = u16::from_be_bytes(*bytes.get(flags_at..)?.first_chunk()?);
        at = flags_at + if flags & EXTENDED == 0 { 2 } else { 4 };
        let kept = if version < 4 { 0 } else { path.len().checked_sub(varint(bytes, &mut at)?)? };
        let length = bytes.get(at..)?.iter().position(|byte| *byte == 0)?;
        path.truncate(kept);
        path.extend(&bytes[at..at + length]);
        if path.len() != usize::from(flags) & LENGTH {
            return None;
        }
        room = room.checked_sub(path.len())?;
        at += length + 1;
        if version < 4 {
            at = start + (at - start).next_multiple_of(8);
        }
        let name = path.rsplit(|byte| *byte == b'/').next()?;
        let secret = is_secret(OsStr::from_bytes(name))
            .then(|| hex::encode(&bytes[start + STAT_BYTES..flags_at]).into());
        entries.push(Entry { path: path.as_slice().into(), flags_at, secret });
    }
    let mut shared = None;
    while at + hash_bytes < bytes.len() {
        if bytes[at..].starts_with(b"link") {
            let hash = hex::encode(bytes.get(at + 8..at + 8 + hash_bytes)?);
            shared = Some(format!("sharedindex.{hash}"));
        }
        at += 8 + number(bytes, at + 4)?;
    }
    (at + hash_bytes == bytes.len()).then_some(Parsed { entries, hash_bytes, shared })
}

/// What a repository tracks.
#[derive(Default)]
pub struct Index(Vec<Entry>);

impl Index {
    /// `read` gives a file of the git directory. An index that makes no sense tracks nothing.
    pub fn read(mut read: impl FnMut(&str) -> Vec<u8>) -> Self {
        let Some(Parsed { mut entries, shared, .. }) = parse(&read("index")) else {
            return Self::default();
        };
        entries.extend(
            shared.and_then(|name| parse(&read(&name))).into_iter().flat_map(|rest| rest.entries),
        );
        entries.sort_by(|one, other| one.path.cmp(&other.path));
        Self(entries)
    }

    fn find(&self, path: &[u8]) -> Option<&Entry> {
        self.0.binary_search_by(|each| (*each.path).cmp(path)).ok().map(|at| &self.0[at])
    }

    pub fn secret(&self, path: &[u8]) -> Option<&str> {
        self.find(path)?.secret.as_deref()
    }

    pub fn has(&self, path: &[u8]) -> bool {
        self.find(path).is_some()
    }

    pub fn has_below(&self, folder: &[u8]) -> bool {
        let prefix = [folder, b"/"].concat();
        let first = self.0.partition_point(|each| *each.path < *prefix);
        self.0.get(first).is_some_and(|entry| entry.path.starts_with(&prefix))
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|entry| Path::new(OsStr::from_bytes(&entry.path)))
    }
}

/// Does what `git update-index --assume-unchanged` does, so that git does not miss these files.
pub fn assume_unchanged(bytes: &mut [u8], is_chosen: impl Fn(&Path) -> bool) {
    let Some(Parsed { entries, hash_bytes, .. }) = parse(bytes) else { return };
    for entry in entries.iter().filter(|entry| is_chosen(OsStr::from_bytes(&entry.path).as_ref())) {
        bytes[entry.flags_at] |= ASSUME_UNCHANGED.to_be_bytes()[0];
    }
    let (content, checksum) = bytes.split_at_mut(bytes.len() - hash_bytes);
    match <&mut [u8; 20]>::try_from(&mut *checksum) {
        Ok(sha1) => *sha1 = sha1_smol::Sha1::from(content).digest().bytes(),
        // Git takes zeros for a checksum that was skipped.
        Err(_) => checksum.fill(0),
    }
}
