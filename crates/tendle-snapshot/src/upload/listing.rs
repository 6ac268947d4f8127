//! The client's side of an upload.

use std::{
    collections::BTreeMap,
    fs::{self, File, Metadata},
    io::{self, BufWriter, ErrorKind, Read, Write},
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Component, Path, PathBuf},
    time::SystemTime,
};

use rustix::{fs::Mode, io::Errno};
use serde::de::DeserializeOwned;
use tendle_core::{Code, Context, Digest, Error, Result};

use super::{BUFFER, Listed, MAX_LISTING, Part, VERSION, What};
use crate::{
    Kind, Progress,
    disk::{
        access, is_zero, linux,
        pieces::{Cutting, Pieces},
        status::Status,
    },
    tree::content::CHUNK,
};

const SENDING: &str = "send the files to the daemon";

/// What a new tree is to hold. Paths are relative to its top, and missing parents are made with
/// mode 755. A later add at the same path replaces an earlier one.
#[derive(Default)]
pub struct Listing {
    entries: BTreeMap<Vec<u8>, (What, Origin)>,
}

enum Origin {
    Bytes(Vec<u8>),
    File(PathBuf),
    Symlink(PathBuf),
}

/// After the stream has failed, the store may have said why. After a file has, it must be told.
enum Failure {
    Stream(io::Error),
    File(Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Stream(error)
    }
}

impl Listing {
    pub fn add_directory(&mut self, at: &Path, mode: u32) {
        self.add(at, What::Folder { mode, modified: None }, Origin::Bytes(Vec::new()));
    }

    pub fn add_bytes(&mut self, at: &Path, bytes: Vec<u8>, mode: u32, modified: SystemTime) {
        self.add(at, What::Bytes { mode, modified: modified.into() }, Origin::Bytes(bytes));
    }

    /// One file, symlink or folder (without what it holds), given its `lstat`. Other kinds are
    /// ignored.
    pub fn add_host(&mut self, at: &Path, source: PathBuf, metadata: &Metadata) {
        let status = Status::from(metadata);
        match status.kind() {
            Some(Kind::File) => self.add(at, What::Host(status), Origin::File(source)),
            Some(Kind::Symlink) => self.add(at, What::Host(status), Origin::Symlink(source)),
            Some(Kind::Directory) => {
                let folder = What::Folder { mode: status.mode, modified: Some(status.modified) };
                self.add(at, folder, Origin::Bytes(Vec::new()));
            }
            _ => {}
        }
    }

    /// Sends the listing, then the contents that the store asks for. A file that has vanished by
    /// then is left out, and one that has changed goes as it is now.
    pub fn send(&self, stream: &mut (impl Read + Write), progress: &Progress) -> Result<Digest> {
        let listed =
            |(path, (what, _)): (&Vec<u8>, &(What, _))| Listed { path: path.clone(), what: *what };
        let listed: Vec<_> = self.entries.iter().map(listed).collect();
        let wanted: Vec<u32> = take_turn(stream, |out| {
            out.write_all(&[VERSION])?;
            Ok(super::send(out, &listed)?)
        })?;
        let files = listed.iter().filter(|entry| !matches!(entry.what, What::Folder { .. }));
        progress.add_files(files.count().saturating_sub(wanted.len()));
        let origins: Vec<_> = self.entries.values().map(|(_, origin)| origin).collect();
        take_turn(stream, |out| {
            for number in wanted {
                let origin =
                    origins.get(number as usize).ok_or(io::Error::from(ErrorKind::InvalidData));
                let mut sender = Sender { out: &mut *out, progress };
                let last = sender.contents(origin.doing(SENDING).map_err(Failure::File)?)?;
                super::send(out, &last)?;
                progress.add_files(1);
            }
            Ok(())
        })
    }

    fn add(&mut self, at: &Path, what: What, origin: Origin) {
        let path: PathBuf = at.components().filter(|part| *part != Component::CurDir).collect();
        self.entries.insert(path.into_os_string().into_vec(), (what, origin));
    }
}

/// Says one thing, and returns the store's answer.
fn take_turn<S: Read + Write, T: DeserializeOwned>(
    stream: &mut S,
    say: impl FnOnce(&mut BufWriter<&mut S>) -> Result<(), Failure>,
) -> Result<T> {
    let mut out = BufWriter::with_capacity(BUFFER, &mut *stream);
    let said = say(&mut out).and_then(|()| Ok(out.flush()?));
    if let Err(Failure::File(error)) = said {
        let told = super::send(&mut out, &Part::Abandoned).and_then(|()| out.flush());
        let _ = told.and_then(|()| super::receive::<Result<T>>(out.get_mut(), MAX_LISTING));
        return Err(error);
    }
    drop(out.into_parts());
    match (said, super::receive::<Result<T>>(stream, MAX_LISTING)) {
        (_, Ok(Err(refusal))) => Err(refusal),
        (Err(Failure::Stream(error)), _) | (_, Err(error)) => {
            let message = format!("cannot {SENDING}: {error}");
            Err(Error::new(Code::Unreachable, message, "run the command again"))
        }
        (_, Ok(answer)) => answer,
    }
}

struct Sender<'a, W> {
    out: &'a mut W,
    progress: &'a Progress,
}

impl<W: Write> Sender<'_, W> {
    /// Sends the chunks, and returns what is to follow them.
    fn contents(&mut self, origin: &Origin) -> Result<Part, Failure> {
        match origin {
            Origin::Bytes(bytes) => {
                let chunks = (0..).step_by(CHUNK).zip(bytes.chunks(CHUNK));
                self.chunks(chunks.filter(|(_, chunk)| !is_zero(chunk)))?;
                Ok(Part::End { size: bytes.len() as u64, status: None, settled: false })
            }
            Origin::File(path) => self.file(path),
            Origin::Symlink(path) => self.symlink(path),
        }
    }

    fn file(&mut self, path: &Path) -> Result<Part, Failure> {
        let file = match rustix::fs::open(path, access::READ, Mode::empty()) {
            Err(error) if access::is_replaced(error) => return Ok(Part::Vanished),
            opened => File::from(opened.map_err(|error| unreadable(path, error.into()))?),
        };
        let status = Status::from(&file.metadata().map_err(|error| unreadable(path, error))?);
        if status.kind() != Some(Kind::File) {
            return Ok(Part::Vanished);
        }
        let settled = status.has_settled() && linux::has_writer(&file) != Some(true);
        let mut pieces = Pieces::new(&file, status.size, Cutting::Fixed);
        for piece in &mut pieces {
            self.chunks(piece.map_err(|error| unreadable(path, error))?.chunks())?;
        }
        Ok(Part::End { size: pieces.size, status: Some(status), settled })
    }

    fn symlink(&mut self, path: &Path) -> Result<Part, Failure> {
        // If it is replaced between the two, the stamp is of a link that is never seen again.
        let (status, target) =
            match fs::symlink_metadata(path).and_then(|m| Ok((m, fs::read_link(path)?))) {
                Err(e) if Errno::from_io_error(&e).is_some_and(access::is_replaced) => {
                    return Ok(Part::Vanished);
                }
                read => read.map_err(|error| unreadable(path, error))?,
            };
        let (status, target) = (Status::from(&status), target.as_os_str().as_bytes());
        self.chunks([(0, target)].into_iter())?;
        Ok(Part::End {
            size: target.len() as u64,
            status: Some(status),
            settled: status.has_settled(),
        })
    }

    fn chunks<'b>(&mut self, chunks: impl Iterator<Item = (u64, &'b [u8])>) -> io::Result<()> {
        for (offset, bytes) in chunks {
            super::send(self.out, &Part::Chunk { offset, length: bytes.len() as u32 })?;
            self.out.write_all(bytes)?;
            self.progress.add_bytes(bytes.len());
        }
        Ok(())
    }
}

fn unreadable(path: &Path, error: io::Error) -> Failure {
    let message = format!("cannot read {}: {error}", path.display());
    Failure::File(Error::new(Code::Io, message, "make it readable, or have git ignore it"))
}
