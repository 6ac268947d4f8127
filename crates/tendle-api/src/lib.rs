//! The requests and documents of tendle's HTTP API, and a client for it.
//!
//! A command's `--json` output is the API's document. Dollars in documents are whole millionths.

pub mod account;
pub mod adapter;
pub mod agent;
pub mod approval;
pub mod audit;
pub mod autopilot;
mod backup;
pub mod budget;
pub mod changes;
pub mod chart;
pub mod checkpoint;
mod client;
pub mod config;
pub mod console;
pub mod credit;
pub mod daemon;
pub mod events;
pub mod exec;
pub mod fleet;
pub mod invitation;
pub mod key;
pub mod logs;
pub mod memory;
pub mod notify;
pub mod protocol;
pub mod run;
pub mod serve;
pub mod session;
pub mod status;
pub mod token;
pub mod toolbox;
pub mod transcript;
pub mod usage;

pub use client::{Chunks, Client, Duplex, Identity, Lines, Origin, UPGRADE_PROTOCOL};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::IgnoredAny};
use tendle_core::Id;

/// A client chooses the id of what it makes, so that it can send the request again.
pub fn random_id() -> Id {
    Id(getrandom::u64().expect("the system has a source of randomness"))
}

/// The `schema_version` of a document.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Version<const N: u32>;

impl<const N: u32> Serialize for Version<N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u32(N)
    }
}

impl<const N: u32> JsonSchema for Version<N> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        format!("Version{N}").into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "integer", "const": N})
    }
}

impl<'de, const N: u32> Deserialize<'de> for Version<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        IgnoredAny::deserialize(deserializer).map(|_| Self)
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    pub schema_version: Version<1>,
    pub error: tendle_core::Error,
}

impl From<tendle_core::Error> for Failure {
    fn from(error: tendle_core::Error) -> Self {
        Self { schema_version: Version, error }
    }
}
