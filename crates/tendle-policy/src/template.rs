//! The file that a new user starts from.

use std::collections::BTreeSet;

use toml_edit::Value;

use crate::{Action, Detected, ForgeKind, parse::keys::KEYS};

const HEADER: &str = "\
# What tendle's autopilot may do in this repository. It can never change this file.
# Your checkout's copy and the target branch's are both read, and the stricter wins.
";

#[derive(Clone, Debug, PartialEq)]
pub struct Answers {
    pub detected: Detected,
    pub target: String,
    pub agent: String,
    pub agent_command: Vec<String>,
    pub gates: BTreeSet<Action>,
    pub label: String,
    pub forge: ForgeKind,
    pub forge_url: Option<String>,
    pub hosts: Vec<String>,
}

impl Answers {
    fn value_of(&self, key: &str) -> Option<Value> {
        Some(match key {
            "branches.target" => (&self.target).into(),
            "gates.actions" => self.gates.iter().map(|action| action.as_str()).collect(),
            "agent.kind" => (&self.agent).into(),
            "agent.command" if !self.agent_command.is_empty() => {
                self.agent_command.iter().collect()
            }
            "check.setup" => self.detected.setup.as_ref()?.into(),
            "check.command" => self.detected.command.as_ref()?.into(),
            "network.allow" => self.hosts.iter().collect(),
            "forge.kind" => self.forge.as_str().into(),
            "forge.url" => self.forge_url.as_ref()?.into(),
            "forge.label" => (&self.label).into(),
            _ => return None,
        })
    }
}

/// A commented file with every key. An answer that its key refuses is written all the same, so
/// that parsing the result names it.
pub fn template(answers: &Answers) -> String {
    let (mut text, mut table) = (HEADER.to_owned(), "");
    for key in KEYS {
        if key.table() != table {
            table = key.table();
            text += &format!("\n[{table}]\n");
        }
        let line = match (answers.value_of(key.name), key.shown.strip_prefix('#')) {
            (Some(value), _) => format!("{} = {value}", key.leaf()),
            (None, Some(example)) => format!("# {} = {example}", key.leaf()),
            (None, None) => format!("{} = {}", key.leaf(), key.shown),
        };
        text += &format!("# {}\n{line}\n", key.about);
    }
    text
}
