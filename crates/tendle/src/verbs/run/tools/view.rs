//! What the sandbox will see of the host, and what it never may.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
};

use tendle_core::sandbox::{Mount, MountKind};

/// The folders at the root that every sandbox sees, with those whose names start with `lib`.
const SYSTEM: [&str; 7] = ["usr", "bin", "sbin", "etc", "opt", "nix", "sys"];
/// The last is Windows' drive under WSL, which is slow to read and has nothing that could run.
const OFF_LIMITS: [&str; 3] = ["/proc", "/dev", "/mnt/c"];
const SHARED: [&str; 2] = ["/tmp", "/var/tmp"];

pub struct View {
    home: Vec<PathBuf>,
    workspace: Vec<PathBuf>,
    shown: HashSet<PathBuf>,
    /// Covered, if a mount turns out to show them.
    hidden: BTreeSet<PathBuf>,
    /// Everything asked for, also where another mount already showed it.
    needed: BTreeSet<PathBuf>,
}

impl View {
    pub fn new(home: Option<&Path>, workspace: &Path) -> Self {
        let home = home.filter(|home| home.parent().is_some()).map_or_else(Vec::new, spellings);
        let mut workspace = spellings(workspace);
        // Such a workspace starts empty, so the tools under it are needed all the same.
        let holds_home = |folder: &PathBuf| home.iter().any(|home| home.starts_with(folder));
        if workspace.iter().any(|folder| folder.parent().is_none() || holds_home(folder)) {
            workspace.clear();
        }
        let (shown, hidden, needed) = Default::default();
        Self { home, workspace, shown, hidden, needed }
    }

    pub fn is_in_workspace(&self, path: &Path) -> bool {
        self.workspace.iter().any(|workspace| path.starts_with(workspace))
    }

    pub fn is_home(&self, path: &Path) -> bool {
        spellings(path).iter().any(|path| self.home.contains(path))
    }

    /// Whether a path holds far more than tools, under this name or its real one.
    pub fn is_too_wide(&self, path: &Path) -> bool {
        spellings(path).iter().any(|path| {
            let own = self.home.iter().chain(&self.workspace).map(PathBuf::as_path);
            own.chain(SHARED.map(Path::new)).any(|kept| kept.starts_with(path))
                || is_off_limits(path)
        })
    }

    pub fn is_system(&self, path: &Path) -> bool {
        let top = path.iter().nth(1).and_then(|top| top.to_str()).unwrap_or_default();
        (SYSTEM.contains(&top) || top.starts_with("lib"))
            && !self.home.iter().any(|home| path.starts_with(home))
    }

    pub fn shows(&self, path: &Path) -> bool {
        self.is_system(path)
            || self.is_in_workspace(path)
            || path.ancestors().any(|folder| self.shown.contains(folder))
    }

    /// Whether a symbolic link will be one inside too.
    pub fn shows_link(&self, link: &Path) -> bool {
        self.is_system(link) || link.parent().is_some_and(|folder| self.shows(folder))
    }

    /// Does nothing for a path that does not exist or may not be shown.
    pub fn show(&mut self, path: &Path) {
        self.needed.insert(path.into());
        if !self.shows(path) && path.exists() && !self.is_too_wide(path) {
            self.shown.insert(path.into());
        }
    }

    pub fn hide(&mut self, path: PathBuf) {
        self.hidden.insert(path);
    }

    /// Parents first.
    pub fn into_mounts(self) -> Vec<Mount> {
        let is_outermost = |path: &&PathBuf| !path.parent().is_some_and(|up| self.shows(up));
        let needs_cover = |path: &&PathBuf| {
            self.shows(path)
                && !self.is_in_workspace(path)
                && !self.needed.range::<PathBuf, _>(*path..).next().is_some_and(|next| next.starts_with(path))
                // What a link leads to is covered under its own name, if it is shown at all.
                && !path.ancestors().any(|up| self.shows_link(up) && up.is_symlink())
        };
        let tools = self.shown.iter().filter(is_outermost).map(|path| (path, MountKind::Tool));
        let covers = self.hidden.iter().filter(needs_cover).map(|path| (path, MountKind::Hidden));
        let sorted: BTreeSet<_> = tools.chain(covers).collect();
        let mount = |(path, kind): (&PathBuf, _)| Some(Mount { path: path.to_str()?.into(), kind });
        sorted.into_iter().filter_map(mount).collect()
    }
}

pub fn is_off_limits(path: &Path) -> bool {
    OFF_LIMITS.iter().any(|folder| path.starts_with(folder))
}

/// As given, and with its links resolved.
fn spellings(path: &Path) -> Vec<PathBuf> {
    [path.into()].into_iter().chain(path.canonicalize()).collect()
}
