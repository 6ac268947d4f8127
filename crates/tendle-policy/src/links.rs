//! Where the symlinks of a repository lead, and under which other names they make a path appear.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::{Edit, Node, glob::folded};

/// Linux follows no more in one path.
const MAX_HOPS: usize = 40;
const MAX_PATH: usize = 4096;
const MAX_STEPS: usize = 256;
/// Links to a folder above themselves give names without end. The deepest built-in rule that
/// starts at the top has two folders.
const MAX_TURNS: usize = 2;
/// For a whole diff. Folders that link to each other can have exponentially many names.
const MAX_NAMES: usize = 100_000;

/// A path in the repository, or what the link does instead.
pub type End = Result<String, &'static str>;

pub struct Links {
    /// The links that the diff makes, or that it makes lead elsewhere.
    pub changed: BTreeSet<(String, End)>,
    /// By a folded path, the links that end there, and those that pass through it.
    ending: HashMap<String, BTreeSet<String>>,
    passing: HashMap<String, BTreeSet<String>>,
    names_left: usize,
}

impl Links {
    pub fn new(edits: &[Edit], links: &[(String, String)]) -> Self {
        let [before, after] = [false, true].map(|is_after| {
            let mut tree: BTreeMap<_, _> = links.iter().map(|(a, b)| (&**a, &**b)).collect();
            for edit in edits {
                match if is_after { &edit.new } else { &edit.old } {
                    Some(Node::Link(target)) => tree.insert(&edit.path, target),
                    _ => tree.remove(&*edit.path),
                };
            }
            tree
        });
        let (changed, ending, passing) = Default::default();
        let mut this = Self { changed, ending, passing, names_left: MAX_NAMES };
        // The repository may be checked out where case matters, and where it does not.
        for key in [str::to_owned, folded] {
            let old = this.follow_all(&before, key);
            for (path, end) in this.follow_all(&after, key) {
                if before.get(path) != after.get(path) || old.get(path) != Some(&end) {
                    this.changed.insert((path.into(), end));
                }
            }
        }
        this
    }

    fn follow_all<'a>(
        &mut self,
        tree: &BTreeMap<&'a str, &str>,
        key: fn(&str) -> String,
    ) -> HashMap<&'a str, End> {
        let targets: HashMap<_, _> = tree.iter().map(|(path, to)| (key(path), *to)).collect();
        let ends = tree.iter().map(|(path, target)| {
            let end = follow(path, target, |step| {
                self.passing.entry(folded(step)).or_default().insert(folded(path));
                targets.get(&key(step)).copied()
            });
            if let Ok(end) = &end {
                self.ending.entry(folded(end)).or_default().insert(folded(path));
            }
            (*path, end)
        });
        ends.collect()
    }

    /// The folded paths at which a change to `path` shows, before or after the diff, `path` itself
    /// first. `None` if they are too many to look at.
    pub fn names(&mut self, path: &str) -> Option<Vec<String>> {
        let path = folded(path);
        let passing = self.passing.get(&path).into_iter().flatten();
        let mut seen = BTreeSet::new();
        // With each name, the links that gave it and how many of those turn back.
        let mut found: Vec<(String, Vec<&String>, usize)> = vec![(path, Vec::new(), 0)];
        for link in passing {
            self.names_left = self.names_left.checked_sub(1)?;
            found.push((link.clone(), vec![link], 0));
        }
        let mut next = 0;
        while let Some((name, used, turns)) = found.get(next).cloned() {
            next += 1;
            let cuts = name.match_indices('/').map(|(at, _)| at);
            for cut in [0].into_iter().chain(cuts).chain([name.len()]) {
                let (folder, rest) = name.split_at(cut);
                for link in self.ending.get(folder).into_iter().flatten() {
                    self.names_left = self.names_left.checked_sub(1)?;
                    let is_turn = cut == 0 || link.starts_with(&format!("{folder}/"));
                    let turns = turns + usize::from(is_turn);
                    let other = format!("{link}{}{rest}", if cut == 0 { "/" } else { "" });
                    let may_follow = used.len() < MAX_HOPS && !used.contains(&link);
                    if may_follow && turns <= MAX_TURNS && seen.insert(other.clone()) {
                        found.push((other, [&used[..], &[link]].concat(), turns));
                    }
                }
            }
        }
        Some(found.into_iter().map(|(name, ..)| name).collect())
    }
}

/// Walks as the kernel does. `look` is told each path on the way, and says if it is a link.
fn follow<'a>(
    link: &'a str,
    target: &'a str,
    mut look: impl FnMut(&str) -> Option<&'a str>,
) -> End {
    const OUTSIDE: End = Err("leads outside the repository");
    let (mut here, mut ahead) = (Vec::from_iter(link.split('/')), Vec::new());
    let (mut jump, mut hops) = (Some(target), 0);
    for _ in 0..MAX_STEPS {
        if let Some(target) = jump.take() {
            hops += 1;
            if hops > MAX_HOPS {
                break;
            } else if target.starts_with('/') || target.get(1..3) == Some(":/") {
                return OUTSIDE;
            } else if target.is_empty()
                || target.len() > MAX_PATH
                || target.contains(['\0', '\\', '\u{fffd}'])
            {
                return Err("has a target that is not a plain path");
            }
            here.pop();
            ahead.extend(target.rsplit('/').filter(|part| !matches!(*part, "" | ".")));
        }
        match ahead.pop() {
            None => return Ok(here.join("/")),
            Some("..") if here.is_empty() => return OUTSIDE,
            Some("..") => drop(here.pop()),
            Some(part) if part.eq_ignore_ascii_case(".git") => return Err("leads into .git"),
            Some(part) => {
                here.push(part);
                jump = look(&here.join("/"));
            }
        }
    }
    Err("leads into a loop, or too far to follow")
}
