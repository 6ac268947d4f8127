//! A session's work as a new branch of the original's repository.
//!
//! The session's repository is only ever opened by git inside the sandbox. What comes out is a
//! pack, which git here checks before it becomes part of the repository.

use std::{
    collections::HashSet,
    ffi::OsStr,
    fs::{self, File},
    io::{Read, Seek, SeekFrom},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::Command,
};

use tendle_core::{Code, Context, Error, Name, Result};

use crate::{
    apply::check_root,
    git::{self, Repository},
    names::{PACKAGE_FOLDERS, SAMPLE_ENDINGS, VIRTUALENV_MARK},
};

const SCRIPT: &str = include_str!("branch.sh");
/// How far back the original's history is searched for what the session has too.
const KNOWN_COMMITS: &str = "--max-count=20000";
/// A SHA-256 in hex, and a newline.
const MAX_NAME_BYTES: u64 = 65;
/// A header and a checksum, with no object between them.
const MAX_EMPTY_PACK_BYTES: u64 = 12 + 32;

/// A branch that can be made. Run `command` in the sandbox with `input`, and give `create` its output.
pub struct Branch {
    root: PathBuf,
    objects: PathBuf,
    reference: String,
    session: Name,
}

impl Branch {
    pub fn prepare(root: &Path, name: &str, session: &Name) -> Result<Self> {
        check_root(root, session)?;
        let repository = Repository::of_work_tree(root).ok_or_else(|| {
            let message = format!("{} is not the top of a git work tree", root.display());
            Error::new(
                Code::Unsupported,
                message,
                format!("run `tendle apply {session}` without --branch"),
            )
        })?;
        let (objects, reference) =
            (repository.common.join("objects"), format!("refs/heads/{name}"));
        let branch = Self { root: root.into(), objects, reference, session: session.clone() };
        let holds = |arguments: &[&str]| {
            let output = branch.git(arguments).arg(&branch.reference).output();
            output.map(|output| output.status.success()).doing("run git")
        };
        let refusal = |code, cause| Err(Error::new(code, cause, "give --branch another name"));
        if name.starts_with('-') || name == "HEAD" || !holds(&["check-ref-format"])? {
            refusal(Code::InvalidName, format!("'{name}' is not a valid name for a branch"))
        } else if holds(&["show-ref", "--verify", "--quiet"])? {
            refusal(Code::DuplicateName, format!("the branch '{name}' exists already"))
        } else {
            Ok(branch)
        }
    }

    fn git(&self, arguments: &[&str]) -> Command {
        let mut git = git::command(&self.root);
        git.args(arguments);
        git
    }

    /// Prints the name of the branch's last commit on a line, and then a pack.
    /// `top` is where the command finds the workspace.
    pub fn command(&self, top: &str) -> Vec<String> {
        let message = format!("Uncommitted work of session {}", self.session);
        let packages = PACKAGE_FOLDERS.map(|(name, manifest)| format!("{name}:{manifest}"));
        let samples = SAMPLE_ENDINGS.map(|ending| format!("!.env*{ending}"));
        let secrets = [".env", ".env.*"].map(String::from).into_iter().chain(samples);
        let start = ["sh", "-c", SCRIPT, "sh", top, &message, VIRTUALENV_MARK, &packages.join(" ")];
        let secrets = secrets.map(|pattern| format!("--exclude={pattern}"));
        start.map(String::from).into_iter().chain(secrets).collect()
    }

    /// Commits that need not be packed.
    pub fn input(&self) -> Result<Vec<u8>> {
        git::run(&mut self.git(&["rev-list", "--all", KNOWN_COMMITS]), "list the history")
    }

    /// Returns the name of the branch's last commit.
    pub fn create(&self, mut output: File) -> Result<String> {
        let mut start = Vec::new();
        let read =
            output.rewind().and_then(|()| (&output).take(MAX_NAME_BYTES).read_to_end(&mut start));
        read.doing("read the session's commits")?;
        let tip: String =
            start.into_iter().take_while(u8::is_ascii_hexdigit).map(char::from).collect();
        // Git would take anything shorter for an abbreviation or a ref.
        if ![40, 64].contains(&tip.len()) {
            let message = format!("the git of session '{}' did not name a commit", self.session);
            let hint = format!("run `tendle apply {}` without --branch", self.session);
            return Err(Error::new(Code::Damaged, message, hint));
        }
        let pack_at = output
            .seek(SeekFrom::Start(tip.len() as u64 + 1))
            .doing("read the session's commits")?;
        let size = output.metadata().doing("read the session's commits")?.len();
        if size > pack_at + MAX_EMPTY_PACK_BYTES {
            self.take_in(output)?;
        }
        let doing = "make the branch";
        git::run(
            &mut self.git(&["rev-list", "--objects", "--quiet", &tip, "--not", "--all"]),
            doing,
        )?;
        let reason = format!("tendle apply {}", self.session);
        // The empty old value makes it fail if the branch has appeared meanwhile.
        git::run(&mut self.git(&["update-ref", "-m", &reason, &self.reference, &tip, ""]), doing)?;
        Ok(tip)
    }

    /// The submodules that `tip` moves to a commit which the original does not have.
    pub fn dangling_submodules(&self, tip: &str) -> Result<Vec<PathBuf>> {
        // There may be no commit yet.
        let ours = self.submodules("HEAD").unwrap_or_default();
        let is_here = |path: &Path, commit: &str| {
            Repository::of_work_tree(&self.root.join(path)).is_some_and(|submodule| {
                git::run(submodule.command().args(["cat-file", "-e", commit]), "look").is_ok()
            })
        };
        let theirs = self.submodules(tip)?;
        let dangling = theirs.difference(&ours).filter(|(path, commit)| !is_here(path, commit));
        let mut paths: Vec<_> = dangling.map(|(path, _)| path.clone()).collect();
        paths.sort();
        Ok(paths)
    }

    /// Each with the commit that `revision` points it at.
    fn submodules(&self, revision: &str) -> Result<HashSet<(PathBuf, String)>> {
        let listed = git::run(&mut self.git(&["ls-tree", "-rz", revision]), "list submodules")?;
        let links = listed.split(|byte| *byte == 0).filter_map(|entry| {
            let mut parts = entry.strip_prefix(b"160000 commit ")?.splitn(2, |byte| *byte == b'\t');
            let commit = String::from_utf8_lossy(parts.next()?).into();
            Some((OsStr::from_bytes(parts.next()?).into(), commit))
        });
        Ok(links.collect())
    }

    /// A pack that fails the checks leaves nothing behind.
    fn take_in(&self, pack: File) -> Result<()> {
        let doing = "take in the session's commits";
        let quarantine =
            tempfile::Builder::new().prefix("tmp_tendle").tempdir_in(&self.objects).doing(doing)?;
        let incoming = quarantine.path().join("incoming.pack");
        let mut index = self.git(&["index-pack", "--strict", "--stdin"]);
        let said = git::run(index.arg(&incoming).stdin(pack), doing)?;
        let name = said.strip_prefix(b"pack\t").unwrap_or_default().iter().copied();
        let name: String = name.take_while(u8::is_ascii_hexdigit).map(char::from).collect();
        let packs = self.objects.join("pack");
        fs::create_dir_all(&packs).doing(doing)?;
        // Git sees a pack once it has its index.
        for extension in ["pack", "idx"] {
            let place = packs.join(format!("pack-{name}.{extension}"));
            fs::rename(incoming.with_extension(extension), place).doing(doing)?;
        }
        Ok(())
    }
}
