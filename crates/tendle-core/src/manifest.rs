//! An adapter: how to start an agent, what it can do, and how its config reaches it.

mod parse;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Code, Error, Result};

/// Manifests whose `contract_version` has this major version are accepted.
pub const CONTRACT_MAJOR: u64 = 1;
pub const MAX_MANIFEST_BYTES: usize = 256 << 10;

const KINDS: [(&str, &str); 2] = [
    ("hermes", include_str!("../kinds/hermes.toml")),
    ("mock", include_str!("../kinds/mock.toml")),
];

crate::words! {
    #[derive(Default)]
    pub enum Support {
        #[default]
        Unsupported = "unsupported",
        BestEffort = "best-effort",
        Guaranteed = "guaranteed",
    }
}

crate::words! {
    pub enum Metering {
        SelfReported = "self-reported",
        Observed = "engine-observed",
    }
}

crate::words! {
    /// A command that runs beside the program.
    pub enum Hook {
        Stop = "stop",
        Pause = "pause",
        Resume = "resume",
        Health = "health",
    }
}

crate::words! {
    pub enum MemoryKind {
        Filesystem = "filesystem",
        Native = "native",
        /// tendle's own long-term memory, as tools.
        Recall = "recall",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Invocation {
    /// The program, then its arguments.
    pub command: Vec<String>,
    pub environment: BTreeMap<String, String>,
}

/// How a config key reaches the program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    Variable(String),
    Flag(String),
    /// A dotted key in a TOML file under the session's home.
    File {
        path: String,
        key: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub kind: String,
    /// Only a built-in kind can lack this.
    pub start: Option<Invocation>,
    pub hooks: BTreeMap<Hook, Invocation>,
    /// On this operating system.
    pub pause: Support,
    pub interaction: Support,
    pub metering: Metering,
    pub deliveries: BTreeMap<String, Delivery>,
}

impl Manifest {
    /// `file` is only for messages.
    pub fn parse(text: &str, file: &str) -> Result<Self> {
        parse::manifest(text, file, true)
    }

    pub fn built_in(kind: &str) -> Result<Self> {
        let (_, text) = KINDS.iter().find(|(name, _)| *name == kind).ok_or_else(|| {
            let hint =
                format!("use {}, or give --manifest", KINDS.map(|(name, _)| name).join(" or "));
            Error::new(Code::UnknownKind, format!("there is no built-in kind '{kind:.100}'"), hint)
        })?;
        parse::manifest(text, kind, false)
    }
}

/// A TOML document in which each dotted key has its text. `None` if one key is inside another.
pub fn config_file<'a>(entries: impl IntoIterator<Item = (&'a str, &'a str)>) -> Option<String> {
    let mut root = toml::Table::new();
    for (key, value) in entries {
        let (mut table, mut parts) = (&mut root, key.split('.'));
        let last = parts.next_back()?;
        for part in parts {
            table =
                table.entry(part).or_insert_with(|| toml::Table::new().into()).as_table_mut()?;
        }
        if table.insert(last.into(), value.into()).is_some() {
            return None;
        }
    }
    toml::to_string(&root).ok()
}

/// The number of the line that holds the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}

#[cfg(test)]
mod tests;
