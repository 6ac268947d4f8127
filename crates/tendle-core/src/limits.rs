//! What a member of a team's server may use. An administrator has no limits.

use std::collections::BTreeMap;

use crate::{
    Code, Error, Name, Provider, Result,
    config_value::{cpus, list, positive, size, url},
    host::HostPattern,
};

/// As they were typed.
pub type Values = BTreeMap<String, String>;

const DEFAULTS: [(&str, &str); 11] = [
    ("sessions", "8"),
    ("stored_sessions", "200"),
    ("memory", "4G"),
    ("cpus", "2"),
    ("processes", "4096"),
    ("disk", "20G"),
    ("memories", "100000"),
    ("hosts", ""),
    ("models", "*"),
    ("upstreams", ""),
    ("webhooks", ""),
];

#[derive(Clone, Debug, Default)]
pub struct Limits {
    /// All keys, with the defaults.
    pub values: Values,
    /// Those that have a process, and all.
    pub sessions: Option<u64>,
    pub stored_sessions: Option<u64>,
    /// For each session.
    pub memory_bytes: Option<u64>,
    pub millicpus: Option<u64>,
    pub processes: Option<u64>,
    /// For all of them together.
    pub disk_bytes: Option<u64>,
    pub memories: Option<u64>,
    pub hosts: Vec<HostPattern>,
    models: Vec<String>,
    upstreams: Vec<String>,
    webhooks: Vec<String>,
}

impl Limits {
    /// Later layers win.
    pub fn of(layers: [&Values; 2]) -> Result<Self> {
        let mut values: Values = DEFAULTS.map(|(key, value)| (key.into(), value.into())).into();
        values.extend(layers.into_iter().flat_map(Clone::clone));
        let mut limits = Self::default();
        for (key, value) in &values {
            limits.set(key, value.trim()).map_err(|expected| {
                match DEFAULTS.iter().any(|(known, _)| known == key) {
                    true => Error::new(
                        Code::InvalidValue,
                        format!("the limit '{key}' cannot be '{value:.100}'"),
                        expected,
                    ),
                    false => {
                        Error::new(Code::Usage, format!("there is no limit '{key:.40}'"), expected)
                    }
                }
            })?;
        }
        Ok(Self { values, ..limits })
    }

    fn set(&mut self, key: &str, text: &str) -> Result<(), String> {
        let or_off = |read: fn(&str) -> Result<u64, &'static str>| {
            (text != "off").then(|| read(text)).transpose().map_err(|it| format!("{it}, or off"))
        };
        let words = || text.split(',').map(str::trim).filter(|it| !it.is_empty());
        let addresses = || words().map(url).collect::<Result<_, _>>();
        match key {
            "sessions" => self.sessions = or_off(positive)?,
            "stored_sessions" => self.stored_sessions = or_off(positive)?,
            "memory" => {
                let fits = |text: &str| {
                    size(text).and_then(|it| {
                        (it >= 32 << 20).then_some(it).ok_or("expected at least 32M")
                    })
                };
                self.memory_bytes = or_off(fits)?
            }
            "cpus" => self.millicpus = or_off(cpus)?,
            "processes" => self.processes = or_off(positive)?,
            "disk" => self.disk_bytes = or_off(size)?,
            "memories" => self.memories = or_off(positive)?,
            "hosts" => self.hosts = list(text)?,
            "models" => self.models = words().map(String::from).collect(),
            "upstreams" => self.upstreams = addresses()?,
            "webhooks" => self.webhooks = addresses()?,
            _ => return Err(format!("the limits are {}", DEFAULTS.map(|(key, _)| key).join(", "))),
        }
        Ok(())
    }

    /// A name, or the beginning of one and a star.
    pub fn allows_model(&self, model: &str) -> bool {
        self.models
            .iter()
            .any(|it| it.strip_suffix('*').map_or(it == model, |start| model.starts_with(start)))
    }

    /// The providers' own addresses are always allowed.
    pub fn allows_upstream(&self, address: &str) -> bool {
        let is_usual =
            Provider::ALL.iter().any(|it| it.default_base_url() == address.trim_end_matches('/'));
        is_usual || is_under(address, &self.upstreams)
    }

    pub fn allows_webhook(&self, address: &str) -> bool {
        is_under(address.trim(), &self.webhooks)
    }
}

fn is_under(address: &str, bases: &[String]) -> bool {
    let mut rests =
        bases.iter().filter_map(|base| address.strip_prefix(base.trim_end_matches('/')));
    // A server may take any of these for a step up.
    let climbs = |rest: &str| {
        ["..", "%2e", "%2f", "%5c", "\\"].iter().any(|it| rest.to_lowercase().contains(it))
    };
    rests.any(|rest| (rest.is_empty() || rest.starts_with(['/', '?'])) && !climbs(rest))
}

/// `key` is the limit that stands in the way.
pub fn refusal(account: &Name, key: &str, message: impl Into<String>) -> Error {
    let hint = format!(
        "see `tendle account limits`; an administrator can run `tendle account limits {account} --set {key}=…`"
    );
    Error::new(Code::LimitReached, message, hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(key: &str, value: &str) -> Result<Limits> {
        Limits::of([&Values::new(), &[(key.into(), value.into())].into()])
    }

    #[test]
    fn an_address_has_to_lie_under_an_allowed_one() {
        let limits = with("webhooks", "https://hooks.example.com/team/").unwrap();
        assert!(limits.allows_webhook("https://hooks.example.com/team/abc"));
        for other in ["team/../admin", "team/%2E%2E/admin", "teams", "other"] {
            assert!(
                !limits.allows_webhook(&format!("https://hooks.example.com/{other}")),
                "{other}"
            );
        }
        let limits = with("upstreams", "http://models").unwrap();
        let tried = [
            "http://models/v1",
            "https://api.openai.com/v1",
            "http://models.example.com",
            "http://models@other",
            "http://models:22",
        ];
        assert_eq!(tried.map(|it| limits.allows_upstream(it)), [true, true, false, false, false]);
    }

    #[test]
    fn a_bad_limit_is_an_error_and_only_off_lifts_one() {
        for (key, value) in [
            ("session", "1"),
            ("sessions", "0"),
            ("memory", "4"),
            ("memory", "1M"),
            ("cpus", "NaN"),
            ("disk", ""),
        ] {
            assert!(with(key, value).is_err(), "{key}={value}");
        }
        assert_eq!(with("disk", "off").unwrap().disk_bytes, None);
    }
}
