//! What there is to do.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Source, numbered};
use crate::text::hash;

/// After so many failed turns a job is set aside.
const MAX_FAILURES: u32 = 3;

tendle_core::words! {
    /// In the order in which they are taken up.
    #[derive(Default)]
    pub enum JobKind {
        #[default]
        Task = "task",
        Review = "review",
        Repair = "red_ci",
        Conflict = "conflict",
        Dream = "dream",
        Step = "epic_step",
        Issue = "issue",
        Alert = "vulnerability",
        Proposal = "proposal",
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Job {
    pub kind: JobKind,
    /// Names it together with its state, so that a new comment makes a new job.
    pub key: String,
    pub title: String,
    /// For the prompt, with other people's text marked.
    pub brief: String,
    /// With the title, what memory is asked.
    pub cue: String,
    pub task: Option<u64>,
    /// It mends what a merge broke.
    pub is_mend: bool,
    pub issue: Option<u64>,
    pub epic: Option<u64>,
    /// The change that it revises.
    pub change: Option<u64>,
    /// The comments that it answers.
    pub comments: Vec<String>,
    /// A commit to merge into that change.
    pub merges: Option<String>,
    /// What a dream is given.
    pub groups: Vec<Vec<Source>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Attempts {
    pub number: u64,
    pub failures: u32,
    pub is_done: bool,
    pub last_reason: String,
}

numbered!(Attempts, "attempts", |_it| false);

impl Attempts {
    pub fn id_of(job: &Job) -> u64 {
        hash(&[&job.key]).0
    }

    pub fn is_set_aside(&self) -> bool {
        !self.is_done && self.failures >= MAX_FAILURES
    }

    pub fn set_aside(&mut self) {
        self.failures = MAX_FAILURES;
    }
}

tendle_core::words! {
    pub enum Progress {
        Open = "open",
        Done = "done",
        Dropped = "dropped",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Task {
    pub number: u64,
    pub text: String,
    #[schemars(with = "String")]
    pub at: Timestamp,
    pub state: Progress,
    /// What CI said, if the task is to mend a merge.
    pub evidence: Option<String>,
}

numbered!(Task, "task", |it| it.state == Progress::Open);

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "EpicStep")]
pub struct Step {
    pub title: String,
    #[serde(default)]
    pub detail: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Epic {
    /// That of the turn that planned it.
    pub number: u64,
    pub title: String,
    /// Of the job that it was planned for.
    pub brief: String,
    pub issue: Option<u64>,
    pub is_proposal: bool,
    pub steps: Vec<Step>,
    /// How many are merged, or needed no change.
    pub done: usize,
    pub state: Progress,
}

numbered!(Epic, "epic", |it| it.state == Progress::Open);

impl Epic {
    pub fn advance(&mut self) {
        self.done += 1;
        if self.done >= self.steps.len() {
            self.state = Progress::Done;
        }
    }
}
