//! One glob of a scope. Where a glob can be read in two ways, the one that allows less is taken.

mod syntax;

use std::fmt;

use regex_lite::Regex;

use self::syntax::{alternatives, any_of, expression, is_plain, parts, plain_runs};

/// The spelling that a path shares with all those that a file system without case takes for it.
pub fn folded(path: &str) -> String {
    if path.is_ascii() {
        return path.to_ascii_lowercase();
    }
    path.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()
}

#[derive(Clone, Debug)]
pub struct Glob {
    text: String,
    paths: Regex,
    /// For each alternative, text that every match contains. This spares most paths the regex.
    needles: Vec<Vec<String>>,
    /// Of an exclusion: the folders on the way to it, and those of them that it spells out.
    folders: Option<Regex>,
    named_folders: Vec<String>,
}

impl Glob {
    /// Starts at the top, and goes below a match only if it ends in a plain name or a slash.
    pub fn including(text: &str) -> Result<Self, String> {
        let (mut paths, mut needles) = (Vec::new(), Vec::new());
        for glob in alternatives(text)? {
            let parts = parts(&glob)?;
            let below = match parts.last() {
                _ if parts == ["**"] => "",
                Some(_) if glob.ends_with('/') => "/.+",
                Some(last) if !is_plain(last) => "",
                _ => "(?:/.+)?",
            };
            paths.push(expression(&parts)? + below);
            needles.push(plain_runs(&parts));
        }
        let (text, paths) = (text.into(), any_of(&paths)?);
        Ok(Self { text, paths, needles, folders: None, named_folders: Vec::new() })
    }

    /// Read as in `.gitignore`, and without case: it is to be given folded paths.
    pub fn excluding(text: &str) -> Result<Self, String> {
        let (mut paths, mut needles) = (Vec::new(), Vec::new());
        let (mut folders, mut named_folders) = (Vec::new(), Vec::new());
        for glob in alternatives(text)? {
            let glob = folded(&glob);
            let mut parts = parts(&glob)?;
            if !glob.trim_end_matches('/').contains('/') {
                parts.insert(0, "**");
            }
            paths.push(expression(&parts)? + "(?:/.+)?");
            needles.push(plain_runs(&parts));
            for way in (1..parts.len()).map(|length| &parts[..length]) {
                if way.iter().all(|part| is_plain(part)) {
                    named_folders.push(way.join("/"));
                } else if way.last() != Some(&"**") {
                    folders.push(expression(way)?);
                }
            }
        }
        let folders = (!folders.is_empty()).then(|| any_of(&folders)).transpose()?;
        Ok(Self { text: text.into(), paths: any_of(&paths)?, needles, folders, named_folders })
    }

    pub fn matches(&self, path: &str) -> bool {
        self.needles.iter().any(|all| all.iter().all(|needle| path.contains(needle)))
            && self.paths.is_match(path)
    }

    /// Whether `path` is where a folder on the way to this would be. With `packages/*/keys`, a file
    /// `packages/README.md` is in nobody's way, but a link of that name can lead to keys.
    pub fn is_behind(&self, path: &str, is_link: bool) -> bool {
        self.named_folders.iter().any(|folder| folder == path)
            || (is_link && self.folders.as_ref().is_some_and(|it| it.is_match(path)))
    }
}

impl PartialEq for Glob {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl fmt::Display for Glob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
