//! Backups of a state directory that is in use.
//!
//! The engine saves its sessions and makes a [`Stage`], which fixes the databases and packs at one
//! moment. The stage is then written out at whatever pace its reader sets. [`restore`] needs no engine.

mod archive;
#[cfg(test)]
mod fuzz;
mod gather;
mod restore;
mod stage;
mod unpack;

use std::{collections::BTreeMap, io::Read};

pub use restore::{INTERRUPTED, Interrupted, restore};
use serde::{Deserialize, Serialize};
pub use stage::Stage;
use tendle_core::{Digest, Id, Moment, Result};

/// What an archive says about itself. It is a format: add fields only with a default.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    pub at: Moment,
    /// The release that wrote it.
    pub version: String,
    /// Of each sandbox that was not parked.
    pub files: BTreeMap<Id, Files>,
    /// Each session that could not be saved in full, and why.
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Files {
    pub tree: Digest,
    /// The one that was taken for the backup, if a program was running.
    pub checkpoint: Option<u64>,
}

/// Reads a whole archive, and keeps nothing of it.
pub fn check(archive: impl Read) -> Result<Manifest> {
    let (mut reader, manifest) = archive::Reader::open(archive)?;
    while let Some(entry) = reader.next()? {
        if matches!(entry, archive::Entry::File { .. }) {
            reader.content(|_| Ok(()))?;
        }
    }
    Ok(manifest)
}
