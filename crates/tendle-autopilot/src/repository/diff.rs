//! What a commit changes, as the policy wants to know it.

use std::collections::{HashMap, HashSet};

use tendle_core::Result;
use tendle_policy::{Edit, Node, is_kubernetes};

use super::{Repository, text};

/// Git counts no lines in a file that has a zero byte, which must not make it free.
const BINARY_BYTES_PER_LINE: u64 = 1024;

pub struct Diff {
    pub base: String,
    pub edits: Vec<Edit>,
    /// Those from before and after.
    pub links: Vec<(String, String)>,
}

/// A path with the mode and object of each side.
struct Raw<'a> {
    path: &'a str,
    sides: [(&'a str, &'a str); 2],
    lines: Option<u64>,
}

impl Raw<'_> {
    fn is_yaml(&self) -> bool {
        let path = self.path.to_lowercase();
        path.ends_with(".yml") || path.ends_with(".yaml")
    }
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
    /// What merging `commit` would do to `target`, but for files that are as in `theirs`.
    pub fn diff(&self, target: &str, commit: &str, theirs: Option<&str>) -> Result<Diff> {
        let base = text(&self.run(&["merge-base", target, commit])?);
        let list = |from| {
            let said = self.run(&[
                "diff-tree",
                "-r",
                "-z",
                "--no-renames",
                "--raw",
                "--numstat",
                from,
                commit,
            ]);
            said.map(|said| String::from_utf8_lossy(&said).into_owned())
        };
        let (listing, since_theirs) = (list(&base)?, theirs.map(list).transpose()?);
        let mut raws = parse(&listing);
        if let Some(listing) = &since_theirs {
            let ours: HashSet<_> = parse(listing).into_iter().map(|raw| raw.path).collect();
            raws.retain(|raw| ours.contains(raw.path));
        }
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
            let by_size = || 1 + blob(raw.sides[1].1).len() as u64 / BINARY_BYTES_PER_LINE;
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
        let trees = [self.tree(&base)?, self.tree(target)?, self.tree(commit)?];
        let mut links: Vec<_> = trees.iter().flat_map(|tree| tree.links.clone()).collect();
        links.sort();
        links.dedup();
        Ok(Diff { base, edits, links })
    }

    /// For a person to read.
    pub fn patch(&self, from: &str, to: &str) -> Result<String> {
        self.run(&["diff-tree", "-r", "--stat", "--patch", from, to]).map(|said| text(&said))
    }
}
