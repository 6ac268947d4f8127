//! The part of a backup that must be of one moment, set aside in the state directory.

use std::{
    fs::{self, File, TryLockError},
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{
    Connection, OpenFlags,
    backup::{Backup, StepResult},
};
use tendle_core::{Code, Context, Error, Result};
use tendle_private::make_folder;
use tendle_snapshot::remove_tree;
use tendle_store::{
    DATABASE,
    database::failure,
    layout::{INITS, SNAPSHOTS},
};

use crate::{Manifest, archive::Writer, gather};

pub const FOLDER: &str = "backup.stage";
pub const LOCK: &str = "backup.lock";
pub const AUTOPILOTS: &str = "autopilot";
const BUSY_PATIENCE: Duration = Duration::from_secs(10);

/// Copies of the databases, and second names for the packs and inits that they refer to.
pub struct Stage {
    home: PathBuf,
    folder: PathBuf,
    _lock: File,
}

impl Stage {
    /// There is one at a time, and it clears what a killed one has left.
    pub fn new(home: &Path) -> Result<Self> {
        let lock = File::options().append(true).create(true).mode(0o600).open(home.join(LOCK));
        let lock = lock.doing("begin the backup")?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                let (message, hint) =
                    ("another backup is under way", "try again when it has ended");
                return Err(Error::new(Code::WrongState, message, hint));
            }
            locked => locked.doing("begin the backup")?,
        }
        let folder = home.join(FOLDER);
        remove_tree(&folder).doing("clear the last backup's folder")?;
        make_folder(&folder).map(|()| Self { home: home.into(), folder, _lock: lock })
    }

    /// For a new engine. What a killed one has left would keep deleted packs on the disk.
    pub fn clear(home: &Path) {
        let _ = remove_tree(&home.join(FOLDER));
    }

    /// No collection may run from before the sessions were saved until this returns.
    pub fn fix(&self, snapshots: &tendle_snapshot::Store) -> Result<()> {
        // Each is copied before what it refers to: sessions, then their accounts, then the packs.
        let mut databases = list(&self.home);
        databases.extend(list(&self.home.join(AUTOPILOTS)).iter().flat_map(|it| list(it)));
        databases.retain(|path| path.extension().is_some_and(|it| it == "db") && path.is_file());
        databases.sort_by_key(|path| !path.ends_with(DATABASE));
        for database in databases {
            copy_database(&database, &self.place_for(&database)?)?;
        }
        snapshots.link_packs(&self.folder.join(SNAPSHOTS))?;
        for init in list(&self.home.join(INITS)).iter().filter(|it| !it.ends_with("draft")) {
            fs::hard_link(init, self.place_for(init)?).doing("set the sandboxes' init aside")?;
        }
        Ok(())
    }

    /// A failure is also the last thing written, so that the reader learns its cause.
    pub fn write(self, manifest: &Manifest, into: impl Write) -> Result<()> {
        let mut writer = Writer::begin(into, manifest)?;
        let outcome = gather::all(&self.folder, &self.home, &mut writer);
        // Before the end is sent, so that a client which has seen it can ask for the next.
        drop(self);
        writer.end(outcome)
    }

    fn place_for(&self, original: &Path) -> Result<PathBuf> {
        let place =
            self.folder.join(original.strip_prefix(&self.home).expect("it was found there"));
        place.parent().map_or(Ok(()), make_folder).map(|()| place)
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        let _ = remove_tree(&self.folder);
    }
}

fn list(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// In one step, which reads one snapshot. Writers go on meanwhile, and cannot make it start over.
fn copy_database(from: &Path, to: &Path) -> Result<()> {
    let copy = || {
        let source = Connection::open_with_flags(from, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        source.busy_timeout(BUSY_PATIENCE)?;
        let mut target = Connection::open(to)?;
        target.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")?;
        Backup::new(&source, &mut target)?.step(-1)
    };
    match copy().map_err(failure)? {
        StepResult::Done => Ok(()),
        _ => {
            let message = format!("{} stays locked by another process", from.display());
            Err(Error::new(Code::TimedOut, message, "close it there, then try again"))
        }
    }
}
