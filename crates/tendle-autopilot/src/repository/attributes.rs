//! What `.gitattributes` would have git do to a file. None of it is done here, so a file that
//! needs it is refused. See gitattributes(5).

use std::{collections::HashMap, process::Command};

use tendle_core::{Context, Result};
use tendle_policy::Violation;
use tendle_workspace::git;

use super::{Repository, text, with_input};

const RULE: &str = "gitattributes";
const DOING: &str = "read .gitattributes";
const UNSET: &str = "unset";

/// By name, those that are specified for one path.
type Attributes = HashMap<String, String>;

/// A file that is added or changed, and its objects.
pub(super) struct Written<'a> {
    pub path: &'a str,
    pub old: Option<&'a str>,
    pub new: &'a str,
}

fn value<'a>(attributes: &'a Attributes, name: &str) -> Option<&'a str> {
    attributes.get(name).map(String::as_str).filter(|it| *it != UNSET)
}

fn has_crlf(bytes: &[u8]) -> bool {
    bytes.windows(2).any(|pair| pair == b"\r\n")
}

fn converts_line_ends(attributes: &Attributes, content: &[u8]) -> bool {
    match attributes.get("text").map(String::as_str) {
        Some(UNSET) => false,
        Some("auto") => !content.contains(&0),
        Some(_) => true,
        None => value(attributes, "eol").is_some(),
    }
}

/// Why git would not store `new` as it is.
fn conversion(attributes: &Attributes, old: &[u8], new: &[u8]) -> Option<&'static str> {
    if value(attributes, "working-tree-encoding").is_some() && str::from_utf8(new).is_err() {
        return Some("has to be written in UTF-8, as git stores it");
    }
    // One that was committed with them before is not this change's fault.
    (converts_line_ends(attributes, new) && has_crlf(new) && !has_crlf(old))
        .then_some("has to be written with LF line ends, as git stores it")
}

impl Repository {
    /// The last of `trees` is the result. A filter counts in any, so that dropping it is no way round.
    pub(super) fn unconverted(
        &self,
        files: &[Written],
        trees: [&str; 3],
    ) -> Result<Vec<Violation>> {
        let [first, second, result] = trees.map(|tree| self.attributes(tree, files));
        let (all, mut found) = ([first?, second?, result?], Vec::new());
        let objects = files.iter().filter(|it| all[2].contains_key(it.path));
        let objects: Vec<_> =
            objects.flat_map(|it| it.old.into_iter().chain([it.new])).map(String::from).collect();
        let blobs: HashMap<_, _> =
            objects.iter().map(String::as_str).zip(self.blobs(&objects)?).collect();
        for Written { path, old, new } in files {
            let filter = all.iter().find_map(|it| value(it.get(*path)?, "filter")).map(|name| {
                format!("may not be written, as git passes it through the filter '{name:.40}'")
            });
            let reason = filter.or_else(|| {
                let attributes = all[2].get(*path)?;
                let old = old.map_or(&[][..], |it| &blobs[it]);
                conversion(attributes, old, &blobs[new]).map(Into::into)
            });
            let path = Some(path.to_string());
            found.extend(reason.map(|reason| Violation { rule: RULE.into(), path, reason }));
        }
        Ok(found)
    }

    /// By path. They are asked in a repository apart, since ours overrules them all.
    fn attributes(&self, tree: &str, files: &[Written]) -> Result<HashMap<String, Attributes>> {
        let mut found = HashMap::<_, Attributes>::new();
        if files.is_empty() || self.tree(tree)?.attribute_files().is_empty() {
            return Ok(found);
        }
        let apart = tempfile::tempdir().doing(DOING)?;
        let git = |arguments: &[&str]| -> Command {
            let mut git = self.git(&["-c", "core.attributesFile=/dev/null"]);
            git.args(arguments).env("GIT_DIR", apart.path()).env("GIT_ATTR_NOSYSTEM", "1");
            git.env("GIT_OBJECT_DIRECTORY", self.top.join(".git/objects"));
            git
        };
        let format = text(&self.run(&["rev-parse", "--show-object-format"])?);
        let format = format!("--object-format={format}");
        git::run(&mut git(&["init", "--quiet", "--bare", "--template=", &format]), DOING)?;
        git::run(&mut git(&["read-tree", tree]), DOING)?;
        let paths: String = files.iter().flat_map(|it| [it.path, "\0"]).collect();
        let mut ask = git(&["check-attr", "--cached", "--stdin", "-z", "--all"]);
        let said = with_input(&mut ask, paths.as_bytes(), DOING)?;
        let said = String::from_utf8_lossy(&said);
        for [path, name, value] in said.split('\0').collect::<Vec<_>>().as_chunks().0 {
            found.entry(path.to_string()).or_default().insert(name.to_string(), value.to_string());
        }
        Ok(found)
    }

    /// A sentence on what a sandbox on `commit` lacks, where a person's checkout has it.
    pub fn lack(&self, commit: &str) -> Result<Option<String>> {
        let tree = self.tree(commit)?;
        let rules = self.blobs(&tree.attribute_files())?;
        let has_filter = rules.iter().any(|rules| {
            text(rules)
                .lines()
                .any(|it| !it.trim_start().starts_with('#') && it.contains("filter="))
        });
        let parts = [
            (tree.has_submodules(), "submodules are empty folders"),
            (has_filter, "filtered files are as git stores them, so those in LFS are pointers"),
        ];
        let parts: Vec<_> = parts.iter().filter(|(holds, _)| *holds).map(|(_, it)| *it).collect();
        Ok((!parts.is_empty()).then(|| format!("In the sandbox, {}.", parts.join(", and "))))
    }
}
