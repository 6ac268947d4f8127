//! Long-term memory: entries and their edges.

use std::collections::BTreeMap;

use bytes::Bytes;
use http::Method;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{
    Result,
    memory::{Presence, Relation, Review, Scope, Source, Tier},
};

use super::Meaning;
use crate::{Client, Lines, Version, client::document};

pub const MAX_IMPORT_BYTES: usize = 256 << 20;

/// A request, and the scope that it is for.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct In<T> {
    pub scope: Scope,
    #[serde(flatten)]
    pub request: T,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Whole {
    pub scope: Scope,
}

/// Also a line of an import.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Write {
    pub text: String,
    pub id: Option<String>,
    pub tier: Option<Tier>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub at: Option<String>,
    pub thread: Option<String>,
    #[serde(default)]
    pub sources: Vec<Source>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    pub id: String,
    pub text: String,
    pub tier: Tier,
    #[serde(rename = "type")]
    pub kind: String,
    pub at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<String>,
    pub sources: Vec<Source>,
    pub state: Presence,
    pub weight: f32,
    /// Those of its files that are not as they were. Only whoever has the files fills this in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed_files: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Revision {
    pub at: String,
    pub by: String,
    pub change: String,
    /// What a revision replaced, or the other wording of a merge.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Edge {
    pub id: String,
    pub from: String,
    pub relation: Relation,
    pub to: String,
    pub state: Review,
    pub by: String,
}

/// An entry with all that is known of it: the answer to `inspect`, and a line of an export.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Record {
    pub schema_version: Version<1>,
    #[serde(flatten)]
    pub entry: Entry,
    pub touched: String,
    pub reinforcements: u8,
    pub history: Vec<Revision>,
    pub edges: Vec<Edge>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Written {
    pub schema_version: Version<1>,
    #[serde(flatten)]
    pub entry: Entry,
    /// It was there already, in these words or nearly.
    pub merged: bool,
    /// Something in it looked like a credential.
    pub masked: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Recall {
    pub cue: String,
    /// 10 unless it is given.
    pub k: Option<usize>,
    pub tier: Option<Tier>,
    pub all_scopes: bool,
    pub archived: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Hit {
    #[serde(flatten)]
    pub entry: Entry,
    pub scope: Scope,
    pub score: f32,
    /// They add up to the score.
    pub parts: BTreeMap<String, f32>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Recalled {
    pub schema_version: Version<1>,
    pub scope: Scope,
    /// Best first.
    pub hits: Vec<Hit>,
    /// Why there are none, or where a better one is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<String>,
    pub meaning: Meaning,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Which {
    pub id: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Change {
    Reinforce {
        id: String,
    },
    /// Without sources it keeps those that it has.
    Revise {
        id: String,
        text: String,
        sources: Option<Vec<Source>>,
    },
    Promote {
        id: String,
    },
    Demote {
        id: String,
    },
    Forget {
        id: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Link {
    Propose { from: String, relation: Relation, to: String },
    Accept { id: String },
    Reject { id: String },
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Graph {
    pub schema_version: Version<1>,
    pub entries: Vec<Entry>,
    pub edges: Vec<Edge>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Prune {
    /// Those of them that are still archived or superseded are deleted. Without it, nothing is.
    pub ids: Option<Vec<String>>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Pruned {
    pub schema_version: Version<1>,
    pub deleted: bool,
    pub entries: Vec<Entry>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Imported {
    pub schema_version: Version<1>,
    pub added: u64,
    pub revised: u64,
    pub unchanged: u64,
    pub masked: u64,
    pub meaning: Meaning,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Stats {
    pub schema_version: Version<1>,
    pub scope: Scope,
    pub entries: u64,
    /// Those that are active.
    pub stm: u64,
    pub ltm: u64,
    pub archived: u64,
    pub superseded: u64,
    pub edges: BTreeMap<Review, u64>,
    /// How many entries each scope has.
    pub scopes: BTreeMap<Scope, u64>,
    pub meaning: Meaning,
}

impl Client {
    pub async fn remember(&mut self, write: &In<Write>) -> Result<Written> {
        self.post("memory/entries", write).await
    }

    pub async fn export(&mut self, whole: &Whole) -> Result<Lines<Record>> {
        self.stream("memory/entries", whole).await.map(Lines::from)
    }

    /// Returns once the entries are stored. [`Client::embedded`] waits for their vectors.
    pub async fn import(&mut self, whole: &Whole, lines: Bytes) -> Result<Imported> {
        document(self.send(Method::POST, "memory/import", whole, lines).await?).await
    }

    pub async fn recall(&mut self, recall: &In<Recall>) -> Result<Recalled> {
        self.post("memory/recall", recall).await
    }

    pub async fn inspect(&mut self, which: &In<Which>) -> Result<Record> {
        self.get("memory/entry", which).await
    }

    pub async fn change_entry(&mut self, change: &In<Change>) -> Result<Record> {
        self.post("memory/entry", change).await
    }

    pub async fn graph(&mut self, which: &In<Which>) -> Result<Graph> {
        self.get("memory/edges", which).await
    }

    /// Returns that edge and its two entries.
    pub async fn link(&mut self, link: &In<Link>) -> Result<Graph> {
        self.post("memory/edges", link).await
    }

    pub async fn prune(&mut self, prune: &In<Prune>) -> Result<Pruned> {
        self.post("memory/prune", prune).await
    }

    pub async fn memory_stats(&mut self, whole: &Whole) -> Result<Stats> {
        self.get("memory/stats", whole).await
    }
}
