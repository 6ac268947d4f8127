//! Names that mean something wherever they appear in a workspace.

use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Component, Path, PathBuf},
};

pub const GIT: &str = ".git";
pub const IGNORE_FILE: &str = ".gitignore";
/// Where `apply` keeps its work until it is complete, at the top of the original.
pub const STAGE: &str = ".tendle-apply";
/// The user's own ignore rules, from the top of the session's home.
pub const GLOBAL_IGNORE_FILE: &str = ".config/git/ignore";
/// Marks a Python virtualenv, whatever its name.
pub const VIRTUALENV_MARK: &str = "pyvenv.cfg";

/// Folders that a package manager fills, each with the manifest that it then lies beside.
pub const PACKAGE_FOLDERS: [(&str, &str); 3] = [
    ("node_modules", "package.json"),
    ("bower_components", "bower.json"),
    ("__pypackages__", "pyproject.toml"),
];
/// Copied in even where they are ignored. Where they are not, the name alone proves nothing.
pub const DEPENDENCY_FOLDERS: [&str; 7] =
    [".venv", "venv", "node_modules", "bower_components", "__pypackages__", "vendor", ".yarn"];
/// `.env.example` and the like hold no secrets.
pub const SAMPLE_ENDINGS: [&str; 5] = [".example", ".sample", ".template", ".dist", ".defaults"];

pub fn is_among(name: &OsStr, names: &[&str]) -> bool {
    names.iter().any(|each| name == *each)
}

/// Whether a tool filled `folder`. Such a folder is copied in whole, and never brought back.
pub fn is_installed(folder: &Path, mut exists: impl FnMut(&Path) -> bool) -> bool {
    let kind = PACKAGE_FOLDERS.iter().find(|(name, _)| folder.ends_with(name));
    kind.is_some_and(|(_, manifest)| exists(&folder.with_file_name(manifest)))
        || exists(&folder.join(VIRTUALENV_MARK))
}

/// `.env` and its relatives.
pub fn is_secret(name: &OsStr) -> bool {
    let Some(rest) = name.as_bytes().strip_prefix(b".env") else { return false };
    let is_sample = SAMPLE_ENDINGS.iter().any(|ending| rest.ends_with(ending.as_bytes()));
    rest.is_empty() || (rest.starts_with(b".") && !is_sample)
}

/// Whether some file system takes `name` for `.git` or for our own stage.
pub fn is_reserved(name: &OsStr) -> bool {
    // HFS+ skips these characters. NTFS drops final dots and spaces, and has streams and short names.
    let is_skipped = |c: &char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let folded: String = name.to_string_lossy().chars().filter(|c| !is_skipped(c)).collect();
    let stem = folded.split([':', '\\']).next().unwrap_or_default().trim_end_matches(['.', ' ']);
    [GIT, "git~1", STAGE].iter().any(|reserved| stem.eq_ignore_ascii_case(reserved))
}

/// Without `.` and `..`, and with its links as they are.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(tidied.pop()),
            _ => tidied.push(component),
        }
    }
    tidied
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_git_is_reserved() {
        for name in [".git", ".GIT", ".git. ", "GIT~1", ".g\u{200c}it", ".git::$INDEX_ALLOCATION"] {
            assert!(is_reserved(name.as_ref()), "{name}");
        }
        for name in [".gitignore", ".github", "git", "a.git"] {
            assert!(!is_reserved(name.as_ref()), "{name}");
        }
    }

    #[test]
    fn samples_are_not_secrets() {
        let names = [".env", ".env.local", ".env.example", ".env.local.sample", ".environment"];
        assert_eq!(names.map(|name| is_secret(name.as_ref())), [true, true, false, false, false]);
    }
}
