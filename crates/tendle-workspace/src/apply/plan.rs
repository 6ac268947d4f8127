//! The three-way merge: what to do to the original, decided before anything is done.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
};

use rustix::fs::{FileType, Stat};
use tendle_api::changes::Node;
use tendle_core::{Context, Result};

use super::{Original, Outcome, guard::Guard};
use crate::{
    change_set::{Change, Content, Status},
    tree::kind,
};

pub enum Action {
    RemoveFolder {
        mode: u32,
    },
    MakeFolder,
    /// Takes away `before`, and puts `after` in its place.
    Swap {
        before: Option<Box<Stat>>,
        after: Option<Content>,
    },
}

pub struct Plan<'a> {
    original: &'a Original,
    /// In the order in which they can be done.
    pub actions: Vec<(PathBuf, Action)>,
    pub outcomes: Vec<Outcome>,
    pub conflicts: Vec<(PathBuf, &'static str)>,
    removed: HashSet<&'a Path>,
    /// Those that exist once the actions so far are done.
    folders: HashSet<&'a Path>,
}

/// The cause of a conflict, or nothing.
type Verdict = io::Result<Option<&'static str>>;

impl<'a> Plan<'a> {
    pub fn make(original: &'a Original, changes: &'a [Change], guard: &Guard) -> Result<Self> {
        let (actions, outcomes, conflicts, removed) = Default::default();
        let folders = HashSet::from([Path::new("")]);
        let mut plan = Self { original, actions, outcomes, conflicts, removed, folders };
        // Deletions go first, since they make room where a file and a folder trade places.
        let (deletions, others): (Vec<_>, Vec<_>) =
            changes.iter().partition(|change| change.new.is_none());
        for change in deletions.into_iter().chain(others) {
            let verdict =
                guard.objection(change).map_or_else(|| plan.add(change), |cause| Ok(Some(cause)));
            let cause = verdict
                .doing(format_args!("read {}", original.root.join(&change.path).display()))?;
            plan.conflicts.extend(cause.map(|cause| (change.path.clone(), cause)));
        }
        plan.outcomes.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(plan)
    }

    fn add(&mut self, Change { path, old, new }: &'a Change) -> Verdict {
        let stat = self.original.tree.stat(path)?;
        let Some(stat) = stat.filter(|stat| kind(stat) != FileType::Directory) else {
            return match (old, new) {
                (None, Some(new)) => self.create(path, new, stat.is_some()),
                _ if self.is_behind_link(path)? => Ok(Some("a symlink is on the way to it")),
                (_, None) => Ok(None),
                _ => Ok(Some("you deleted it, and the session changed it")),
            };
        };
        let Some(ours) = self.content(path, &stat)? else {
            return Ok(Some("yours is not an ordinary file"));
        };
        match (old, new) {
            (Some(old), Some(new)) => self.update(path, stat, &ours, old, new),
            (None, Some(new)) if ours.is_same(new)? => Ok(None),
            (None, _) => Ok(Some("you have a different file, which the session never had")),
            (Some(old), None) if ours.is_same(old)? => {
                self.removed.insert(path);
                self.swap(path, Some(stat), None, false)
            }
            (Some(_), None) => Ok(Some("you changed it, and the session deleted it")),
        }
    }

    /// `None` for a device, a FIFO or a socket.
    fn content(&self, path: &Path, stat: &Stat) -> io::Result<Option<Content>> {
        let (place, mode) = (self.original.tree.place(path)?, stat.st_mode);
        Ok(match kind(stat) {
            FileType::RegularFile => {
                let node = Node { is_link: false, mode, size: stat.st_size as u64 };
                Some(Content::in_file(node, place.read()?.into(), 0))
            }
            FileType::Symlink => {
                let target = rustix::fs::readlinkat(&place.folder, place.name, [])?;
                Some(Content::in_memory(true, mode, target.into_bytes()))
            }
            _ => None,
        })
    }

    fn is_behind_link(&self, path: &Path) -> io::Result<bool> {
        for folder in path.ancestors().skip(1).filter(|folder| !self.folders.contains(folder)) {
            if let Some(stat) = self.original.tree.stat(folder)? {
                return Ok(kind(&stat) == FileType::Symlink);
            }
        }
        Ok(false)
    }

    fn create(&mut self, path: &'a Path, new: &Content, replaces_folder: bool) -> Verdict {
        let unknown = path.ancestors().skip(1).take_while(|folder| !self.folders.contains(folder));
        for folder in unknown.collect::<Vec<_>>().into_iter().rev() {
            let stat = self.original.tree.stat(folder)?.filter(|_| !self.removed.contains(folder));
            match stat.as_ref().map(kind) {
                None => self.actions.push((folder.into(), Action::MakeFolder)),
                Some(FileType::Directory) => {}
                Some(FileType::Symlink) => return Ok(Some("a symlink is on the way to it")),
                Some(_) => return Ok(Some("you have a file where it needs a folder")),
            }
            self.folders.insert(folder);
        }
        if replaces_folder && !self.remove_emptied(path)? {
            return Ok(Some("you have a folder there, with files that the session did not delete"));
        }
        self.swap(path, None, Some(new.clone()), false)
    }

    /// False if the deletions leave a file in it.
    fn remove_emptied(&mut self, folder: &Path) -> io::Result<bool> {
        for child in fs::read_dir(self.original.root.join(folder))? {
            let child = child?;
            let path = folder.join(child.file_name());
            let is_gone = match child.file_type()?.is_dir() {
                true => self.remove_emptied(&path)?,
                false => self.removed.contains(path.as_path()),
            };
            if !is_gone {
                return Ok(false);
            }
        }
        let mode = self.original.tree.stat(folder)?.map_or(0o777, |stat| stat.st_mode);
        self.actions.push((folder.into(), Action::RemoveFolder { mode }));
        Ok(true)
    }

    fn update(
        &mut self,
        path: &Path,
        stat: Stat,
        ours: &Content,
        old: &Content,
        new: &Content,
    ) -> Verdict {
        let mode = match (old.is_executable(), new.is_executable()) {
            _ if ours.node.is_link => new.node.mode & 0o755,
            (false, true) => ours.node.mode | (ours.node.mode & 0o444) >> 2,
            (true, false) => ours.node.mode & !0o111,
            _ => ours.node.mode,
        };
        let is_all_files = [ours, old, new].iter().all(|content| !content.node.is_link);
        let (mut result, is_merged) = if ours.is_same(new)? {
            if ours.node.is_link || mode == ours.node.mode {
                return Ok(None);
            }
            (new.clone(), false)
        } else if ours.is_same(old)? {
            (new.clone(), false)
        } else if !is_all_files {
            return Ok(Some("you and the session both changed it"));
        } else if old.is_same(new)? {
            (ours.clone(), true)
        } else {
            let (Some(base), Some(ours), Some(theirs)) = (old.text()?, ours.text()?, new.text()?)
            else {
                return Ok(Some("it is binary, and you and the session both changed it"));
            };
            match tendle_core::lines::merge(&base, &ours, &theirs) {
                Some(merged) if merged == ours && mode == stat.st_mode => return Ok(None),
                Some(merged) => (Content::in_memory(false, mode, merged), true),
                None => return Ok(Some("you and the session changed the same lines")),
            }
        };
        result.node.mode = mode;
        self.swap(path, Some(stat), Some(result), is_merged)
    }

    fn swap(
        &mut self,
        path: &Path,
        before: Option<Stat>,
        after: Option<Content>,
        is_merged: bool,
    ) -> Verdict {
        let status = Status::between(before.is_some(), after.is_some());
        self.outcomes.push(Outcome { path: path.into(), status, is_merged });
        self.actions.push((path.into(), Action::Swap { before: before.map(Box::new), after }));
        Ok(None)
    }
}
