//! A session's config: text by key, checked whenever it changes.

mod settings;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, Serializer};
use settings::KEYS;
pub use settings::{Approvals, Checkpoints, Health, Network, Process, Settings};

use crate::{Code, Error, Name, Result};

pub const BASE_URL_KEY: &str = "metering.base_url";
pub const MEMORY_KEY: &str = "memory.dir";
pub const ALLOW_KEY: &str = "network.allow";
pub const PUBLISH_KEY: &str = "network.publish";
pub const MODE_KEY: &str = "approval.mode";
pub const RULE_PREFIX: &str = "approval.rule.";
pub const LABEL_PREFIX: &str = "label.";
/// On the loop of an autopilot, and on its turns.
pub const AUTOPILOT_KEY: &str = "label.autopilot";
pub const MASKED_SECRET: &str = "secret:****";
const AGENT_PREFIX: &str = "agent.";
const MAX_VALUE_BYTES: usize = 64 * 1024;

/// Checked values by key. Stored as the text that was given.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "BTreeMap<String, String>")]
pub struct Config {
    values: BTreeMap<String, String>,
    settings: Settings,
}

impl Config {
    pub fn keys() -> impl Iterator<Item = &'static str> {
        KEYS.iter().map(|(key, _)| *key)
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn values(&self) -> &BTreeMap<String, String> {
        &self.values
    }

    /// A copy in which `key` has `value`, or is unset.
    pub fn with(&self, key: &str, value: Option<&str>) -> Result<Self> {
        check_key(key)?;
        let mut values = self.values.clone();
        match value {
            Some(value) => values.insert(key.into(), value.into()),
            None => values.remove(key),
        };
        values.try_into()
    }

    pub fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.iter().filter_map(|(key, value)| Some((label_of(key)?, value.as_str())))
    }

    /// `label` is `NAME` or `NAME=VALUE`.
    pub fn has_label(&self, label: &str) -> bool {
        let (wanted, wanted_value) =
            label.split_once('=').map_or((label, None), |(name, value)| (name, Some(value)));
        self.labels().any(|(name, value)| {
            name == wanted && wanted_value.is_none_or(|wanted| wanted == value)
        })
    }

    /// The names of the secrets that values refer to.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.values.values().filter_map(|value| secret_of(value))
    }
}

/// Whether a running program is sure not to notice a change of `key`.
pub fn waits_for_start(key: &str) -> bool {
    let is_listed = ["health.command", "env.pass", "metering.upstream_base_url"].contains(&key);
    is_listed || key.starts_with("process.") || variable_of(key).is_some()
}

/// The name in a value that is wholly `secret:NAME`.
pub fn secret_of(value: &str) -> Option<&str> {
    value.strip_prefix("secret:").filter(|name| !name.is_empty())
}

fn label_of(key: &str) -> Option<&str> {
    key.strip_prefix(LABEL_PREFIX).filter(|name| name.parse::<Name>().is_ok())
}

fn rule_of(key: &str) -> Option<&str> {
    key.strip_prefix(RULE_PREFIX).filter(|name| name.parse::<Name>().is_ok())
}

/// The environment variable that a pass-through key sets.
pub fn variable_of(key: &str) -> Option<&str> {
    key.strip_prefix(AGENT_PREFIX).filter(|name| !name.is_empty() && !name.contains(['=', '\0']))
}

pub fn check_key(key: &str) -> Result<()> {
    if variable_of(key).or(label_of(key)).or(rule_of(key)).is_some()
        || Config::keys().any(|known| known == key)
    {
        return Ok(());
    }
    let key = format!("{key:.100}");
    let nearest = Config::keys().min_by_key(|known| strsim::damerau_levenshtein(known, &key));
    let hint = format!(
        "the nearest key is '{}'; `agent.NAME` sets the program's variable NAME",
        nearest.unwrap_or_default()
    );
    Err(Error::new(Code::UnknownConfigKey, format!("'{key}' is not a config key"), hint))
}

fn apply(settings: &mut Settings, key: &str, value: &str) -> Result<(), String> {
    if value.len() > MAX_VALUE_BYTES || value.contains('\0') {
        return Err("expected at most 64 KiB of text".into());
    }
    if label_of(key).is_some() && value.contains(',') {
        return Err("a label's value cannot hold a comma".into());
    }
    if secret_of(value).is_some() && key != "model" && variable_of(key).is_none() {
        return Err("only `model` and `agent.*` can refer to a secret".into());
    }
    if rule_of(key).is_some() {
        settings.approvals.rules.push((key.into(), value.parse()?));
    }
    match KEYS.iter().find(|(known, _)| *known == key) {
        Some((_, apply)) => apply(settings, value.trim()),
        None => Ok(()),
    }
}

impl TryFrom<BTreeMap<String, String>> for Config {
    type Error = Error;

    fn try_from(values: BTreeMap<String, String>) -> Result<Self> {
        let mut settings = Settings::default();
        for (key, value) in &values {
            check_key(key)?;
            apply(&mut settings, key, value).map_err(|hint| {
                // A value meant for the program may be a secret.
                let shown = if variable_of(key).is_some() {
                    "this".into()
                } else {
                    format!("'{value:.60}'")
                };
                Error::new(
                    Code::InvalidValue,
                    format!("{shown} is not a valid value for {key}"),
                    hint,
                )
            })?;
        }
        Ok(Self { values, settings })
    }
}

impl Serialize for Config {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.values.serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::budget::{Limit, Unit, Window};

    #[test]
    fn every_limit_is_set_by_its_own_key() {
        for (unit, window) in Unit::ALL.iter().flat_map(|u| Window::ALL.iter().map(|w| (*u, *w))) {
            let limit = Limit { unit, window, quantity: 5000 };
            let config = Config::default().with(&limit.config_key(), Some(&unit.typed(5000)));
            assert_eq!(config.unwrap().settings().limits, [limit]);
        }
    }

    #[test]
    fn a_misspelt_key_suggests_the_nearest() {
        let error = Config::default().with("budget.dollar.cumulative", Some("1")).unwrap_err();
        assert_eq!(error.code, Code::UnknownConfigKey);
        assert!(error.hint.contains("'budget.dollars.cumulative'"), "{error}");
    }
}
