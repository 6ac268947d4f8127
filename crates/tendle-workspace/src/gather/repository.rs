//! A repository's copy: its history, and of the rest only what is known to hold no credentials.
//!
//! Whatever the original's layout, the copy is one plain git directory that needs nothing else.

use std::{
    ffi::OsStr,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use tendle_core::Result;

use super::{
    config,
    walk::{Entry, Found, Walk},
};
use crate::{
    git::{self, Config, Repository},
    index::{self, Index},
    names::{GIT, is_secret},
    rules::Rules,
};

const SHARED: [&str; 4] = ["shallow", "info/exclude", "info/attributes", "lfs/objects"];
const SHARED_REFS: [&str; 2] = ["refs", "packed-refs"];
/// With them, a merge or rebase that is under way can be finished inside.
const OF_WORK_TREE: [&str; 8] = [
    "info/sparse-checkout",
    "ORIG_HEAD",
    "MERGE_HEAD",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "rebase-merge",
    "rebase-apply",
    "sequencer",
];

/// A git directory that is being listed.
struct Copy<'a> {
    at: &'a Path,
    found: &'a mut Found,
}

impl Walk<'_> {
    /// Adds the git directory `at`, and returns the rules at `top`, which a bare repository lacks.
    pub fn add_repository(
        &self,
        repository: &Repository,
        top: Option<&Path>,
        at: &Path,
        found: &mut Found,
    ) -> Result<Rules> {
        let nested;
        let config = match &self.own {
            Some((own, config)) if own == repository => config,
            _ => {
                nested = Config::read(Some(repository), self.home)?;
                &nested
            }
        };
        let mut copy = Copy { at, found };
        for folder in ["hooks", "info", "objects/pack", "objects/info", "refs/heads", "refs/tags"] {
            copy.found.entries.push(Entry::Directory(at.join(folder)));
        }
        copy.write("config", config::for_repository(config, top.is_none()));
        let is_linked =
            |own: &Repository| own.common == repository.common && top != Some(self.root);
        if self.own.as_ref().is_some_and(|(own, _)| is_linked(own)) {
            // A worktree inside the main one borrows its objects, at the path that they have inside.
            let objects = self.root.join(GIT).join("objects");
            copy.write("objects/info/alternates", objects.as_os_str().as_bytes().into());
        } else {
            copy.objects(&repository.common.join("objects"));
        }
        copy.take(&repository.common, &SHARED);
        copy.take(&repository.own, &OF_WORK_TREE);
        if config.get("extensions.refstorage") == Some(b"reftable") {
            copy.refs_as_files(repository)?;
        } else {
            copy.take(&repository.common, &SHARED_REFS);
            copy.take(&repository.own, &["HEAD"]);
        }

        let Some(top) = top else { return Ok(Rules::default()) };
        let index = Index::read(|name| {
            copy.take(&repository.own, &[name]);
            repository.read(name)
        });
        let stays_out = |path: &Path| {
            path.file_name().is_some_and(is_secret) && !self.is_included(&top.join(path))
        };
        let secrets: Vec<_> = index.paths().filter(|path| stays_out(path)).collect();
        if !secrets.is_empty() {
            // Git distrusts the entries that are newer than the index.
            let modified =
                repository.own.join("index").metadata().and_then(|index| index.modified());
            let modified = modified.unwrap_or(SystemTime::UNIX_EPOCH);
            let mut bytes = markable_index(repository, top, &secrets, modified)
                .unwrap_or_else(|| repository.read("index"));
            index::assume_unchanged(&mut bytes, stays_out);
            copy.found.entries.push(Entry::Written { at: at.join("index"), bytes, modified });
        }
        let exclude = fs::read(repository.common.join("info/exclude")).unwrap_or_default();
        Ok(Rules::of_repository(top, index).and(top, &self.global_rules).and(top, &exclude))
    }
}

/// The index in one file, with `secrets` as in HEAD. A mark cannot be set in a split index, and
/// `git reset` drops it from a staged change. `None` if git is missing or refuses.
fn markable_index(
    repository: &Repository,
    top: &Path,
    secrets: &[&Path],
    modified: SystemTime,
) -> Option<Vec<u8>> {
    let scratch = tempfile::tempdir().ok()?;
    let index = scratch.path().join("index");
    fs::write(&index, repository.read("index")).ok()?;
    fs::File::open(&index).ok()?.set_modified(modified).ok()?;
    let edit = |arguments: &[&str], paths: &[&Path]| {
        let mut git = repository.command();
        git.arg("-C").arg(top).arg("--work-tree").arg(top).env("GIT_INDEX_FILE", &index);
        git.args(["-c", "core.splitIndex=false", "-c", "core.fsmonitor=false"]);
        git::run(git.args(arguments).args(paths), "edit a copy of the index").ok()
    };
    edit(&["update-index", "--no-split-index"], &[])?;
    edit(&["--literal-pathspecs", "reset", "--quiet", "--"], secrets)?;
    fs::read(index).ok()
}

impl Copy<'_> {
    fn write(&mut self, name: &str, bytes: Vec<u8>) {
        let (at, modified) = (self.at.join(name), SystemTime::UNIX_EPOCH);
        self.found.entries.push(Entry::Written { at, bytes, modified });
    }

    fn take(&mut self, from: &Path, names: &[&str]) {
        for name in names {
            let (source, at) = (from.join(name), self.at.join(name));
            let metadata = source.symlink_metadata();
            self.found.add_git_data(source, at, metadata);
        }
    }

    /// Pours the objects that `first` borrows from its alternates in with its own.
    fn objects(&mut self, first: &Path) {
        let (mut stores, mut next) = (vec![PathBuf::from(first)], 0);
        while let Some(store) = stores.get(next).cloned() {
            next += 1;
            let children = fs::read_dir(&store).into_iter().flatten().flatten();
            for child in children {
                let name = child.file_name();
                if name == "pack" || name.len() == 2 {
                    let at = self.at.join("objects").join(name);
                    self.found.add_git_data(child.path(), at, child.metadata());
                }
            }
            let alternates = fs::read(store.join("info/alternates")).unwrap_or_default();
            for line in alternates.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
                let other = store.join(OsStr::from_bytes(line)).canonicalize().ok();
                let unseen = other.filter(|other| !stores.contains(other));
                stores.extend(unseen);
            }
        }
    }

    /// A reftable holds the reflog too, and so the URLs that were pulled from.
    fn refs_as_files(&mut self, repository: &Repository) -> Result<()> {
        let ask = |arguments: &[&str]| git::run(repository.command().args(arguments), "list refs");
        self.write("packed-refs", ask(&["for-each-ref", "--format=%(objectname) %(refname)"])?);
        let head = match ask(&["symbolic-ref", "HEAD"]) {
            Ok(branch) => [b"ref: ", &branch[..]].concat(),
            Err(_) => ask(&["rev-parse", "HEAD"])?,
        };
        self.write("HEAD", head);
        Ok(())
    }
}
