//! One glob of a scope. Where a glob can be read in two ways, the one that allows less is taken.

use std::{fmt, str::Chars};

use regex_lite::Regex;

use crate::names::folded;

const MAX_LENGTH: usize = 512;
const MAX_ALTERNATIVES: usize = 64;

#[derive(Clone, Debug)]
pub struct Glob {
    text: String,
    paths: Regex,
    /// Of an exclusion: the folders on the way to it, and those of them that it spells out.
    folders: Option<Regex>,
    named_folders: Vec<String>,
}

impl Glob {
    /// Starts at the top, and goes below a match only if it ends in a plain name or a slash.
    pub fn including(text: &str) -> Result<Self, String> {
        let each = alternatives(text)?.into_iter().map(|glob| {
            let parts = parts(&glob)?;
            let below = match parts.last() {
                Some(_) if glob.ends_with('/') => "/.+",
                Some(last) if !is_plain(last) => "",
                _ => "(?:/.+)?",
            };
            Ok(expression(&parts)? + below)
        });
        let paths = any_of(&each.collect::<Result<Vec<_>, String>>()?)?;
        Ok(Self { text: text.into(), paths, folders: None, named_folders: Vec::new() })
    }

    /// Read as in `.gitignore`, and without case: it is to be given folded paths.
    pub fn excluding(text: &str) -> Result<Self, String> {
        let (mut paths, mut folders, mut named_folders) = (Vec::new(), Vec::new(), Vec::new());
        for glob in alternatives(text)? {
            let glob = folded(&glob);
            let mut parts = parts(&glob)?;
            if !glob.trim_end_matches('/').contains('/') {
                parts.insert(0, "**");
            }
            paths.push(expression(&parts)? + "(?:/.+)?");
            for way in (1..parts.len()).map(|length| &parts[..length]) {
                if way.iter().all(|part| is_plain(part)) {
                    named_folders.push(way.join("/"));
                } else if way.last() != Some(&"**") {
                    folders.push(expression(way)?);
                }
            }
        }
        let folders = (!folders.is_empty()).then(|| any_of(&folders)).transpose()?;
        Ok(Self { text: text.into(), paths: any_of(&paths)?, folders, named_folders })
    }

    pub fn matches(&self, path: &str) -> bool {
        self.paths.is_match(path)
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

/// `text` with its braces multiplied out.
fn alternatives(text: &str) -> Result<Vec<String>, String> {
    if text.len() > MAX_LENGTH {
        return Err(format!("expected a glob of at most {MAX_LENGTH} bytes"));
    }
    let (mut open, mut done) = (vec![text.to_owned()], Vec::new());
    while let Some(glob) = open.pop() {
        let pair = glob.split_once('}').and_then(|(a, b)| Some((a.rsplit_once('{')?, b)));
        match pair {
            Some(((before, choices), after)) => {
                open.extend(choices.split(',').map(|choice| format!("{before}{choice}{after}")));
            }
            None if glob.contains(['{', '}']) => return Err("expected braces in pairs".into()),
            None => done.push(glob),
        }
        if open.len() + done.len() > MAX_ALTERNATIVES {
            return Err(format!("expected at most {MAX_ALTERNATIVES} alternatives in braces"));
        }
    }
    Ok(done)
}

fn parts(glob: &str) -> Result<Vec<&str>, String> {
    let mut parts: Vec<_> = glob.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    parts.dedup_by(|a, b| (*a, *b) == ("**", "**"));
    let expected = match glob {
        "" => "a glob such as \"docs/**\"",
        _ if glob.starts_with('!') => "no '!': list what is off limits in scope.exclude",
        _ if glob.contains('\\') => "'/' between folders; write a special character as in [*]",
        _ if glob.contains(char::is_control) || parts.iter().any(|it| it.trim() != *it) => {
            "no control character, and no space around a name"
        }
        _ if glob.contains(',') => "one glob in each pair of quotes; write a comma as ?",
        _ if glob.contains('|') => "alternatives in braces, as in *.{js,ts}",
        _ if parts.contains(&"..") || glob.starts_with("~/") => "a path inside the repository",
        _ if parts.iter().any(|part| part.contains("**") && *part != "**") => {
            "'**' alone between slashes, as in \"**/*.rs\""
        }
        _ if parts.is_empty() => return Ok(vec!["**"]),
        _ => return Ok(parts),
    };
    Err(format!("expected {expected}"))
}

fn is_plain(part: &str) -> bool {
    !part.contains(['*', '?', '['])
}

fn expression(parts: &[&str]) -> Result<String, String> {
    let mut regex = String::new();
    for (at, part) in parts.iter().enumerate() {
        let is_last = at + 1 == parts.len();
        if *part == "**" {
            regex += if is_last { ".+" } else { "(?:.+/)?" };
            continue;
        }
        let mut letters = part.chars();
        while let Some(letter) = letters.next() {
            match letter {
                '*' => regex += "[^/]*",
                '?' => regex += "[^/]",
                '[' => regex += &class(&mut letters)?,
                _ => regex += &literal(letter),
            }
        }
        regex += if is_last { "" } else { "/" };
    }
    Ok(regex)
}

/// Reads what follows a `[`.
fn class(letters: &mut Chars) -> Result<String, String> {
    let expected = "expected a set such as [a-z] after '['; write the bracket itself as [[]";
    let (inside, rest) = letters.as_str().split_once(']').ok_or(expected)?;
    *letters = rest.chars();
    let (start, set) = inside.strip_prefix(['!', '^']).map_or(("[", inside), |set| ("[^/", set));
    if set.is_empty() || set.starts_with("[:") {
        return Err(expected.into());
    }
    let member = |(at, letter): (usize, char)| match letter {
        '-' if at > 0 && at + 1 < set.len() => "-".into(),
        _ => literal(letter),
    };
    let class = format!("{start}{}]", set.char_indices().map(member).collect::<String>());
    // Web frameworks have folders named like `[id]`, which a set alone would silently miss.
    Ok(format!("(?:{class}|{})", regex_lite::escape(&format!("[{inside}]"))))
}

fn literal(letter: char) -> String {
    regex_lite::escape(letter.encode_utf8(&mut [0; 4]))
}

fn any_of(expressions: &[String]) -> Result<Regex, String> {
    Regex::new(&format!("(?s)^(?:{})$", expressions.join("|")))
        .map_err(|_| "expected a simpler glob, with ranges that rise as in [a-z]".into())
}
