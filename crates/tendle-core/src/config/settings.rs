//! The typed values of a config, their defaults, and the key that sets each.

use std::time::Duration;

use super::{ALLOW_KEY, BASE_URL_KEY, MEMORY_KEY, MODE_KEY, PUBLISH_KEY};
use crate::{
    agent::{Mode, Rule},
    budget::{BreachAction, Limit, Unit, Window},
    config_value::{
        absolute, cpus, flag, list, names, positive, seconds, seconds_or_off, size, url,
    },
    host::HostPattern,
    rates::Overrides,
    restart,
    sandbox::Publication,
};

/// The typed values of a [`Config`](super::Config), with defaults for what is not set.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub model: Option<String>,
    pub limits: Vec<Limit>,
    pub breach_action: BreachAction,
    pub auto_resume: bool,
    pub output_floor: u64,
    pub rates: Overrides,
    pub stall_timeout: Duration,
    pub upstream_base_url: Option<String>,
    /// An agent's calls are held while the provider would refuse them.
    pub waits_for_reset: bool,
    pub notifies: bool,
    pub restart: restart::Rules,
    pub health: Health,
    pub process: Process,
    /// Variables to take from the command that starts the session.
    pub passed_variables: Vec<String>,
    pub network: Network,
    pub checkpoints: Checkpoints,
    pub max_workspace_bytes: u64,
    pub approvals: Approvals,
    /// How long an agent may take to get ready.
    pub start_timeout: Duration,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Approvals {
    pub mode: Mode,
    /// Each with its key.
    pub rules: Vec<(String, Rule)>,
    pub timeout: Option<Duration>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Network {
    pub allowed: Vec<HostPattern>,
    pub published: Vec<Publication>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoints {
    pub interval: Option<Duration>,
    pub keep: u64,
    pub keep_turns: u64,
    pub park_when_idle: Option<Duration>,
    /// How long a park waits for model calls in flight.
    pub call_patience: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Health {
    pub command: Option<String>,
    pub interval: Duration,
    pub timeout: Duration,
    pub failures: u64,
    pub stall_timeout: Option<Duration>,
}

impl Health {
    /// How long a program can be unwell before it is stopped for it.
    pub fn longest_unnoticed(&self) -> Duration {
        let failures =
            self.command.as_ref().map_or(0, |_| self.failures.try_into().unwrap_or(u32::MAX));
        (self.interval + self.timeout)
            .saturating_mul(failures)
            .max(2 * self.stall_timeout.unwrap_or_default())
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Process {
    pub directory: Option<String>,
    pub memory_bytes: Option<u64>,
    pub count: Option<u64>,
    pub millicpus: Option<u64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            model: None,
            limits: Vec::new(),
            breach_action: BreachAction::default(),
            auto_resume: false,
            output_floor: 256,
            rates: Overrides::default(),
            // The official SDKs give up after ten minutes too.
            stall_timeout: Duration::from_secs(600),
            upstream_base_url: None,
            waits_for_reset: false,
            notifies: true,
            restart: restart::Rules::default(),
            health: Health {
                command: None,
                interval: Duration::from_secs(30),
                timeout: Duration::from_secs(10),
                failures: 3,
                stall_timeout: None,
            },
            process: Process::default(),
            passed_variables: Vec::new(),
            network: Network::default(),
            checkpoints: Checkpoints {
                interval: Some(Duration::from_secs(300)),
                keep: 10,
                keep_turns: 50,
                park_when_idle: None,
                call_patience: Duration::from_secs(30),
            },
            max_workspace_bytes: 2 << 30,
            approvals: Approvals::default(),
            start_timeout: Duration::from_secs(60),
        }
    }
}

type Apply = fn(&mut Settings, &str) -> Result<(), String>;

pub(super) const KEYS: &[(&str, Apply)] = &[
    ("model", |s, v| put(&mut s.model, Some(v.into()))),
    ("acp.start_timeout", |s, v| put(&mut s.start_timeout, seconds(v)?)),
    (MODE_KEY, |s, v| put(&mut s.approvals.mode, v.parse()?)),
    ("approval.timeout", |s, v| put(&mut s.approvals.timeout, seconds_or_off(v)?)),
    ("budget.tokens.per_run", |s, v| limit(s, Unit::Tokens, Window::Run, v)),
    ("budget.tokens.per_day", |s, v| limit(s, Unit::Tokens, Window::Day, v)),
    ("budget.tokens.cumulative", |s, v| limit(s, Unit::Tokens, Window::Total, v)),
    ("budget.dollars.per_run", |s, v| limit(s, Unit::Dollars, Window::Run, v)),
    ("budget.dollars.per_day", |s, v| limit(s, Unit::Dollars, Window::Day, v)),
    ("budget.dollars.cumulative", |s, v| limit(s, Unit::Dollars, Window::Total, v)),
    ("budget.breach_action", |s, v| put(&mut s.breach_action, v.parse()?)),
    ("budget.auto_resume", |s, v| put(&mut s.auto_resume, flag(v)?)),
    ("budget.output_floor", |s, v| put(&mut s.output_floor, Unit::Tokens.parse(v)?)),
    ("checkpoint.interval", |s, v| put(&mut s.checkpoints.interval, seconds_or_off(v)?)),
    ("checkpoint.keep", |s, v| put(&mut s.checkpoints.keep, positive(v)?)),
    ("checkpoint.keep_turns", |s, v| put(&mut s.checkpoints.keep_turns, positive(v)?)),
    ("cost.rate.input", |s, v| put(&mut s.rates.input, Some(v.parse()?))),
    ("cost.rate.output", |s, v| put(&mut s.rates.output, Some(v.parse()?))),
    ("cost.rate.cached", |s, v| put(&mut s.rates.cached, Some(v.parse()?))),
    ("cost.rate.cache_write", |s, v| put(&mut s.rates.cache_write, Some(v.parse()?))),
    ("env.pass", |s, v| put(&mut s.passed_variables, names(v)?)),
    ("health.command", |s, v| put(&mut s.health.command, Some(v.into()))),
    ("health.interval", |s, v| put(&mut s.health.interval, seconds(v)?)),
    ("health.timeout", |s, v| put(&mut s.health.timeout, seconds(v)?)),
    ("health.failures", |s, v| put(&mut s.health.failures, positive(v)?)),
    ("health.stall_timeout", |s, v| put(&mut s.health.stall_timeout, Some(seconds(v)?))),
    (ALLOW_KEY, |s, v| put(&mut s.network.allowed, list(v)?)),
    (PUBLISH_KEY, |s, v| put(&mut s.network.published, list(v)?)),
    ("notify.enabled", |s, v| put(&mut s.notifies, flag(v)?)),
    ("park.idle", |s, v| put(&mut s.checkpoints.park_when_idle, seconds_or_off(v)?)),
    ("park.wait_for_calls", |s, v| put(&mut s.checkpoints.call_patience, seconds(v)?)),
    ("process.directory", |s, v| put(&mut s.process.directory, Some(absolute(v)?))),
    ("process.memory", |s, v| put(&mut s.process.memory_bytes, Some(size(v)?))),
    ("process.cpus", |s, v| put(&mut s.process.millicpus, Some(cpus(v)?))),
    ("process.count", |s, v| put(&mut s.process.count, Some(positive(v)?))),
    ("restart.policy", |s, v| put(&mut s.restart.policy, Some(v.parse()?))),
    ("restart.limit", |s, v| {
        put(&mut s.restart.limit, v.parse().or(Err("expected a whole number"))?)
    }),
    ("restart.backoff", |s, v| put(&mut s.restart.backoff, seconds(v)?)),
    ("restart.backoff_max", |s, v| put(&mut s.restart.backoff_max, seconds(v)?)),
    ("restart.healthy_after", |s, v| put(&mut s.restart.healthy_after, seconds(v)?)),
    ("workspace.max_size", |s, v| put(&mut s.max_workspace_bytes, size(v)?)),
    // The engine supplies these two at each start, whatever is set.
    (BASE_URL_KEY, |_, _| Ok(())),
    (MEMORY_KEY, |_, _| Ok(())),
    ("metering.upstream_base_url", |s, v| put(&mut s.upstream_base_url, Some(url(v)?))),
    ("metering.stall_timeout", |s, v| put(&mut s.stall_timeout, seconds(v)?)),
    ("metering.wait_for_reset", |s, v| put(&mut s.waits_for_reset, flag(v)?)),
];

fn put<T>(place: &mut T, value: T) -> Result<(), String> {
    *place = value;
    Ok(())
}

fn limit(settings: &mut Settings, unit: Unit, window: Window, text: &str) -> Result<(), String> {
    settings.limits.push(Limit { unit, window, quantity: unit.parse(text)? });
    Ok(())
}
