//! Going through the workspace, one depth at a time and many folders at once.

use std::{
    collections::VecDeque,
    fs::{self, DirEntry, Metadata},
    io,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    time::SystemTime,
};

use rayon::prelude::*;
use rustix::fs::Access;
use tendle_core::{Context, Result};

use super::limit::Limit;
use crate::{
    git::{Config, Repository},
    names::{
        DEPENDENCY_FOLDERS, GIT, IGNORE_FILE, STAGE, VIRTUALENV_MARK, is_among, is_installed,
        is_secret,
    },
    rules::Rules,
};

/// Fewer folders than this are read sooner than threads start.
const PARALLEL_FOLDERS: usize = 32;
/// How many folders are read between two looks at the limit.
const BATCH_FOLDERS: usize = 1024;

pub enum Entry {
    Host { at: PathBuf, source: PathBuf, metadata: Metadata },
    Written { at: PathBuf, bytes: Vec<u8>, modified: SystemTime },
    Directory(PathBuf),
}

pub enum Admit {
    ByRules(Rules),
    /// In a folder of dependencies or one that was included: all but secrets.
    Ignored,
    /// In a part of a git directory that holds no settings.
    GitData,
}

pub struct Folder {
    pub source: PathBuf,
    pub at: PathBuf,
    pub admit: Admit,
}

#[derive(Default)]
pub struct Found {
    pub entries: Vec<Entry>,
    /// Still to be read.
    pub folders: Vec<Folder>,
    pub left_out: Vec<PathBuf>,
}

pub struct Walk<'a> {
    pub root: &'a Path,
    /// The repository at the root.
    pub own: Option<(Repository, Config)>,
    pub include: Vec<PathBuf>,
    pub state: &'a Path,
    pub home: Option<&'a Path>,
    pub global_rules: Vec<u8>,
}

impl Walk<'_> {
    pub fn all(&self, top: Folder, max_bytes: u64) -> Result<Found> {
        let (mut all, mut limit) = (Found::default(), Limit::new(max_bytes));
        let mut waiting = VecDeque::from([top]);
        while !waiting.is_empty() && !limit.has_seen_enough() {
            let batch: Vec<_> = waiting.drain(..waiting.len().min(BATCH_FOLDERS)).collect();
            let read = |folder| self.read(folder);
            let results: Result<Vec<_>> = match batch.len() < PARALLEL_FOLDERS {
                true => batch.into_iter().map(read).collect(),
                false => batch.into_par_iter().map(read).collect(),
            };
            for found in results? {
                limit.count(&found.entries);
                all.entries.extend(found.entries);
                all.left_out.extend(found.left_out);
                waiting.extend(found.folders);
            }
        }
        limit.check(self.root, &all.entries, waiting.is_empty()).map(|()| all)
    }

    pub fn is_included(&self, path: &Path) -> bool {
        self.include.iter().any(|each| each == path)
    }

    fn read(&self, Folder { source, at, mut admit }: Folder) -> Result<Found> {
        let mut found = Found::default();
        let children: Vec<_> = match fs::read_dir(&source).and_then(Iterator::collect) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(found),
            outcome => outcome.doing(format_args!("read {}", source.display()))?,
        };
        let children: Vec<_> =
            children.into_iter().map(|child: DirEntry| (child.file_name(), child)).collect();
        if matches!(admit, Admit::GitData) {
            // Git's own work in progress comes and goes.
            let is_passing = |name: &[u8]| name.ends_with(b".lock") || name.starts_with(b"tmp_");
            for (name, child) in children.iter().filter(|(name, _)| !is_passing(name.as_bytes())) {
                found.add_git_data(child.path(), at.join(name), child.metadata());
            }
            return Ok(found);
        }

        let has = |wanted: &str| children.iter().any(|(name, _)| name == wanted);
        let is_covered = matches!(&admit, Admit::ByRules(rules) if rules.is_covered);
        let repository = (has(GIT) && !is_covered).then(|| Repository::of_work_tree(&source));
        if let Some(repository) = repository.flatten() {
            let rules =
                self.add_repository(&repository, Some(&source), &at.join(GIT), &mut found)?;
            if matches!(admit, Admit::ByRules(_)) {
                admit = Admit::ByRules(rules);
            }
        } else if has("HEAD")
            && has("refs")
            // One that is tracked is a fixture of some test, and in the history anyway.
            && !matches!(&admit, Admit::ByRules(rules) if rules.tracks_below(&source))
            && let Some(bare) = Repository::at(&source)
        {
            // Its links and alternates lead anywhere, and `cp` may have brought it from a session.
            if self.is_included(&source) {
                self.add_repository(&bare, None, &at, &mut found)?;
            } else if self.own.as_ref().is_none_or(|(own, _)| own.common != bare.common) {
                found.left_out.push(self.label(&source, true));
            }
            return Ok(found);
        }
        if let (Admit::ByRules(rules), true) = (&mut admit, has(IGNORE_FILE)) {
            *rules = rules.clone().and(&source, &ignore_file_in(&source));
        }
        for (name, child) in children.iter().filter(|(name, _)| name != GIT && name != STAGE) {
            // It may have gone since the folder was read.
            if let Ok(metadata) = child.metadata() {
                self.consider(child.path(), at.join(name), metadata, &admit, &mut found);
            }
        }
        Ok(found)
    }

    fn consider(
        &self,
        source: PathBuf,
        at: PathBuf,
        metadata: Metadata,
        admit: &Admit,
        found: &mut Found,
    ) {
        let is_folder = metadata.is_dir();
        let is_ordinary = is_folder || metadata.is_file() || metadata.is_symlink();
        if !is_ordinary || (is_folder && source == self.state) {
            return;
        }
        match self.admit(&source, is_folder, admit).filter(|_| is_readable(&source, &metadata)) {
            Some(admit) => {
                if is_folder {
                    found.folders.push(Folder { source: source.clone(), at: at.clone(), admit });
                }
                found.entries.push(Entry::Host { at, source, metadata });
            }
            None => found.left_out.push(self.label(&source, is_folder)),
        }
    }

    fn label(&self, source: &Path, is_folder: bool) -> PathBuf {
        let path = source.strip_prefix(self.root).ok().filter(|_| source != self.root);
        let path = path.unwrap_or(".".as_ref());
        if is_folder { path.join("") } else { path.into() }
    }

    /// `None` if `path` stays out. Otherwise, for a folder, what to take from it.
    fn admit(&self, path: &Path, is_folder: bool, around: &Admit) -> Option<Admit> {
        let name = path.file_name()?;
        if self.is_included(path) {
            return Some(Admit::Ignored);
        }
        let is_virtualenv = || is_folder && path.join(VIRTUALENV_MARK).exists();
        let only_included = || {
            let leads_on = self.include.iter().any(|each| each.starts_with(path));
            leads_on.then(|| Admit::ByRules(Rules::default().covered(true)))
        };
        if (is_secret(name) && !is_virtualenv()) || (is_folder && Some(path) == self.home) {
            return only_included();
        }
        let Admit::ByRules(rules) = around else { return Some(Admit::Ignored) };
        if !rules.is_covered && is_folder && is_installed(path, Path::exists) {
            Some(Admit::Ignored)
        } else if !rules.ignores(path, is_folder) {
            Some(if is_folder { Admit::ByRules(rules.covered(false)) } else { Admit::Ignored })
        } else if !rules.is_covered && is_among(name, &DEPENDENCY_FOLDERS) {
            Some(Admit::Ignored)
        } else if is_folder && rules.tracks_below(path) {
            Some(Admit::ByRules(rules.covered(true)))
        } else {
            only_included()
        }
    }
}

impl Found {
    /// Adds a file or folder of a git directory, if it exists. A link gives what it leads to.
    pub fn add_git_data(&mut self, source: PathBuf, at: PathBuf, metadata: io::Result<Metadata>) {
        match metadata {
            Ok(metadata) if metadata.is_file() => {
                self.entries.push(Entry::Host { at, source, metadata })
            }
            Ok(metadata) if metadata.is_dir() => {
                self.folders.push(Folder { source, at, admit: Admit::GitData })
            }
            Ok(metadata) if metadata.is_symlink() => {
                if let Some(real) =
                    source.canonicalize().ok().filter(|real| !source.starts_with(real))
                {
                    let metadata = real.metadata();
                    self.add_git_data(real, at, metadata);
                }
            }
            _ => {}
        }
    }
}

/// As in git, one that is a symlink counts as empty.
pub fn ignore_file_in(folder: &Path) -> Vec<u8> {
    let file = folder.join(IGNORE_FILE);
    let is_file = file.symlink_metadata().is_ok_and(|metadata| metadata.is_file());
    is_file.then(|| fs::read(file).ok()).flatten().unwrap_or_default()
}

fn is_readable(path: &Path, metadata: &Metadata) -> bool {
    let (bits, access) = match metadata.is_dir() {
        true => (0o555, Access::READ_OK | Access::EXEC_OK),
        false => (0o444, Access::READ_OK),
    };
    metadata.mode() & bits == bits || rustix::fs::access(path, access).is_ok()
}
