//! The agents that tendle knows, each a file under `kinds/agents`.
//!
//! In a variable or file, `{base_url}`, `{key}`, `{model}`, `{program}` and `{home}` are filled in.
//! A table is written as JSON, and an entry that needs a value which is not set is left out.
//! A route's tables are merged into the common ones.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::Deserialize;
use serde_json::Value;

use crate::{Code, Error, Provider, Result};

/// The kind of any other agent, whose command the user gives.
pub const GENERIC: &str = "acp";

const SOURCES: [(&str, &str); 6] = [
    ("claude", include_str!("../../kinds/agents/claude.toml")),
    ("codex", include_str!("../../kinds/agents/codex.toml")),
    ("gemini", include_str!("../../kinds/agents/gemini.toml")),
    ("opencode", include_str!("../../kinds/agents/opencode.toml")),
    ("hermes", include_str!("../../kinds/agents/hermes.toml")),
    (GENERIC, ""),
];

static KINDS: LazyLock<[Kind; 6]> =
    LazyLock::new(|| SOURCES.map(|(_, text)| toml::from_str(text).expect("a test reads each")));

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Kind {
    /// The agent's own command, and how to get it.
    pub program: String,
    pub install: String,
    /// What speaks ACP.
    pub command: Vec<String>,
    pub bridge: Option<Bridge>,
    /// The oldest major and minor version of Node.js that `command` runs on, if it needs one.
    pub node: Option<[u32; 2]>,
    /// The ACP mode in which it asks.
    pub mode: Option<String>,
    /// Instruction files and skills, under the user's home.
    pub brings: Vec<String>,
    /// It contacts these by itself, and works without them.
    pub idle_hosts: Vec<String>,
    /// It asks this one for a title, in a call that is too large to be told from a turn's own.
    pub side_model: Option<String>,
    /// The first that has a key is taken.
    routes: Vec<Route>,
    environment: BTreeMap<String, Value>,
    /// Under the agent's home, written at each start.
    files: BTreeMap<String, Value>,
}

/// An npm package that has the command.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bridge {
    pub package: String,
    pub version: String,
}

impl Bridge {
    pub fn pinned(&self) -> String {
        format!("{}@{}", self.package, self.version)
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Route {
    pub provider: Provider,
    /// Only for a key that goes to the provider's own address.
    #[serde(default)]
    is_official: bool,
    #[serde(default)]
    pub needs_model: bool,
    #[serde(default)]
    environment: BTreeMap<String, Value>,
    #[serde(default)]
    files: BTreeMap<String, Value>,
}

/// By the name between the braces.
pub type Values<'a> = [(&'static str, Option<&'a str>); 5];

type Texts = BTreeMap<String, String>;

impl Kind {
    pub fn named(name: &str) -> Result<&'static Self> {
        SOURCES.iter().position(|(known, _)| *known == name).map(|at| &KINDS[at]).ok_or_else(|| {
            let hint = format!("use one of {}", SOURCES.map(|(name, _)| name).join(", "));
            Error::new(Code::UnknownKind, format!("'{name:.40}' is not a kind of agent"), hint)
        })
    }

    pub fn providers(&self) -> Vec<Provider> {
        let is_taken = |it: &Provider| self.routes.iter().any(|route| route.provider == *it);
        Provider::ALL.iter().copied().filter(is_taken).collect()
    }

    /// `address_of` gives the base URL of the key that is bound for a provider.
    pub fn route(&self, address_of: impl Fn(Provider) -> Option<String>) -> Option<&Route> {
        self.routes.iter().find(|route| {
            address_of(route.provider)
                .is_some_and(|url| !route.is_official || url == route.provider.default_base_url())
        })
    }

    /// Its variables and its files.
    pub fn setup(&self, route: Option<&Route>, values: &Values) -> [Texts; 2] {
        let own = route.map(|route| [&route.environment, &route.files]);
        let common = [&self.environment, &self.files];
        [0, 1].map(|at| {
            let mut entries = common[at].clone();
            for (name, value) in own.into_iter().flat_map(|own| own[at]) {
                merge(entries.entry(name.clone()).or_default(), value);
            }
            let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
            entries
                .iter()
                .filter_map(|(name, value)| Some((name.clone(), text(filled(value, values)?))))
                .collect()
        })
    }
}

fn merge(base: &mut Value, over: &Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            over.iter().for_each(|(key, it)| merge(base.entry(key).or_insert(Value::Null), it))
        }
        (base, _) => *base = over.clone(),
    }
}

fn filled(value: &Value, values: &Values) -> Option<Value> {
    Some(match value {
        Value::String(text) => fill(text, values)?.into(),
        Value::Array(items) => items.iter().filter_map(|item| filled(item, values)).collect(),
        Value::Object(entries) => {
            let entry =
                |(key, value): (&String, _)| Some((fill(key, values)?, filled(value, values)?));
            Value::Object(entries.iter().filter_map(entry).collect())
        }
        other => other.clone(),
    })
}

/// In one pass, so that a value with braces in it stays as it is.
fn fill(text: &str, values: &Values) -> Option<String> {
    let mut parts = text.split('{');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.try_fold(first, |done, part| {
        match values
            .iter()
            .find_map(|(name, value)| Some((value, part.strip_prefix(name)?.strip_prefix('}')?)))
        {
            Some((value, rest)) => Some(done + (*value)? + rest),
            None => Some(done + "{" + part),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn opencode_uses_responses_only_at_openais_own_address() {
        let (kind, official) =
            (Kind::named("opencode").unwrap(), Provider::OpenAi.default_base_url());
        for (url, model) in [(official, "openai/m"), ("http://localhost/v1", "tendle/m")] {
            let route = kind.route(|provider| (provider == Provider::OpenAi).then(|| url.into()));
            let values = ["base_url", "key", "model", "program", "home"].map(|it| (it, Some("m")));
            let [variables, _] = kind.setup(route, &values);
            let config: Value = variables["OPENCODE_CONFIG_CONTENT"].parse().unwrap();
            assert_eq!(config["model"], model);
            assert_eq!(config["agent"]["build"]["permission"]["edit*"], "ask");
        }
    }

    #[test]
    fn a_value_stays_text_in_every_kind_and_an_unset_one_leaves_no_trace() {
        for (name, _) in SOURCES.iter().filter(|(name, _)| *name != GENERIC) {
            let kind = Kind::named(name).unwrap();
            for (route, model) in
                kind.routes.iter().flat_map(|route| [(route, Some("a\"{key}")), (route, None)])
            {
                let values = [
                    ("base_url", Some("URL")),
                    ("key", Some("KEY")),
                    ("model", model),
                    ("program", Some("P")),
                    ("home", Some("/h")),
                ];
                let texts: Vec<_> = kind
                    .setup(Some(route), &values)
                    .into_iter()
                    .flat_map(Texts::into_values)
                    .collect();
                for table in texts.iter().filter(|it| it.starts_with('{')) {
                    table.parse::<Value>().unwrap();
                }
                assert_eq!(texts.concat().contains("\"{key}"), model.is_some(), "{name}");
                assert!(!texts.concat().contains("{model}"), "{name}");
            }
        }
    }
}
