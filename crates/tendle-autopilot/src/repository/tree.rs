//! Reading the files of a commit.

use std::{process::Command, rc::Rc};

use tendle_core::{Id, Result};
use tendle_policy::is_dependency_file;

use super::{Repository, with_input};
use crate::text::hash;

const KEPT_TREES: usize = 4;

pub struct Tree {
    commit: String,
    /// As `git ls-tree -rz` prints it.
    listing: String,
    /// Each with where it leads.
    pub links: Vec<(String, String)>,
}

impl Tree {
    /// The mode, object and path of each.
    fn entries(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        self.listing.split('\0').filter_map(|entry| {
            let (head, path) = entry.split_once('\t')?;
            Some((head.get(..6)?, head.rsplit_once(' ')?.1, path))
        })
    }

    pub fn paths(&self) -> Vec<&str> {
        self.entries().map(|(.., path)| path).collect()
    }

    pub(super) fn has_submodules(&self) -> bool {
        self.entries().any(|(mode, ..)| mode == "160000")
    }

    /// Their objects.
    pub(super) fn attribute_files(&self) -> Vec<String> {
        let is_one = |path: &str| path.rsplit('/').next() == Some(".gitattributes");
        self.entries().filter(|(.., path)| is_one(path)).map(|(_, it, _)| it.into()).collect()
    }

    /// Changes with any manifest or lock file, and with `setup`.
    pub fn dependencies(&self, setup: &str) -> Id {
        let files = self.entries().filter(|(.., path)| is_dependency_file(path));
        hash(&files.flat_map(|(_, object, path)| [object, path]).chain([setup]).collect::<Vec<_>>())
    }
}

/// The content of each that is a file.
fn contents(git: &mut Command, names: &[String]) -> Result<Vec<Option<Vec<u8>>>> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    git.args(["cat-file", "--batch=%(objecttype) %(objectsize)", "--follow-symlinks"]);
    let said = with_input(git, (names.join("\n") + "\n").as_bytes(), "read files")?;
    let mut rest = &said[..];
    let mut next = || {
        let (head, after) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')? + 1);
        rest = after;
        let (kind, size) = str::from_utf8(head).ok()?.trim_end().rsplit_once(' ')?;
        let (content, after) = rest.split_at_checked(size.parse().ok()?)?;
        rest = after.get(1..)?;
        (kind == "blob").then(|| content.to_vec())
    };
    Ok(names.iter().map(|_| next()).collect())
}

/// Follows links that stay in the tree.
pub fn read_file(git: &mut Command, commit: &str, path: &str) -> Result<Option<Vec<u8>>> {
    Ok(contents(git, &[format!("{commit}:{path}")])?.pop().flatten())
}

impl Repository {
    pub fn read(&self, commit: &str, path: &str) -> Result<Option<Vec<u8>>> {
        read_file(&mut self.git(&[]), commit, path)
    }

    pub(super) fn blobs(&self, objects: &[String]) -> Result<Vec<Vec<u8>>> {
        Ok(contents(&mut self.git(&[]), objects)?
            .into_iter()
            .map(Option::unwrap_or_default)
            .collect())
    }

    pub fn tree(&self, commit: &str) -> Result<Rc<Tree>> {
        if let Some(known) = self.trees.borrow().iter().find(|tree| tree.commit == commit) {
            return Ok(known.clone());
        }
        let listing = String::from_utf8_lossy(&self.run(&["ls-tree", "-rz", commit])?).into();
        let mut tree = Tree { commit: commit.into(), listing, links: Vec::new() };
        let links = tree.entries().filter(|(mode, ..)| *mode == "120000");
        let (objects, paths): (Vec<_>, Vec<_>) =
            links.map(|(_, object, path)| (object.to_owned(), path.to_owned())).unzip();
        let targets =
            self.blobs(&objects)?.into_iter().map(|it| String::from_utf8_lossy(&it).into());
        tree.links = paths.into_iter().zip(targets).collect();
        let (tree, mut trees) = (Rc::new(tree), self.trees.borrow_mut());
        trees.truncate(KEPT_TREES - 1);
        trees.insert(0, tree.clone());
        Ok(tree)
    }
}
