//! Choosing what a new sandbox starts with.

mod config;
mod limit;
mod repository;
mod walk;

use std::{
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

pub use limit::MAX_FILES;
use tendle_core::{
    Code, Context, Error, Result,
    sandbox::{HOME, SHM, TMP, WORKSPACE},
};
use tendle_snapshot::Listing;

use self::walk::{Admit, Entry, Folder, Walk, ignore_file_in};
use crate::{
    git::{Config, Repository},
    index::Index,
    names::{GLOBAL_IGNORE_FILE, is_reserved, is_secret},
    rules::{Rules, unanchored},
};

pub struct Request {
    /// Where the user stands.
    pub directory: PathBuf,
    pub workspace: Option<PathBuf>,
    /// Paths that come along although they would be left out.
    pub include: Vec<PathBuf>,
    pub home: Option<PathBuf>,
    pub state_directory: PathBuf,
    pub max_bytes: u64,
}

pub struct Gathered {
    /// Canonical.
    pub root: PathBuf,
    /// False if the workspace has only what was included, and so has no original.
    pub is_copy: bool,
    /// The session's whole tree.
    pub listing: Listing,
    /// From the root, with a slash after folders. Secrets come first, and then the shallowest.
    pub left_out: Vec<String>,
}

/// Lists the files without reading them.
pub fn gather(request: Request) -> Result<Gathered> {
    let directory = request.directory.canonicalize().doing("find the current directory")?;
    let home = request.home.and_then(|home| home.canonicalize().ok());
    let state = request.state_directory.canonicalize().unwrap_or(request.state_directory);
    let (root, is_copy) = match &request.workspace {
        Some(given) => (given_root(&directory.join(given), &state)?, true),
        None => default_root(&directory, home.as_deref(), &state),
    };
    let include = |path: &PathBuf| included(path, &directory, &root, &state);
    let include = request.include.iter().map(include).collect::<Result<Vec<_>>>()?;

    let enclosing = Repository::enclosing(&root).filter(|_| is_copy);
    let config = Config::read(enclosing.as_ref().map(|found| &found.1), home.as_deref())?;
    let global_rules = global_rules(&config, &root, home.as_deref());
    let (rules, inherited) = match &enclosing {
        Some((top, repository)) if *top != root => {
            outer_rules(&root, top, repository, &global_rules)
        }
        _ => None,
    }
    .unwrap_or_else(|| (Rules::default().and(&root, &global_rules), global_rules.clone()));

    let mut listing = Listing::default();
    let mode = root.metadata().doing("read the workspace")?.mode();
    for (top, mode) in [(WORKSPACE, mode & 0o777), (HOME, 0o700), (TMP, 0o1777), (SHM, 0o1777)] {
        listing.add_directory(top.as_ref(), mode);
    }
    for (name, bytes) in
        [(".gitconfig", config::for_home(&config)), (GLOBAL_IGNORE_FILE, inherited)]
    {
        // A fixed time lets an unchanged workspace give the same tree again.
        listing.add_bytes(&Path::new(HOME).join(name), bytes, 0o644, SystemTime::UNIX_EPOCH);
    }
    let mut left_out = Vec::new();
    if is_copy || !include.is_empty() {
        let own = enclosing.filter(|(top, _)| *top == root).map(|found| (found.1, config));
        let (home, root) = (home.as_deref(), root.as_path());
        let walk = Walk { root, own, include, state: &state, home, global_rules };
        let admit = match walk.is_included(root) {
            true => Admit::Ignored,
            false => Admit::ByRules(rules.covered(!is_copy)),
        };
        let top = Folder { source: root.into(), at: WORKSPACE.into(), admit };
        let found = walk.all(top, request.max_bytes)?;
        for entry in found.entries {
            match entry {
                Entry::Host { at, source, metadata } => listing.add_host(&at, source, &metadata),
                Entry::Written { at, bytes, modified } => {
                    listing.add_bytes(&at, bytes, 0o644, modified)
                }
                Entry::Directory(at) => listing.add_directory(&at, 0o755),
            }
        }
        left_out = if is_copy { found.left_out } else { Vec::new() };
    }
    left_out.sort_by_cached_key(|path| {
        let is_plain = !path.file_name().is_some_and(is_secret);
        (is_plain, path.components().count(), path.clone())
    });
    let left_out = left_out.iter().map(|path| path.to_string_lossy().into()).collect();
    Ok(Gathered { root, is_copy, listing, left_out })
}

/// A repository of dotfiles does not make the home the workspace of every folder in it.
fn default_root(directory: &Path, home: Option<&Path>, state: &Path) -> (PathBuf, bool) {
    let is_fit =
        |root: &Path| root.parent().is_some() && Some(root) != home && !root.starts_with(state);
    let top = Repository::enclosing(directory).map(|(top, _)| top).filter(|top| is_fit(top));
    let root = top.unwrap_or(directory);
    (root.into(), is_fit(root))
}

fn given_root(given: &Path, state: &Path) -> Result<PathBuf> {
    let refusal = |code, cause| {
        let message = format!("the workspace {} {cause}", given.display());
        Error::new(code, message, "give --workspace the folder to work in")
    };
    match given.canonicalize() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err(refusal(Code::NotFound, "does not exist"))
        }
        Ok(root) if !root.is_dir() => Err(refusal(Code::Usage, "is not a folder")),
        Ok(root) if root.parent().is_none() => Err(refusal(Code::Usage, "is the root directory")),
        Ok(root) if root.starts_with(state) => {
            Err(refusal(Code::Usage, "is in the state directory"))
        }
        outcome => outcome.doing(format_args!("find {}", given.display())),
    }
}

/// A relative path is from where the user stands, or else from the root, as `left_out` has it.
fn included(path: &Path, directory: &Path, root: &Path, state: &Path) -> Result<PathBuf> {
    let resolve = |base: &Path| {
        let path: PathBuf = base.join(path).components().collect();
        match path.symlink_metadata().ok()?.is_symlink() {
            true => Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?)),
            false => path.canonicalize().ok(),
        }
    };
    let refusal = |code, cause, hint: &str| {
        Err(Error::new(code, format!("cannot include {}: {cause}", path.display()), hint))
    };
    let found = [directory, root].map(resolve);
    let Some(inside) = found.iter().flatten().find(|path| path.starts_with(root)) else {
        return match found.iter().flatten().next() {
            Some(outside) => {
                let hint = format!("use `--mount {}` instead", outside.display());
                refusal(Code::Usage, "it is outside the workspace", &hint)
            }
            None => refusal(Code::NotFound, "it does not exist", "check the path"),
        };
    };
    if inside.starts_with(state) || inside.iter().skip(root.iter().count()).any(is_reserved) {
        let cause = "tendle's and git's own files can hold credentials";
        return refusal(Code::Usage, cause, "leave out this --include");
    }
    Ok(inside.clone())
}

fn global_rules(config: &Config, root: &Path, home: Option<&Path>) -> Vec<u8> {
    let named = config.get("core.excludesfile").map(|value| Config::path(value, root, home));
    // Git looks beside its config in XDG_CONFIG_HOME, which only git has read.
    let mut files = config.0.iter().map(|setting| &setting.file);
    let beside =
        files.find(|file| file.ends_with("git/config")).map(|file| file.with_file_name("ignore"));
    let file = named.or(beside).or_else(|| Some(home?.join(GLOBAL_IGNORE_FILE)));
    file.and_then(|file| fs::read(file).ok()).unwrap_or_default()
}

/// For a workspace that is part of a work tree: the rules that hold at its root, and those of them
/// that can go along. `None` if they ignore the workspace itself, and so were not meant for it.
fn outer_rules(
    root: &Path,
    top: &Path,
    repository: &Repository,
    global_rules: &[u8],
) -> Option<(Rules, Vec<u8>)> {
    let mut rules = Rules::of_repository(top, Index::read(|name| repository.read(name)));
    let mut inherited = Vec::new();
    let exclude = fs::read(repository.common.join("info/exclude")).unwrap_or_default();
    let mut files = vec![global_rules.to_vec(), exclude];
    let mut folder = top.to_owned();
    for name in root.strip_prefix(top).ok()? {
        files.push(ignore_file_in(&folder));
        for file in files.drain(..) {
            inherited.extend(unanchored(&file));
            rules = rules.and(&folder, &file);
        }
        folder.push(name);
        if rules.ignores(&folder, true) {
            return None;
        }
    }
    Some((rules, inherited))
}
