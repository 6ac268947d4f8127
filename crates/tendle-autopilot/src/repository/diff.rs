//! What a commit changes, as the policy wants to know it.

use std::collections::{HashMap, HashSet};

use tendle_core::Result;
use tendle_policy::{Edit, Node, Violation, is_kubernetes};

use super::{Repository, attributes::Written, text};

/// Git counts no lines in a file that has a zero byte, which must not make it free.
const BINARY_BYTES_PER_LINE: usize = 1024;

pub struct Diff {
    pub base: String,
    pub edits: Vec<Edit>,
    /// Those from before and after.
    pub links: Vec<(String, String)>,
    /// The files that git would not have stored as they are.
    pub unconverted: Vec<Violation>,
}

/// A path with the mode and object of each side.
struct Raw<'a> {
    path: &'a str,
    sides: [(&'a str, &'a str); 2],
    lines: Option<u64>,
}

impl Raw<'_> {
    fn written(&self) -> Option<Written<'_>> {
        let [old, new] = self.sides.map(|(mode, object)| mode.starts_with("100").then_some(object));
        Some(Written { path: self.path, old, new: new.filter(|_| new != old)? })
    }

    fn is_yaml(&self) -> bool {
        let path = self.path.to_lowercase();
        path.ends_with(".yml") || path.ends_with(".yaml")
    }
}

fn lines_in_binary(bytes: &[u8]) -> u64 {
    let lines = str::from_utf8(bytes).map_or(0, |text| text.lines().count());
    lines.max(bytes.len().div_ceil(BINARY_BYTES_PER_LINE)) as u64
}

/// Reads `--raw --numstat -z`, which lists the paths twice in the same order.
fn parse(listing: &str) -> Vec<Raw<'_>> {
    let (mut fields, mut raws) = (listing.split('\0').peekable(), Vec::new());
    while let Some((head, path)) =
        fields.next_if(|it| it.starts_with(':')).and_then(|head| Some((head, fields.next()?)))
    {
        if let [old_mode, new_mode, old, new, _] = head[1..].split(' ').collect::<Vec<_>>()[..] {
            raws.push(Raw { path, sides: [(old_mode, old), (new_mode, new)], lines: None });
        }
    }
    for (raw, counts) in raws.iter_mut().zip(fields) {
        raw.lines = counts.split('\t').take(2).map(|count| count.parse::<u64>().ok()).sum();
    }
    raws
}

impl Repository {
    fn fork_point(&self, target: &str, commit: &str) -> Result<String> {
        self.run(&["merge-base", target, commit]).map(|said| text(&said))
    }

    fn list(&self, from: &str, to: &str) -> Result<String> {
        let said =
            self.run(&["diff-tree", "-r", "-z", "--no-renames", "--raw", "--numstat", from, to])?;
        Ok(String::from_utf8_lossy(&said).into())
    }

    /// What `commit` changes since it left `target`. What somebody else did in `theirs` is not
    /// counted, and the undoing of it is.
    pub fn diff(&self, target: &str, commit: &str, theirs: Option<&str>) -> Result<Diff> {
        let base = self.fork_point(target, commit)?;
        let whole = self.list(&base, commit)?;
        let Some(theirs) = theirs else {
            return self.describe(&parse(&whole), [&base, target, commit]);
        };
        let (before, since) =
            (self.list(&self.fork_point(target, theirs)?, theirs)?, self.list(theirs, commit)?);
        // The rest of what has changed since came from the target.
        let own: HashSet<_> =
            parse(&whole).into_iter().chain(parse(&before)).map(|raw| raw.path).collect();
        let raws: Vec<_> = parse(&since).into_iter().filter(|raw| own.contains(raw.path)).collect();
        self.describe(&raws, [&base, theirs, commit])
    }

    /// What a merge of `commit` would do to `target`.
    pub fn landing(&self, target: &str, commit: &str) -> Result<Diff> {
        let merged = self.merge(target, commit)?.tree;
        self.describe(&parse(&self.list(target, &merged)?), [target, commit, &merged])
    }

    /// The links of all `trees` count, and the first is the base.
    fn describe(&self, raws: &[Raw], trees: [&str; 3]) -> Result<Diff> {
        let wanted = raws.iter().flat_map(|raw| {
            let is_read = |mode: &str| {
                mode == "120000"
                    || (mode.starts_with("100") && (raw.lines.is_none() || raw.is_yaml()))
            };
            raw.sides
                .into_iter()
                .filter(move |(mode, _)| is_read(mode))
                .map(|(_, it)| it.to_owned())
        });
        let wanted: Vec<_> = wanted.collect();
        let blobs: HashMap<_, _> =
            wanted.iter().map(String::as_str).zip(self.blobs(&wanted)?).collect();
        let blob = |object: &str| blobs.get(object).map_or(&[][..], Vec::as_slice);
        let edit = |raw: &Raw| {
            let [old, new] = raw.sides.map(|(mode, object)| match mode {
                "000000" => None,
                "120000" => Some(Node::Link(String::from_utf8_lossy(blob(object)).into())),
                "160000" => Some(Node::Submodule),
                _ => Some(Node::File),
            });
            let by_size =
                || raw.sides.iter().map(|(_, object)| lines_in_binary(blob(object))).sum();
            let is_kubernetes =
                raw.is_yaml() && raw.sides.iter().any(|(_, object)| is_kubernetes(blob(object)));
            Edit {
                path: raw.path.into(),
                old,
                new,
                lines: raw.lines.unwrap_or_else(by_size),
                is_kubernetes,
            }
        };
        let edits = raws.iter().map(edit).collect();
        let links = trees.iter().map(|tree| Ok(self.tree(tree)?.links.clone()));
        let mut links = links.collect::<Result<Vec<_>>>()?.concat();
        links.sort();
        links.dedup();
        let written: Vec<_> = raws.iter().filter_map(Raw::written).collect();
        let unconverted = self.unconverted(&written, trees)?;
        Ok(Diff { base: trees[0].into(), edits, links, unconverted })
    }

    /// For a person to read.
    pub fn patch(&self, from: &str, to: &str) -> Result<String> {
        let show = |style| self.run(&["diff-tree", "-r", "--stat", "--patch", style, from, to]);
        // A zero byte must not hide a script.
        String::from_utf8(show("--text")?)
            .or_else(|_| show("--no-ext-diff").map(|said| text(&said)))
    }
}
