//! Changes that SQLite may not have yet: a version line, then one numbered JSON record a line.
//!
//! There are two files. One takes new records while the other's are committed, and is then emptied.

use std::{
    fs::File,
    io::{self, Read},
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::Path,
    thread,
    time::Duration,
};

use tendle_core::{Code, Context, Error, Result};

use crate::Change;

const MAGIC: &[u8] = b"tendle-journal ";
const HEADER: &[u8] = b"tendle-journal 1\n";

pub type Record = (u64, Vec<Change>);

pub struct Journal {
    file: File,
    length: u64,
}

impl Journal {
    /// Returns the records that are there. Call [`Self::clear`] once they are committed.
    pub fn open(path: &Path) -> Result<(Self, Vec<Record>)> {
        let (mut options, mut bytes) = (File::options(), Vec::new());
        let opened = options.read(true).write(true).create(true).mode(0o600).open(path);
        let mut file = opened.doing(format_args!("open {}", path.display()))?;
        // A process that was just killed may take a moment to let go.
        if !(0..200).any(|_| {
            file.try_lock().inspect_err(|_| thread::sleep(Duration::from_millis(5))).is_ok()
        }) {
            let message = format!("another engine has {} open", path.display());
            return Err(Error::new(
                Code::WrongState,
                message,
                "stop it, or use another state directory",
            ));
        }
        file.read_to_end(&mut bytes).doing(format_args!("read {}", path.display()))?;
        if bytes.len() >= HEADER.len() && bytes.starts_with(MAGIC) && !bytes.starts_with(HEADER) {
            return Err(Error::too_new(path.display()));
        }
        file.write_all_at(HEADER, 0).doing(format_args!("write {}", path.display()))?;
        // What does not parse is the header, or a write that was cut short and never acted on.
        let lines =
            bytes.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n"));
        let records = lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
        Ok((Self { file, length: HEADER.len() as u64 }, records))
    }

    /// A record that is cut short is written over by the next.
    pub fn append(&mut self, seq: u64, changes: &[Change]) -> io::Result<()> {
        let mut line = Vec::with_capacity(512);
        serde_json::to_writer(&mut line, &(seq, changes))?;
        line.push(b'\n');
        self.file.write_all_at(&line, self.length)?;
        self.length += line.len() as u64;
        Ok(())
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }

    pub fn clear(&mut self) {
        // If this fails the records stay, and their numbers show that they are committed.
        if self.file.set_len(HEADER.len() as u64).is_ok() {
            self.length = HEADER.len() as u64;
        }
    }
}
