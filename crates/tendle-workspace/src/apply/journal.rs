//! Carrying out a plan so that it can be taken back, also by another process.
//!
//! The new files are first written to a stage in the original. Then the journal is written, and
//! each file is moved into place, its old version staying in the stage. Renaming the journal to
//! the receipt is the moment after which the apply counts.

use std::{
    fs,
    io::{self, BufReader, Write},
    path::{Path, PathBuf},
};

use rustix::{
    fs::{AtFlags, FileType, Gid, Stat, Uid},
    io::Errno,
};
use serde::{Deserialize, Serialize};
use tendle_api::changes::{AnyPath, Span};
use tendle_core::{Code, Context, Error, Id, Result};

use super::{Original, plan::Action};
use crate::{
    change_set::Content,
    names::{IGNORE_FILE, STAGE, is_reserved},
    tree::{Place, Tree, kind, permissions},
};

const VERSION: u32 = 1;
const DRAFT: &str = "draft";
const JOURNAL: &str = "journal";
const RECEIPT: &str = "receipt";
/// Past this many files, one sync of the whole file system is quicker than one for each.
const SINGLY_SYNCED_FILES: usize = 256;

/// Changes that the original has, and that their session may not know as applied yet.
#[derive(Serialize, Deserialize)]
pub struct Receipt {
    pub id: Id,
    pub span: Span,
}

/// Tells one version of a file from another: its inode, size, mode and time.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Stamp(u64, i64, u32, i64, u64);

impl From<Stat> for Stamp {
    fn from(stat: Stat) -> Self {
        Self(stat.st_ino, stat.st_size, stat.st_mode, stat.st_mtime, stat.st_mtime_nsec)
    }
}

#[derive(Serialize, Deserialize)]
enum Step {
    RemoveFolder { mode: u32 },
    MakeFolder,
    Swap { before: Option<Stamp>, after: Option<Stamp> },
}

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    receipt: Receipt,
    steps: Vec<(AnyPath, Step)>,
}

pub struct Journal<'a> {
    original: &'a Original,
    stage: Tree,
}

fn new_name(number: usize) -> PathBuf {
    format!("{number}.new").into()
}

fn old_name(number: usize) -> PathBuf {
    format!("{number}.old").into()
}

impl<'a> Journal<'a> {
    pub fn carry_out(
        original: &'a Original,
        actions: Vec<(PathBuf, Action)>,
        receipt: Receipt,
    ) -> Result<()> {
        let stage = original.tree.place(STAGE.as_ref());
        let stage = stage.and_then(|place| place.make_folder(0o700).and_then(|()| place.enter()));
        let stage = stage.doing(format_args!("write in {}", original.root.display()))?;
        let outcome = Self { original, stage }.run(actions, receipt);
        if outcome.is_err() {
            Self::recover(original)?;
        }
        outcome
    }

    fn run(&self, actions: Vec<(PathBuf, Action)>, receipt: Receipt) -> Result<()> {
        self.write(IGNORE_FILE, b"*\n").doing("prepare to apply")?;
        let owner = rustix::fs::fstat(&self.original.tree.0).doing("prepare to apply")?;
        let syncs_each = actions.len() <= SINGLY_SYNCED_FILES;
        let mut steps = Vec::new();
        for (number, (path, action)) in actions.into_iter().enumerate() {
            let step = match action {
                Action::RemoveFolder { mode } => Step::RemoveFolder { mode },
                Action::MakeFolder => Step::MakeFolder,
                Action::Swap { before, after } => {
                    let stage = |content| {
                        self.stage(number, &content, before.as_deref(), &owner, syncs_each)
                    };
                    let after = after
                        .map(stage)
                        .transpose()
                        .doing(format_args!("write {}", path.display()))?;
                    Step::Swap { before: before.map(|stat| Stamp::from(*stat)), after }
                }
            };
            steps.push((path.as_path().into(), step));
        }
        if !syncs_each {
            rustix::fs::syncfs(&self.stage.0).doing("write the new files")?;
        }
        let record = Record { version: VERSION, receipt, steps };
        self.publish(&record).doing("write the journal of this apply")?;
        for (number, (path, step)) in record.steps.iter().enumerate() {
            let path = path.as_path();
            if !self
                .perform(number, path, step, &owner)
                .doing(format_args!("change {}", path.display()))?
            {
                let message =
                    format!("nothing was applied, because {} changed meanwhile", path.display());
                return Err(Error::new(Code::Conflict, message, "run the command again"));
            }
        }
        self.rename_synced(JOURNAL, RECEIPT).doing("complete this apply")
    }

    fn write(&self, name: &str, bytes: &[u8]) -> io::Result<fs::File> {
        let mut file = self.stage.place(name.as_ref())?.make_file(0o600)?;
        file.write_all(bytes).map(|()| file)
    }

    /// Durably, or a power cut could take back an apply that the daemon knows as done.
    fn rename_synced(&self, from: &str, to: &str) -> io::Result<()> {
        self.stage.place(from.as_ref())?.move_to(&self.stage.place(to.as_ref())?)?;
        Ok(rustix::fs::fsync(&self.stage.0)?)
    }

    fn publish(&self, record: &Record) -> io::Result<()> {
        self.write(DRAFT, &serde_json::to_vec(record)?)?.sync_data()?;
        self.rename_synced(DRAFT, JOURNAL)
    }

    fn stage(
        &self,
        number: usize,
        content: &Content,
        before: Option<&Stat>,
        owner: &Stat,
        syncs: bool,
    ) -> io::Result<Stamp> {
        let name = new_name(number);
        let place = self.stage.place(&name)?;
        if content.node.is_link {
            place.make_link(&content.text()?.unwrap_or_default())?;
        } else {
            let mut file = place.make_file(content.node.mode | 0o400)?;
            content.blocks().try_for_each(|block| file.write_all(&block?))?;
            // The umask is for new files. One that is replaced keeps its mode.
            if before.is_some_and(|stat| kind(stat) == FileType::RegularFile) {
                rustix::fs::fchmod(&file, permissions(content.node.mode))?;
            }
            if syncs {
                file.sync_data()?;
            }
        }
        give(&place, before.unwrap_or(owner));
        Ok(place.stat()?.ok_or(Errno::NOENT)?.into())
    }

    /// False if the file is no longer the one that the plan was made for.
    fn perform(&self, number: usize, path: &Path, step: &Step, owner: &Stat) -> io::Result<bool> {
        let place = self.original.tree.place(path)?;
        match *step {
            Step::RemoveFolder { .. } => place.remove_folder()?,
            Step::MakeFolder => place.make_folder(0o777).map(|()| give(&place, owner))?,
            Step::Swap { before, .. } if place.stat()?.map(Stamp::from) != before => {
                return Ok(false);
            }
            Step::Swap { before, after } => {
                let (new, old) = (new_name(number), old_name(number));
                let old = self.stage.place(&old)?;
                // With a link, there is no instant at which a replaced file is missing.
                if before.is_some() && (after.is_none() || place.link_to(&old).is_err()) {
                    place.move_to(&old)?;
                }
                if after.is_some() {
                    self.stage.place(&new)?.move_to(&place)?;
                }
            }
        }
        Ok(true)
    }

    /// Safe to repeat, and for a step that was never done. What the user has edited since stays.
    fn undo(&self, number: usize, path: &Path, step: &Step) -> rustix::io::Result<()> {
        let Some(place) = self.original.tree.place_if_any(path)? else { return Ok(()) };
        let present = place.stat()?.map(Stamp::from);
        match *step {
            Step::RemoveFolder { mode } if present.is_none() => place.make_folder(mode),
            Step::MakeFolder => place.remove_folder().or(Ok(())),
            Step::Swap { before: None, after } if present.is_some() && present == after => {
                place.remove_file()
            }
            Step::Swap { before: Some(_), after } if present.is_none() || present == after => {
                let old = old_name(number);
                let old = self.stage.place(&old)?;
                old.stat()?.map_or(Ok(()), |_| old.move_to(&place))
            }
            _ => Ok(()),
        }
    }

    fn read(&self, name: &str) -> Result<Option<Record>> {
        let path = self.original.root.join(STAGE).join(name);
        let file = match self.stage.place(name.as_ref()).and_then(|place| place.read()) {
            Err(Errno::NOENT) => return Ok(None),
            outcome => outcome.doing(format_args!("read {}", path.display()))?,
        };
        // It lies among the user's files, and so may have come with a checkout.
        let is_sound = |record: &Record| {
            let mut names = record.steps.iter().flat_map(|(path, _)| path.as_path());
            record.version == VERSION && !names.any(is_reserved)
        };
        let record = serde_json::from_reader(BufReader::new(file)).ok().filter(is_sound);
        record.map(Some).ok_or_else(|| Error::too_new(path.display()))
    }

    pub fn recover(original: &'a Original) -> Result<Option<Receipt>> {
        let stage = match original.tree.place(STAGE.as_ref()).and_then(|place| place.enter()) {
            Err(Errno::NOENT) => return Ok(None),
            outcome => {
                outcome.doing(format_args!("open {}", original.root.join(STAGE).display()))?
            }
        };
        let journal = Self { original, stage };
        if let Some(record) = journal.read(RECEIPT)? {
            return Ok(Some(record.receipt));
        }
        let steps = journal.read(JOURNAL)?.map(|record| record.steps).unwrap_or_default();
        for (number, (path, step)) in steps.iter().enumerate().rev() {
            let path = path.as_path();
            let undone = match journal.undo(number, path, step) {
                // No such file can have been made.
                Err(Errno::NAMETOOLONG) => Ok(()),
                outcome => outcome,
            };
            undone.doing(format_args!("put back {} after an apply that failed", path.display()))?;
        }
        Self::clear(original).map(|()| None)
    }

    pub fn clear(original: &Original) -> Result<()> {
        let stage = original.root.join(STAGE);
        match fs::remove_dir_all(&stage) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            outcome => outcome.doing(format_args!("remove {}", stage.display())),
        }
    }
}

/// Root's apply leaves a user's files theirs. Anyone else can keep at most the group.
fn give(place: &Place, like: &Stat) {
    let (user, group) = (Uid::from_raw(like.st_uid), Gid::from_raw(like.st_gid));
    let _ = rustix::fs::chownat(
        &place.folder,
        place.name,
        Some(user),
        Some(group),
        AtFlags::SYMLINK_NOFOLLOW,
    );
}
