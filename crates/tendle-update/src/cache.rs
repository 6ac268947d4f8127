//! What the last look at a release address found, and when that was.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use semver::Version;
use serde::{Deserialize, Serialize};

use crate::Source;

const FILE: &str = "update-check.json";
const LIFE: Duration = Duration::from_secs(60 * 60);
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    address: String,
    latest: Option<String>,
}

pub struct Cache<'a> {
    folder: PathBuf,
    source: &'a Source,
}

impl<'a> Cache<'a> {
    pub fn new(folder: &Path, source: &'a Source) -> Self {
        Self { folder: folder.into(), source }
    }

    fn read(&self) -> Option<Record> {
        let record: Record =
            serde_json::from_slice(&fs::read(self.folder.join(FILE)).ok()?).ok()?;
        (record.version == FORMAT && record.address == self.source.address()).then_some(record)
    }

    pub fn latest(&self) -> Option<Version> {
        self.read()?.latest?.parse().ok()
    }

    /// One from the future is not: the clock has been set back.
    pub fn is_fresh(&self, now: SystemTime) -> bool {
        let written = fs::metadata(self.folder.join(FILE)).and_then(|metadata| metadata.modified());
        let age = written.ok().and_then(|written| now.duration_since(written).ok());
        age.is_some_and(|age| age < LIFE) && self.read().is_some()
    }

    /// Also starts its hour again.
    pub fn write(&self, latest: Option<&Version>) -> io::Result<()> {
        let (address, latest) = (self.source.address().into(), latest.map(Version::to_string));
        let json = serde_json::to_vec(&Record { version: FORMAT, address, latest })?;
        tendle_private::make_folder(&self.folder).map_err(io::Error::other)?;
        tendle_private::replace_unsynced(&self.folder, FILE, &json)
    }
}
