//! Bringing a session's changes into the original, all of them or none.
//!
//! ```text
//! lock -> recover -> apply -> (the daemon marks the span as applied) -> finish
//! ```
//!
//! `recover` rolls back an apply that died before all its files were in place. For one that died
//! later it returns the receipt, and the caller takes up from the marking.

mod guard;
mod journal;
mod plan;

use std::{
    io,
    path::{Path, PathBuf},
};

pub use journal::Receipt;
use rustix::fs::FlockOperation;
use tendle_core::{Code, Context, Error, Name, Result};

use self::{guard::Guard, journal::Journal, plan::Plan};
use crate::{
    branch::Branch,
    change_set::{ChangeSet, Status},
    names::is_reserved,
    patch::quoted,
    tree::Tree,
};

const NAMED_CONFLICTS: usize = 20;
const MAX_BRANCH_NUMBER: usize = 20;

/// What happened to one file of the original.
pub struct Outcome {
    pub path: PathBuf,
    pub status: Status,
    /// It has edits from both sides.
    pub is_merged: bool,
}

/// The folder that a workspace was copied from, which no other apply changes meanwhile.
pub struct Original {
    root: PathBuf,
    tree: Tree,
}

/// Refuses a root that is no longer the folder that was copied, or could never have been.
pub(crate) fn check_root(root: &Path, session: &Name) -> Result<()> {
    let refusal = |code, cause| {
        let message = format!("the original of the workspace, {}, {cause}", root.display());
        let hint =
            format!("put it back, or run `tendle diff {session} | git apply` where it is now");
        Err(Error::new(code, message, hint))
    };
    match root.canonicalize() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => refusal(Code::NotFound, "is gone"),
        Ok(real) if real != root => refusal(Code::Conflict, "now leads through a symlink"),
        Ok(_) if root.parent().is_none() || root.iter().any(is_reserved) => {
            refusal(Code::Conflict, "is no place to write to")
        }
        outcome => outcome.map(drop).doing(format_args!("find {}", root.display())),
    }
}

impl Original {
    /// Waits for any other apply to the same folder.
    pub fn lock(root: &Path, session: &Name) -> Result<Self> {
        check_root(root, session)?;
        let tree = Tree::open(root).doing(format_args!("open {}", root.display()))?;
        let locked = rustix::fs::flock(&tree.0, FlockOperation::LockExclusive);
        locked.doing(format_args!("lock {}", root.display()))?;
        Ok(Self { root: root.into(), tree })
    }

    pub fn recover(&self) -> Result<Option<Receipt>> {
        Journal::recover(self)
    }

    /// Nothing is written into `state_directory`. `home` is for reading git's config.
    pub fn apply(
        &self,
        set: &ChangeSet,
        home: Option<&Path>,
        state_directory: &Path,
    ) -> Result<Vec<Outcome>> {
        let session = &set.header.instance;
        let guard = Guard::survey(&self.root, &set.changes, home, state_directory)?;
        let plan = Plan::make(self, &set.changes, &guard)?;
        if !plan.conflicts.is_empty() {
            return Err(conflict(&self.root, session, &plan.conflicts));
        }
        if !plan.actions.is_empty() {
            Journal::carry_out(
                self,
                plan.actions,
                Receipt { id: set.header.id, span: set.header.span },
            )?;
        }
        self.prune(&plan.outcomes);
        Ok(plan.outcomes)
    }

    /// Drops the receipt and the replaced files.
    pub fn finish(&self) -> Result<()> {
        Journal::clear(self)
    }

    /// Like git, leaves no folder behind whose last file was deleted.
    fn prune(&self, outcomes: &[Outcome]) {
        for deleted in outcomes.iter().filter(|outcome| outcome.status == Status::Deleted) {
            let mut folders = deleted.path.ancestors().skip(1);
            let _ = folders.try_for_each(|folder| self.tree.place(folder)?.remove_folder());
        }
    }
}

fn conflict(root: &Path, session: &Name, conflicts: &[(PathBuf, &str)]) -> Error {
    let named = conflicts.iter().take(NAMED_CONFLICTS);
    let mut named: Vec<_> =
        named.map(|(path, cause)| format!("{} ({cause})", quoted(path))).collect();
    if conflicts.len() > NAMED_CONFLICTS {
        named.push(format!("and {} more", conflicts.len() - NAMED_CONFLICTS));
    }
    let message = format!("nothing was applied, because of conflicts in {}", named.join(", "));
    let mut hint = format!(
        "make the two sides agree (`tendle diff {session}` shows the session's) and apply again"
    );
    let numbered = (2..=MAX_BRANCH_NUMBER).map(|number| format!("{session}-{number}"));
    let mut names = std::iter::once(session.to_string()).chain(numbered);
    if let Some(branch) = names.find(|name| Branch::prepare(root, name, session).is_ok()) {
        // Git refuses to merge over edits that are not committed.
        hint += &format!(
            "; or commit your own edits and new files, then run \
             `tendle apply {session} --branch {branch} && git merge {branch}`"
        );
    }
    Error::new(Code::Conflict, message, hint)
}
