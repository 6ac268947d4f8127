//! The archive's format: a version line, frames, and the BLAKE3 hash of all before it.
//!
//! A frame is a letter, a length in four bytes, and that many bytes. Folders are entered and left,
//! so an entry has a name and never a path. Files come in pieces, so one may grow while it is read.

use std::{
    ffi::{OsStr, OsString},
    fmt::Display,
    io::{self, BufReader, ErrorKind, Read, Write},
    os::unix::ffi::OsStrExt,
};

use tendle_core::{Code, Context, Error, Result};

use crate::Manifest;

const MAGIC: &[u8] = b"tendle-backup ";
const HEADER: &[u8; 16] = b"tendle-backup 1\n";
const PIECE_BYTES: usize = 256 << 10;
/// Room for the manifest of a hundred thousand sessions.
pub const MAX_FRAME_BYTES: usize = 16 << 20;

const MANIFEST: u8 = b'M';
const ENTER: u8 = b'D';
const LEAVE: u8 = b'U';
const FILE: u8 = b'F';
/// An empty one ends the file.
const PIECE: u8 = b'P';
const LINK: u8 = b'L';
/// The writer's error, which ends the archive.
const FAILURE: u8 = b'X';
const END: u8 = b'E';

pub enum Entry {
    Enter(OsString),
    Leave,
    /// Its content follows.
    File {
        name: OsString,
        mode: u32,
    },
    Link {
        name: OsString,
        target: OsString,
    },
}

pub fn damaged(cause: impl Display) -> Error {
    let hint = "use another copy of it, or make a new one with `tendle backup FILE`";
    Error::new(Code::Damaged, format!("the backup cannot be used: {cause}"), hint)
}

pub struct Writer<W> {
    into: W,
    hasher: blake3::Hasher,
}

impl<W: Write> Writer<W> {
    pub fn begin(into: W, manifest: &Manifest) -> Result<Self> {
        let mut writer = Self { into, hasher: blake3::Hasher::new() };
        writer.put(HEADER)?;
        writer.frame(MANIFEST, &serde_json::to_vec(manifest).doing("describe the backup")?)?;
        Ok(writer)
    }

    pub fn entry(&mut self, entry: &Entry) -> Result<()> {
        match entry {
            Entry::Enter(name) => self.frame(ENTER, name.as_bytes()),
            Entry::Leave => self.frame(LEAVE, &[]),
            Entry::File { name, mode } => {
                self.frame(FILE, &[&mode.to_le_bytes(), name.as_bytes()].concat())
            }
            Entry::Link { name, target } => {
                self.frame(LINK, &[name.as_bytes(), target.as_bytes()].join(&0))
            }
        }
    }

    pub fn content(&mut self, mut file: impl Read, doing: impl Display) -> Result<()> {
        let mut piece = vec![0; PIECE_BYTES];
        loop {
            let length = file.read(&mut piece).doing(&doing)?;
            self.frame(PIECE, &piece[..length])?;
            if length == 0 {
                return Ok(());
            }
        }
    }

    pub fn end(mut self, outcome: Result<()>) -> Result<()> {
        match &outcome {
            Ok(()) => {
                self.frame(END, &[])?;
                self.put(self.hasher.finalize().as_bytes())?;
            }
            Err(error) => self.frame(FAILURE, &serde_json::to_vec(error).unwrap_or_default())?,
        }
        outcome.and(self.into.flush().doing("send the backup"))
    }

    fn frame(&mut self, kind: u8, body: &[u8]) -> Result<()> {
        self.put(&[kind])?;
        self.put(&(body.len() as u32).to_le_bytes())?;
        self.put(body)
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.hasher.update(bytes);
        self.into.write_all(bytes).doing("send the backup")
    }
}

pub struct Reader<R> {
    from: BufReader<R>,
    hasher: blake3::Hasher,
    /// What was read last.
    body: Vec<u8>,
}

impl<R: Read> Reader<R> {
    pub fn open(from: R) -> Result<(Self, Manifest)> {
        let (from, hasher) = (BufReader::new(from), blake3::Hasher::new());
        let mut reader = Self { from, hasher, body: Vec::new() };
        match reader.take(HEADER.len())? {
            header if header == HEADER => {}
            header if header.starts_with(MAGIC) => return Err(Error::too_new("the backup")),
            _ => return Err(damaged("`tendle backup` did not write this file")),
        }
        let manifest = match reader.frame()? {
            MANIFEST => serde_json::from_slice(&reader.body).map_err(damaged)?,
            _ => return Err(damaged("it has no manifest")),
        };
        Ok((reader, manifest))
    }

    /// `None` once the whole archive has matched its hash.
    pub fn next(&mut self) -> Result<Option<Entry>> {
        let malformed = || damaged("an entry is malformed");
        Ok(Some(match self.frame()? {
            ENTER => Entry::Enter(name(&self.body)?),
            LEAVE => Entry::Leave,
            FILE => {
                let (mode, rest) = self.body.split_first_chunk().ok_or_else(malformed)?;
                Entry::File { name: name(rest)?, mode: u32::from_le_bytes(*mode) }
            }
            LINK => {
                let at = self.body.iter().position(|byte| *byte == 0).ok_or_else(malformed)?;
                let target = OsStr::from_bytes(&self.body[at + 1..]).into();
                Entry::Link { name: name(&self.body[..at])?, target }
            }
            END => return self.finish().map(|()| None),
            _ => return Err(malformed()),
        }))
    }

    pub fn content(&mut self, mut keep: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        loop {
            match self.frame()? {
                PIECE if self.body.is_empty() => return Ok(()),
                PIECE => keep(&self.body)?,
                _ => return Err(damaged("a file in it has no end")),
            }
        }
    }

    fn finish(&mut self) -> Result<()> {
        let expected = self.hasher.finalize();
        if expected != *self.take(blake3::OUT_LEN)? {
            return Err(damaged("it does not match its hash"));
        }
        match self.from.read(&mut [0]).doing("read the backup")? {
            0 => Ok(()),
            _ => Err(damaged("something follows its end")),
        }
    }

    fn frame(&mut self) -> Result<u8> {
        let head = self.take(5)?;
        let (kind, length) = (head[0], u32::from_le_bytes([head[1], head[2], head[3], head[4]]));
        if length as usize > MAX_FRAME_BYTES {
            return Err(damaged("an entry is too long"));
        }
        match (kind, self.take(length as usize)?) {
            (FAILURE, error) => Err(serde_json::from_slice(error).unwrap_or_else(damaged)),
            _ => Ok(kind),
        }
    }

    fn take(&mut self, length: usize) -> Result<&[u8]> {
        self.body.resize(length, 0);
        self.from.read_exact(&mut self.body).or_else(|error: io::Error| match error.kind() {
            ErrorKind::UnexpectedEof => Err(damaged("it is cut short")),
            _ => Err(error).doing("read the backup"),
        })?;
        self.hasher.update(&self.body);
        Ok(&self.body)
    }
}

fn name(bytes: &[u8]) -> Result<OsString> {
    let is_plain =
        !matches!(bytes, b"" | b"." | b"..") && !bytes.iter().any(|it| b"/\0".contains(it));
    let name = OsStr::from_bytes(bytes);
    is_plain.then(|| name.into()).ok_or_else(|| damaged("an entry's name is a path"))
}
