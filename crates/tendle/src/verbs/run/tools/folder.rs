//! Picks the programs or certificates out of a folder that may hold other things too.

use std::{
    fs::{self, FileType},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::{layouts::BIN_FOLDERS, view::View};

/// What programs load from beside themselves.
const LIBRARY_FOLDERS: [&str; 4] = ["lib", "libexec", "node_modules", "__pycache__"];
const LIBRARY_ENDINGS: [&str; 11] =
    ["sh", "bash", "py", "js", "cjs", "mjs", "rb", "pm", "jar", "so", "wasm"];

pub struct Entry {
    pub path: PathBuf,
    pub kind: FileType,
}

pub fn entries(folder: &Path) -> Vec<Entry> {
    let listed = fs::read_dir(folder).into_iter().flatten().flatten();
    listed
        .filter_map(|entry| Some(Entry { path: entry.path(), kind: entry.file_type().ok()? }))
        .collect()
}

/// The paths under `root` that match `glob`, in which a `*` is any folder or link.
pub fn matching(root: &Path, glob: &str) -> Vec<PathBuf> {
    glob.split('/').fold(vec![root.into()], |found, step| match step {
        "*" => {
            let inside = found.iter().flat_map(|folder| entries(folder));
            inside.filter(|entry| !entry.kind.is_file()).map(|entry| entry.path).collect()
        }
        name => found.iter().map(|folder| folder.join(name)).collect(),
    })
}

/// Shows a folder's programs and nothing else in it, and returns them.
pub fn show_programs(folder: &Path, view: &mut View) -> Vec<Entry> {
    let (programs, others): (Vec<_>, Vec<_>) = entries(folder)
        .into_iter()
        .partition(|entry| is_executable(&entry.path) && !is_dot_env(&entry.path));
    let is_bin = has_name(folder, &BIN_FOLDERS);
    if is_bin || (others.is_empty() && !programs.is_empty()) {
        view.show(folder);
    }
    if !view.shows(folder) {
        programs.iter().for_each(|program| view.show(&program.path));
    }
    let is_wide = view.is_too_wide(folder);
    for Entry { path, kind } in others {
        let ending = path.extension().and_then(|ending| ending.to_str()).unwrap_or_default();
        if kind.is_dir() && has_name(&path, &LIBRARY_FOLDERS) && !is_wide {
            view.show(&path);
        } else if is_dot_env(&path)
            || is_bin && !view.is_system(folder) && !LIBRARY_ENDINGS.contains(&ending)
        {
            view.hide(path);
        }
    }
    programs
}

/// A folder of certificates often holds their keys too.
pub fn show_certificates(path: &Path, view: &mut View) {
    if view.shows(path) || !path.is_dir() {
        return view.show(path);
    }
    // OpenSSL looks only for names such as `5ad8a5d6.0`, which are mostly links.
    let is_hashed = |entry: &Entry| {
        let name = entry.path.file_name().and_then(|name| name.to_str()?.split_once('.'));
        name.is_some_and(|(hash, count)| {
            hash.len() == 8 && u32::from_str_radix(hash, 16).is_ok() && count.parse::<u8>().is_ok()
        })
    };
    let (hashed, others): (Vec<_>, Vec<_>) = entries(path).into_iter().partition(is_hashed);
    let linked: Vec<_> = hashed.iter().flat_map(|entry| fs::read_link(&entry.path)).collect();
    if others.iter().all(|other| linked.iter().any(|target| path.join(target) == other.path)) {
        view.show(path);
    }
    hashed.iter().for_each(|entry| view.show(&entry.path));
}

fn is_dot_env(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".env"))
}

pub fn has_name(path: &Path, names: &[&str]) -> bool {
    path.file_name().is_some_and(|own| names.iter().any(|name| own == *name))
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
}

pub fn is_same_file(one: &Path, other: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    identity(one).is_some_and(|one| Some(one) == identity(other))
}
