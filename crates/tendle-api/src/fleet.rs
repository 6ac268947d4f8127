//! The event stream of a front end: every session at a glance, and then what changes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{
    Id, Name, Result,
    agent::Activity,
    lifecycle::{Isolation, StateName},
};

use crate::{
    Client, Lines, Version, approval::Approval, budget::Budget, events::Event, status::Concern,
    usage,
};

tendle_core::words! {
    /// Why a session needs a person, the most pressing first.
    pub enum Cause {
        Approval = "approval",
        Held = "held",
        Budget = "budget",
        Failed = "failed",
        /// It is paused, or has instructions and does not run.
        Waiting = "waiting",
        Warning = "warning",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Need {
    pub cause: Cause,
    pub message: String,
    pub hint: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FleetSession")]
pub struct Session {
    pub id: Id,
    pub name: Name,
    pub kind: String,
    pub state: StateName,
    /// Of an agent, and of nothing else.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activity: Option<Activity>,
    pub isolation: Isolation,
    /// Its program writes to a terminal, which `attach` shows.
    pub terminal: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forked_from: Option<Name>,
    /// Sessions are listed by this, lowest first, and then by name.
    pub rank: u8,
    /// The most pressing first.
    pub needs: Vec<Need>,
    pub approvals: Vec<Approval>,
    /// One line: the instruction at work, the last answer, or the command.
    pub summary: String,
    /// How many instructions have not ended.
    pub unfinished: u64,
    pub spend: usage::Row,
    /// The limit that holds it back, or else the one of its own and its ancestors' that is most spent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<Budget>,
}

/// What is not of one session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FleetWhole")]
pub struct Whole {
    /// Of the UTC day, removed sessions included.
    pub today: usage::Row,
    pub total: usage::Row,
    pub pools: Vec<Budget>,
    pub attention: Vec<Concern>,
}

/// The first of a stream has every session and no event. A later one has the sessions that changed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FleetUpdate")]
pub struct Update {
    pub schema_version: Version<1>,
    pub sessions: Vec<Session>,
    pub removed: Vec<Id>,
    pub whole: Whole,
    pub events: Vec<Event>,
}

impl Client {
    /// Never ends by itself, and is silent while nothing changes.
    pub async fn fleet(&mut self) -> Result<Lines<Update>> {
        self.stream("fleet", ()).await.map(Lines::from)
    }
}
