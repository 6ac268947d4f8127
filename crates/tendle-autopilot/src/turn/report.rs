//! What the agent has decided, which it writes to a file.

use std::io;

use serde::{Deserialize, de::DeserializeOwned};
use tendle_api::{
    exec::{Access, Exec},
    session::Target,
};
use tendle_client::exec::pipe;
use tendle_core::{Result, memory::Relation};

use crate::{pilot::Pilot, records::Step};

pub const PATH: &str = "/tmp/tendle-report.json";
pub const MAX_STEPS: usize = 20;
const MAX_BYTES: usize = 128 << 10;
/// A pipe or a device in its place would never end.
const READ: &str = r#"[ ! -f "$0" ] || head -c "$1" "$0""#;

tendle_core::words! {
    #[derive(Default)]
    pub enum Action {
        #[default]
        Change = "change",
        Answer = "answer",
        Plan = "plan",
        Decline = "decline",
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Finding {
    pub title: String,
    #[serde(default)]
    pub body: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Report {
    pub action: Action,
    pub title: String,
    pub summary: String,
    pub reply: String,
    pub steps: Vec<Step>,
    pub issues: Vec<Finding>,
    pub lessons: Vec<String>,
    pub helpful: Vec<String>,
    pub promote: Vec<String>,
    pub demote: Vec<String>,
    pub prune: Vec<String>,
    pub accept: Vec<String>,
    pub reject: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lesson {
    pub text: String,
    pub sources: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Edge {
    pub from: String,
    pub relation: Relation,
    pub to: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DreamReport {
    pub lessons: Vec<Lesson>,
    pub edges: Vec<Edge>,
    pub prune: Vec<String>,
}

/// Models write null for a key that they do not need.
fn parse<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    let mut keys: serde_json::Map<_, _> = serde_json::from_slice(bytes)?;
    keys.retain(|_, value| !value.is_null());
    serde_json::from_value(keys.into())
}

impl Pilot<'_> {
    /// `None` if there is none. The inner error is the agent's.
    pub(super) fn report<T: DeserializeOwned>(
        &self,
        session: &Target,
    ) -> Result<Result<Option<T>, String>> {
        let command = ["/bin/sh", "-c", READ, PATH, &(MAX_BYTES + 1).to_string()].map(String::from);
        let (exec, mut bytes) =
            (Exec { command: command.into(), access: Access::Read, ..Exec::default() }, Vec::new());
        let (_, complaint) = self.daemon.block_on(pipe(
            &self.daemon.remote,
            session,
            &exec,
            io::empty(),
            &mut bytes,
        ))?;
        Ok(match bytes.len() {
            0 if complaint.is_empty() => Ok(None),
            0 => Err(complaint),
            1..=MAX_BYTES => parse(&bytes).map(Some).map_err(|error| error.to_string()),
            _ => Err(format!("it has more than {} KiB", MAX_BYTES >> 10)),
        })
    }
}
