//! What the user has entrusted to each server.
//!
//! A server says which folder a session came from, and which variables its config asks for. It
//! could say anything, so it is believed only about what a command on this machine has named.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde::{Deserialize, Serialize};
use tendle_core::Result;

use crate::{kept, remote::Remote};

const FILE: &str = "grants.json";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    /// It was uploaded, so `apply` may change it.
    Folder(String),
    Variable(String),
    Secret(String),
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) => write!(f, "the folder {path}"),
            Self::Variable(name) => write!(f, "the variable {name}"),
            Self::Secret(name) => write!(f, "the secret {name}"),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Grants {
    servers: BTreeMap<String, BTreeSet<Grant>>,
}

impl Remote {
    pub fn grant(&self, grants: impl IntoIterator<Item = Grant>) -> Result<()> {
        let Some(server) = &self.server else { return Ok(()) };
        let new = self.withheld(grants)?;
        if new.is_empty() {
            return Ok(());
        }
        kept::change(&self.home, FILE, |all: &mut Grants| {
            all.servers.entry(server.address().to_string()).or_default().extend(new)
        })
    }

    /// Those of `wanted` that were never granted. The daemon of this machine is the user's own.
    pub fn withheld(&self, wanted: impl IntoIterator<Item = Grant>) -> Result<Vec<Grant>> {
        let Some(server) = &self.server else { return Ok(Vec::new()) };
        let mut all: Grants = kept::read(&self.home, FILE)?;
        let granted = all.servers.remove(&server.address().to_string()).unwrap_or_default();
        Ok(wanted.into_iter().filter(|grant| !granted.contains(grant)).collect())
    }
}
