//! Where an agent keeps what it remembers.

mod entries;
mod model;
mod tools;

pub use entries::*;
pub use model::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{Name, Result, manifest::MemoryKind, memory::Scope};
pub use tools::*;

use crate::{Client, Version, session::Target};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Attach {
    pub kind: MemoryKind,
    /// For `recall`: the only one that the session can reach.
    #[serde(default)]
    pub scope: Option<Scope>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Attached {
    pub schema_version: Version<1>,
    pub instance: Name,
    pub kind: MemoryKind,
    pub guarantee: String,
    pub dir: String,
    /// The adapter passes `memory.dir` on to its program.
    pub declared: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Detached {
    pub schema_version: Version<1>,
    pub instance: Name,
}

impl Client {
    pub async fn attach_memory(&mut self, session: &Target, attach: &Attach) -> Result<Attached> {
        self.post(format_args!("sessions/{session}/memory"), attach).await
    }

    pub async fn detach_memory(&mut self, session: &Target) -> Result<Detached> {
        self.delete(format_args!("sessions/{session}/memory"), ()).await
    }
}
