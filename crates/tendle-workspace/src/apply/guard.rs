//! The places in the original where a file could make git, or tendle, run something.
//!
//! Whatever is called `.git` never gets this far. These are the same things under other names.

use std::{
    collections::{BTreeSet, HashSet},
    fs,
    path::{Path, PathBuf},
};

use tendle_core::Result;

use crate::{
    change_set::Change,
    git::{Config, Repository},
    names::tidy,
};

const GIT_DIRECTORY: &str = "it is in a git directory";
const HOOK: &str = "git runs it as a hook";
const CONFIG: &str = "git reads it as config";
const STATE: &str = "it is in tendle's state directory";

pub struct Guard<'a> {
    root: &'a Path,
    /// Absolute and in lower case, for file systems that ignore case.
    places: BTreeSet<(PathBuf, &'static str)>,
}

impl<'a> Guard<'a> {
    /// Looks at the repository around `root`, and at any on the way to a change.
    pub fn survey(
        root: &'a Path,
        changes: &[Change],
        home: Option<&Path>,
        state: &Path,
    ) -> Result<Self> {
        let mut guard = Self { root, places: BTreeSet::new() };
        guard.protect(state, STATE);
        if let Some((top, repository)) = Repository::enclosing(root).filter(|(top, _)| *top != root)
        {
            guard.protect_repository(top, &repository, home)?;
        }
        let made = changes.iter().filter(|change| change.new.is_some());
        let made: HashSet<_> = made.flat_map(|change| change.path.ancestors()).collect();
        let folders: HashSet<_> =
            changes.iter().flat_map(|change| change.path.ancestors().skip(1)).collect();
        for folder in folders {
            let absolute = root.join(folder);
            let will_have = |name| {
                made.contains(folder.join(name).as_path())
                    || absolute.join(name).symlink_metadata().is_ok()
            };
            if let Some(repository) = Repository::of_work_tree(&absolute) {
                guard.protect_repository(&absolute, &repository, home)?;
            } else if will_have("HEAD")
                && (will_have("commondir") || will_have("objects") && will_have("refs"))
            {
                // Git takes any such folder for a bare repository, and obeys its config.
                guard.protect(&absolute, GIT_DIRECTORY);
            }
        }
        Ok(guard)
    }

    fn protect_repository(
        &mut self,
        top: &Path,
        repository: &Repository,
        home: Option<&Path>,
    ) -> Result<()> {
        self.protect(&repository.own, GIT_DIRECTORY);
        self.protect(&repository.common, GIT_DIRECTORY);
        let config = Config::read(Some(repository), home)?;
        let named = config.get("core.hookspath").map(|value| Config::path(value, top, home));
        for hooks in named.into_iter().chain([repository.common.join("hooks")]) {
            self.protect(&hooks, HOOK);
            for hook in fs::read_dir(&hooks).into_iter().flatten().flatten() {
                self.protect(&hook.path(), HOOK);
            }
        }
        for setting in &config.0 {
            self.protect(&setting.file, CONFIG);
            let includes = setting.key.starts_with("include") && setting.key.ends_with(".path");
            if let (true, Some(value), Some(folder)) =
                (includes, &setting.value, setting.file.parent())
            {
                self.protect(&Config::path(value, folder, home), CONFIG);
            }
        }
        Ok(())
    }

    /// Both as it is spelt and where it leads, though nothing may be there yet.
    fn protect(&mut self, place: &Path, cause: &'static str) {
        let target = fs::read_link(place).ok().map(|target| place.with_file_name(target));
        for spelling in [Some(place), target.as_deref()].into_iter().flatten() {
            for path in [tidy(spelling), resolved(spelling)] {
                // A worktree may lie inside its bare repository.
                if path.starts_with(self.root) {
                    self.places.insert((folded(&path), cause));
                }
            }
        }
    }

    /// Why `change` must not be made. A symlink above a protected place would move it.
    pub fn objection(&self, change: &Change) -> Option<&'static str> {
        let path = folded(&self.root.join(&change.path));
        let is_link = change.new.as_ref().is_some_and(|new| new.node.is_link);
        let is_hit =
            |place: &Path| path.starts_with(place) || (is_link && place.starts_with(&path));
        self.places.iter().find(|(place, _)| is_hit(place)).map(|(_, cause)| *cause)
    }
}

fn folded(path: &Path) -> PathBuf {
    path.as_os_str().to_ascii_lowercase().into()
}

/// With the symlinks followed in the part that exists.
fn resolved(path: &Path) -> PathBuf {
    let follow = |part: &Path| Some(part.canonicalize().ok()?.join(path.strip_prefix(part).ok()?));
    tidy(&path.ancestors().find_map(follow).unwrap_or_default())
}
