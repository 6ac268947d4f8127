//! Work on its way to the target, and words on their way to the forge.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tendle_core::Error;

use super::{Progress, numbered};

tendle_core::words! {
    #[derive(Default)]
    pub enum Stage {
        #[default]
        Unpublished = "unpublished",
        /// A pull request, or without a forge a local branch.
        Open = "open",
        /// We have merged it, and watch what comes of that.
        Verifying = "verifying",
        /// What came of it is red, and the target is not green again.
        Broken = "broken",
        Merged = "merged",
        Closed = "closed",
        Denied = "denied",
        Refused = "refused",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pull {
    pub number: u64,
    pub url: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Merged {
    pub commit: String,
    pub at: Timestamp,
}

/// How the check went on the merge of two commits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Clash {
    pub between: [String; 2],
    /// `None` if it passed.
    pub output: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Change {
    /// That of the turn that began it.
    pub number: u64,
    pub stage: Stage,
    pub title: String,
    pub body: String,
    pub branch: String,
    pub target: String,
    /// What the branch is to be.
    pub commit: String,
    /// The commits that have passed the check.
    pub checked: BTreeSet<String>,
    pub pushed: Option<String>,
    /// Of the last push, or of the pull request if that is later.
    pub published_at: Timestamp,
    /// The last commit that somebody else has put on the branch.
    pub theirs: Option<String>,
    pub pull: Option<Pull>,
    pub issue: Option<u64>,
    pub epic: Option<u64>,
    pub is_proposal: bool,
    /// It mends a merge that went wrong.
    pub is_mend: bool,
    /// Comments that have had their turn.
    pub handled: BTreeSet<String>,
    pub turns: u32,
    /// Turns for red CI since the last review.
    pub repairs: u32,
    pub has_had_ci: bool,
    pub clash: Option<Clash>,
    /// Why only a person may merge it, until a later comment has been dealt with.
    pub held: Option<String>,
    pub is_merging: bool,
    pub merged: Option<Merged>,
    /// The task to mend what its merge broke.
    pub mend: Option<u64>,
    /// How often in a row the forge has refused a step, and when that is tried again.
    pub rebuffs: u32,
    pub retry_at: Timestamp,
    /// What it waits for, or why it has ended.
    pub note: String,
    pub problem: Option<Error>,
}

numbered!(Change, "change", |it| it.stage <= Stage::Broken);

impl Change {
    pub fn is_pushed(&self) -> bool {
        self.pushed.as_ref() == Some(&self.commit)
    }

    pub fn is_resting(&self) -> bool {
        self.retry_at > Timestamp::now()
    }

    pub fn rest(&mut self) {
        (self.retry_at, self.rebuffs) = (crate::pace::backoff(self.rebuffs), self.rebuffs + 1);
    }

    pub fn label(&self) -> String {
        self.pull.as_ref().map_or(self.branch.clone(), |pull| format!("#{}", pull.number))
    }
}

/// A comment or a new issue.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Letter {
    /// A hash of what it says and where, so that asking again adds nothing.
    pub number: u64,
    /// The issue or pull request. Without one it is a new issue.
    pub to: Option<u64>,
    pub title: String,
    pub body: String,
    /// It speaks of this change as of this commit, and waits until that is pushed.
    pub after: Option<(u64, String)>,
    pub state: Progress,
}

numbered!(Letter, "letter", |it| it.state == Progress::Open);
