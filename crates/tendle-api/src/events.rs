//! What has happened, in order.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{Id, Name, Result, event::EventKind};

use crate::{Client, Lines, Version};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    pub schema_version: Version<1>,
    /// Give this as `after` to go on from here.
    pub seq: u64,
    pub at: String,
    pub kind: EventKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<Id>,
    pub message: String,
    pub data: serde_json::Value,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Query {
    pub session: Option<Name>,
    pub after: u64,
    pub follow: bool,
}

impl Client {
    pub async fn events(&mut self, query: &Query) -> Result<Lines<Event>> {
        self.stream("events", query).await.map(Lines::from)
    }
}
