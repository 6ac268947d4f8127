//! The autopilot's own repository. The user's is only read, but for a branch when there is no forge.
//!
//! An agent's files get here as bytes. Its git directory never does, and no attribute in its tree
//! counts, so git runs nothing of its choosing.

mod attributes;
mod commit;
mod diff;
mod fit;
mod transport;
mod tree;

use std::{
    cell::RefCell,
    fs,
    io::{Seek, Write},
    path::{Path, PathBuf},
    process::Command,
    rc::Rc,
};

pub use diff::Diff;
pub use fit::Fit;
use tendle_core::{Context, Result};
use tendle_workspace::git;
pub use transport::Remote;
pub use tree::{Tree, read_file};

/// It overrules every `.gitattributes`: files are stored, counted and merged as they are.
const ATTRIBUTES: &str = "* -text -filter -ident !eol !working-tree-encoding !diff !merge\n";
const SETTINGS: [&str; 5] = [
    "core.fsync=committed",
    "core.logAllRefUpdates=false",
    "core.quotePath=false",
    "gc.autoDetach=false",
    "maintenance.auto=false",
];

pub struct Repository {
    pub top: PathBuf,
    email: String,
    /// The commit that the files are known to be.
    checked_out: RefCell<Option<String>>,
    trees: RefCell<Vec<Rc<Tree>>>,
    fits: RefCell<fit::Fits>,
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim().into()
}

/// What git prints in the user's checkout. `None` if it fails.
pub fn ask(checkout: &Path, arguments: &[&str]) -> Option<String> {
    git::run(git::command(checkout).args(arguments), "answer").ok().map(|said| text(&said))
}

/// `None` if there is no such branch.
pub fn local_head(checkout: &Path, reference: &str) -> Option<String> {
    ask(checkout, &["rev-parse", "--verify", "--quiet", &format!("{reference}^{{commit}}")])
}

impl Repository {
    /// The caller has to be its only user, so that any lock in it is stale.
    pub fn open(top: PathBuf, checkout: &Path) -> Result<Self> {
        let email = ask(checkout, &["config", "user.email"]).filter(|it| !it.is_empty());
        let email = email.unwrap_or("tendle@localhost".into());
        let (checked_out, trees, fits) = Default::default();
        let repository = Self { top, email, checked_out, trees, fits };
        let (own, doing) = (repository.top.join(".git"), "make the autopilot's repository");
        fs::create_dir_all(own.join("info")).doing(doing)?;
        remove_locks(&own);
        let format = ask(checkout, &["rev-parse", "--show-object-format"]);
        let mut init = repository.git(&["init", "--quiet", "--template="]);
        git::run(init.args(format.map(|it| format!("--object-format={it}"))), doing)?;
        fs::write(own.join("info/attributes"), ATTRIBUTES).doing(doing).map(|()| repository)
    }

    /// With the user's config, which knows their proxies and certificates.
    fn users_git(&self) -> Command {
        let mut git = git::command(&self.top);
        git.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).env("LC_ALL", "C");
        git
    }

    fn git(&self, arguments: &[&str]) -> Command {
        let mut git = self.users_git();
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            git.env(format!("GIT_{role}_NAME"), "tendle autopilot");
            git.env(format!("GIT_{role}_EMAIL"), &self.email);
        }
        git.args(arguments);
        git
    }

    fn run(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        git::run(&mut self.git(arguments), &format!("do `{}`", arguments[0]))
    }

    pub fn has(&self, commit: &str) -> bool {
        self.run(&["cat-file", "-e", &format!("{commit}^{{commit}}")]).is_ok()
    }

    /// Also if they are the same.
    pub fn descends(&self, commit: &str, ancestor: &str) -> bool {
        commit == ancestor || self.run(&["merge-base", "--is-ancestor", ancestor, commit]).is_ok()
    }

    /// Keeps `commit` from being collected, or without one lets go.
    pub fn keep(&self, name: &str, commit: Option<&str>) -> Result<()> {
        let name = format!("refs/{name}");
        self.run(&match commit {
            Some(commit) => ["update-ref", &name, commit],
            None => ["update-ref", "-d", &name],
        })
        .map(drop)
    }

    pub fn check_out(&self, commit: &str) -> Result<()> {
        let before = self.checked_out.take();
        if before.as_deref() != Some(commit) {
            match &before {
                // This looks only at the files that differ.
                Some(before) => self.run(&["read-tree", "-m", "-u", before, commit])?,
                None => {
                    self.run(&["read-tree", "--reset", "-u", commit])?;
                    self.run(&["clean", "-ffdxq"])?
                }
            };
            self.run(&["update-ref", "--no-deref", "HEAD", commit])?;
        }
        self.checked_out.replace(Some(commit.into()));
        Ok(())
    }

    /// The next checkout trusts no file.
    pub fn forget_checkout(&self) {
        self.checked_out.take();
    }

    pub fn tidy(&self) -> Result<()> {
        self.run(&["gc", "--auto", "--quiet"]).map(drop)
    }
}

/// A file has no pipe to fill up while git's output waits to be read.
fn with_input(git: &mut Command, input: &[u8], doing: &str) -> Result<Vec<u8>> {
    let file = tempfile::tempfile()
        .and_then(|mut file| file.write_all(input).and_then(|()| file.rewind()).map(|()| file));
    git::run(git.stdin(file.doing(doing)?), doing)
}

fn remove_locks(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let (path, name) = (entry.path(), entry.file_name());
        if path.extension().is_some_and(|it| it == "lock") || name == "gc.pid" {
            let _ = fs::remove_file(path);
        } else if path.is_dir() && !(name.len() == 2 && folder.ends_with("objects")) {
            remove_locks(&path);
        }
    }
}
