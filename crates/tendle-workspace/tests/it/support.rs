//! A user's project, and a stand-in for a session: a plain folder, saved to a real store.

use std::{
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;
use tendle_api::{
    Version,
    changes::{Changes, Span},
};
use tendle_core::{Digest, Id, Name, Result, sandbox::WORKSPACE};
use tendle_snapshot::{Progress, Store};
use tendle_workspace::{
    ChangeSet, Gathered, Original, Outcome, Request, Size, compare, gather, measure,
};

pub const COMMIT: &str = "git add -A; git commit -qm work";

pub fn name() -> Name {
    "s".parse().unwrap()
}

pub struct Project {
    scratch: TempDir,
    pub root: PathBuf,
}

impl Project {
    /// Runs `script` in an empty folder of a home that has a git identity.
    pub fn new(script: &str) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap().join("project");
        std::fs::create_dir(&root).unwrap();
        let config = "[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = main\n";
        std::fs::write(scratch.path().join(".gitconfig"), config).unwrap();
        let project = Self { scratch, root };
        project.sh(script);
        project
    }

    /// The same, with all of it committed.
    pub fn in_git(script: &str) -> Self {
        Self::new(&format!("git init -q\n{script}\n{COMMIT}"))
    }

    pub fn home(&self) -> PathBuf {
        self.scratch.path().canonicalize().unwrap()
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        sh(&self.root, &self.home(), script)
    }

    /// Every name, kind, mode, link target and content outside `.git`.
    pub fn contents(&self) -> String {
        self.sh(CONTENTS)
    }

    pub fn request(&self) -> Request {
        Request {
            directory: self.root.clone(),
            workspace: None,
            include: Vec::new(),
            home: Some(self.home()),
            state_directory: self.root.join("state"),
            max_bytes: 1 << 30,
        }
    }

    pub fn session(&self) -> Session {
        Session::start(self.request())
    }

    pub fn apply(&self, set: &ChangeSet) -> Result<Vec<Outcome>> {
        let original = Original::lock(&self.root, &name())?;
        let outcomes = original.apply(set, Some(&self.home()), &self.root.join("state"))?;
        original.finish().map(|()| outcomes)
    }
}

pub const CONTENTS: &str = "find . -name .git -prune -o -printf '%y %m %p %l\\n' \
    -type f -exec cksum {} + | sort";

pub fn shell(directory: &Path, home: &Path, program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(directory).env_clear().env("PATH", "/usr/bin:/bin").env("HOME", home);
    command
}

#[track_caller]
fn sh(directory: &Path, home: &Path, script: &str) -> String {
    let output = shell(directory, home, "sh").args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into()
}

pub struct Session {
    scratch: TempDir,
    store: Store,
    origin: Digest,
    applied: Digest,
    pub gathered: Gathered,
}

impl Session {
    pub fn start(request: Request) -> Self {
        let (gathered, scratch) = (gather(request).unwrap(), tempfile::tempdir().unwrap());
        let store = Store::new(scratch.path().join("store"), None);
        let (mut near, mut far) = UnixStream::pair().unwrap();
        let origin = std::thread::scope(|scope| {
            scope.spawn(|| store.receive(&mut far, b"test").unwrap());
            gathered.listing.send(&mut near, &Progress::default()).unwrap()
        });
        store.unpack(origin, &scratch.path().join("files"), &Progress::default()).unwrap();
        Self { scratch, store, origin, applied: origin, gathered }
    }

    /// One of the folders at the top of its tree.
    pub fn folder(&self, top: &str) -> PathBuf {
        self.scratch.path().join("files").join(top)
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        sh(&self.folder(WORKSPACE), &self.folder("home"), script)
    }

    /// Its files and links outside any `.git`, on one line.
    pub fn files(&self) -> String {
        let listed = self.sh("find . -name .git -prune -o ! -type d -printf '%P\\n' | sort");
        listed.lines().collect::<Vec<_>>().join(" ")
    }

    /// Whether `text` is in any file of its tree.
    pub fn holds(&self, text: &str) -> bool {
        !self.sh(&format!("grep -rlF '{text}' .. || [ $? = 1 ]")).is_empty()
    }

    /// Runs `script`, and returns the work since the last `mark_applied`.
    #[track_caller]
    pub fn work(&self, script: &str) -> ChangeSet {
        self.sh(script);
        self.changes().unwrap()
    }

    pub fn changes(&self) -> Result<ChangeSet> {
        let to = self.store.save_image(&self.folder(""), &Progress::default())?.tree;
        let changes = compare(&self.store, self.origin, self.applied, to)?;
        let header = Changes {
            schema_version: Version,
            id: Id(1),
            instance: name(),
            workspace: self.gathered.root.to_str().unwrap().into(),

            span: Span { from: self.applied, to },
            files: Vec::new(),
        };
        let mut spool = tempfile::tempfile().unwrap();
        tendle_workspace::write_changes(&self.store, header, &changes, &mut spool)?;
        ChangeSet::read(spool)
    }

    pub fn size(&self) -> Size {
        let now = self.store.save_image(&self.folder(""), &Progress::default()).unwrap().tree;
        measure(&self.store, self.origin, self.applied, now).unwrap()
    }

    pub fn mark_applied(&mut self, set: &ChangeSet) {
        self.applied = set.header.span.to;
    }
}

pub fn paths(set: &ChangeSet) -> Vec<&str> {
    set.changes.iter().map(|change| change.path.to_str().unwrap()).collect()
}
