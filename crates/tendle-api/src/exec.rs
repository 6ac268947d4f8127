//! Running another command in a session.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{Result, exec::Size};

use crate::{Client, Duplex, session::Target};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// Only beside a running program.
    #[default]
    Live,
    /// In any state. Without a program, the command gets a sandbox of its own on the same files.
    Read,
    /// The same, unless the session is parked.
    Write,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Exec {
    pub command: Vec<String>,
    /// On top of the program's.
    pub environment: BTreeMap<String, String>,
    pub terminal: Option<Size>,
    pub access: Access,
}

impl Client {
    /// The stream carries the messages of [`tendle_core::exec`].
    pub async fn exec(self, session: &Target, exec: &Exec) -> Result<Duplex> {
        self.upgrade(format_args!("sessions/{session}/exec"), exec).await
    }
}
