//! A change to a repository, and what can be wrong with it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One path of a diff without rename detection: a rename is a deletion and an addition.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub path: String,
    pub old: Option<Node>,
    pub new: Option<Node>,
    pub lines: u64,
    /// [`crate::is_kubernetes`] holds for either version.
    pub is_kubernetes: bool,
}

impl Edit {
    pub(crate) fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.old.iter().chain(&self.new)
    }

    pub(crate) fn is_link(&self) -> bool {
        self.nodes().any(|node| matches!(node, Node::Link(_)))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    File,
    Link(String),
    Submodule,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Violation {
    /// A key of the policy, or `policy_file`, `git_directory`, `symlink`, `submodule` or
    /// `secret_file`.
    pub rule: String,
    pub path: Option<String>,
    pub reason: String,
}

impl Violation {
    pub(crate) fn at(path: &str, rule: &str, reason: impl Into<String>) -> Self {
        Self { rule: rule.into(), path: Some(path.into()), reason: reason.into() }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = &self.path {
            write!(f, "{}: ", path.escape_debug())?;
        }
        write!(f, "{} ({})", self.reason.replace(char::is_control, " "), self.rule)
    }
}
