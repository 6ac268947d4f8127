//! What a forge tells us, in the same words for every kind.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author {
    pub login: String,
    pub is_bot: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Issue {
    pub number: u64,
    pub url: String,
    pub title: String,
    pub body: String,
    pub author: Author,
    pub labels: Vec<String>,
    pub comments: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comment {
    /// Stable, and unique across conversation, reviews and inline comments.
    pub id: String,
    pub author: Author,
    pub body: String,
    /// `path:line`, for an inline comment.
    pub place: Option<String>,
    /// It has our marker and the token's user. That is usually a person, who also comments.
    pub is_ours: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Feedback {
    pub comments: Vec<Comment>,
    /// By each reviewer's latest review that decided something and was not dismissed.
    pub changes_requested_by: Vec<Author>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pull {
    pub number: u64,
    pub url: String,
    pub state: PullState,
    /// A commit.
    pub head: String,
    /// A branch.
    pub target: String,
    pub is_draft: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PullState {
    Open,
    Closed,
    Merged { commit: String },
}

/// In rising order: several signals together are their greatest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Signal {
    #[default]
    Absent,
    Green,
    Pending,
    Red,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checks {
    pub signal: Signal,
    /// For each, its name, what it reported and its URL, in at most 4 KB.
    /// With `Pending`, it is empty unless it says why that will not end.
    pub failures: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alert {
    pub number: u64,
    pub title: String,
    /// The package, its manifest, the vulnerable range and the fixed version.
    pub detail: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Merge {
    Merged {
        commit: String,
    },
    /// The head moved, there is a conflict, a rule forbids it, or the forge is not ready yet.
    Refused(String),
}
