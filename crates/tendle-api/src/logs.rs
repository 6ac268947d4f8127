//! A session's output as lines of text.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{Moment, Name, Result};

use crate::{Client, Lines, Version, session::Target};

tendle_core::words! {
    pub enum Source {
        Out = "agent-out",
        Err = "agent-err",
        Engine = "engine",
        /// An agent's instructions, tool calls and outcomes.
        Transcript = "transcript",
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "LogLine")]
pub struct Line {
    pub schema_version: Version<1>,
    pub instance: Name,
    pub stream: Source,
    pub at: String,
    pub text: String,
    /// It is from an agent's transcript, where its words stand beside what tendle records.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub of_agent: bool,
    /// Give this as `after` to go on from here.
    pub position: u64,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Query {
    pub tail: Option<u64>,
    pub since: Option<Moment>,
    pub after: Option<u64>,
    /// Goes on until the session has ended.
    pub follow: bool,
}

impl Client {
    pub async fn logs(&mut self, session: &Target, query: Query) -> Result<Lines<Line>> {
        self.stream(format_args!("sessions/{session}/logs"), query).await.map(Lines::from)
    }
}
