//! The `git` program and the layout of its repositories. Only the user's own are ever given to it.

use std::{
    ffi::OsStr,
    fs, io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use tendle_core::{Code, Context, Error, Result};

use crate::names::GIT;

/// Set when we are called from a hook or an alias, and would lead git to another repository.
const LOCATING_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_CONFIG",
];

/// With hooks and prompts off, and no fetching of what a partial clone lacks.
pub fn command(directory: &Path) -> Command {
    let mut git = Command::new("git");
    git.arg("-C").arg(directory).args(["-c", "core.hooksPath=/dev/null"]).stdin(Stdio::null());
    git.env("GIT_TERMINAL_PROMPT", "0").env("GIT_NO_LAZY_FETCH", "1");
    for variable in LOCATING_VARIABLES {
        git.env_remove(variable);
    }
    git
}

/// What `git` prints, or its complaint as the error.
pub fn run(git: &mut Command, doing: &str) -> Result<Vec<u8>> {
    let output = git.output().doing(format_args!("run git to {doing}"))?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(complaint(doing, &output.stderr)),
    }
}

fn complaint(doing: &str, stderr: &[u8]) -> Error {
    let said = String::from_utf8_lossy(stderr).trim().replace('\n', "; ");
    let message = format!("git cannot {doing}: {said:.600}");
    Error::new(Code::Io, message, "fix what git reports, then try again")
}

/// A file that names a folder on its one line, relative to where it lies.
fn follow(file: &Path, prefix: &[u8]) -> Option<PathBuf> {
    let text = fs::read(file).ok()?;
    let target = OsStr::from_bytes(text.strip_prefix(prefix)?.trim_ascii_end());
    file.parent()?.join(target).canonicalize().ok()
}

/// Where a repository keeps its data. Both paths are canonical.
#[derive(Clone, PartialEq)]
pub struct Repository {
    /// HEAD and the index.
    pub own: PathBuf,
    /// Objects, refs and config, which linked worktrees share.
    pub common: PathBuf,
}

impl Repository {
    /// The one whose work tree has `top` as its top.
    pub fn of_work_tree(top: &Path) -> Option<Self> {
        let link = top.join(GIT);
        Self::at(&if fs::metadata(&link).ok()?.is_dir() {
            link
        } else {
            follow(&link, b"gitdir: ")?
        })
    }

    /// The one whose git directory is `directory`.
    pub fn at(directory: &Path) -> Option<Self> {
        directory.join("HEAD").symlink_metadata().ok()?;
        let own = directory.canonicalize().ok()?;
        let common = follow(&own.join("commondir"), b"").unwrap_or_else(|| own.clone());
        common.join("objects").is_dir().then_some(Self { own, common })
    }

    /// The nearest one at or above `folder`, and its top.
    pub fn enclosing(folder: &Path) -> Option<(&Path, Self)> {
        folder.ancestors().find_map(|top| Some((top, Self::of_work_tree(top)?)))
    }

    /// Empty if there is no such file.
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.own.join(name)).unwrap_or_default()
    }

    /// Naming the directory also lets git read a repository that belongs to another user.
    pub fn command(&self) -> Command {
        let mut git = command(&self.own);
        git.arg("--git-dir").arg(&self.own);
        git
    }
}

pub struct Setting {
    pub key: String,
    /// Empty for a key without a value, which means true.
    pub value: Option<Vec<u8>>,
    pub file: PathBuf,
}

/// Git's config from every level, in the order that git reads it.
pub struct Config(pub Vec<Setting>);

impl Config {
    /// Empty on a machine without git.
    pub fn read(repository: Option<&Repository>, home: Option<&Path>) -> Result<Self> {
        let mut git = repository.map_or_else(|| command(Path::new("/")), Repository::command);
        git.args(["config", "--list", "--null", "--show-origin"]);
        let output = match git.envs(home.map(|home| ("HOME", home))).output() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self(Vec::new())),
            outcome => outcome.doing("run git")?,
        };
        if !output.status.success() {
            return Err(complaint("read its config", &output.stderr));
        }
        let fields: Vec<_> = output.stdout.split(|byte| *byte == 0).collect();
        let settings = fields.as_chunks().0.iter().filter_map(|[origin, setting]| {
            let file = OsStr::from_bytes(origin.strip_prefix(b"file:")?).into();
            let mut parts = setting.splitn(2, |byte| *byte == b'\n');
            let key = str::from_utf8(parts.next()?).ok()?.into();
            Some(Setting { key, value: parts.next().map(Vec::from), file })
        });
        Ok(Self(settings.collect()))
    }

    /// `key` is in lower case.
    pub fn get(&self, key: &str) -> Option<&[u8]> {
        self.0.iter().rfind(|setting| setting.key == key)?.value.as_deref()
    }

    /// A value that names a file, which may be relative to `base` or start with `~/`.
    pub fn path(value: &[u8], base: &Path, home: Option<&Path>) -> PathBuf {
        match value.strip_prefix(b"~/").zip(home) {
            Some((rest, home)) => home.join(OsStr::from_bytes(rest)),
            None => base.join(OsStr::from_bytes(value)),
        }
    }
}
