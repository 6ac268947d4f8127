//! What a policy says.

use std::{collections::BTreeSet, time::Duration};

use tendle_core::{Money, host::HostPattern, words};

use crate::{Scope, Trust};

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub permissions: Permissions,
    pub scope: Scope,
    pub behavior: Behavior,
    pub branches: Branches,
    pub freshness: Freshness,
    pub dreams: Dreams,
    pub gates: Gates,
    pub agent: Agent,
    pub check: Check,
    pub network: Vec<HostPattern>,
    pub max_diff_lines: Option<u64>,
    pub forge: Forge,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Permissions {
    pub merge: bool,
    pub merge_migrations: bool,
    pub create_issues: bool,
    pub create_epics: bool,
    pub strategic_work: bool,
    pub modify_dependencies: bool,
    pub modify_ci: bool,
    pub modify_infrastructure: bool,
    pub security_fixes: bool,
}

/// A cap of `None` is unlimited.
#[derive(Clone, Debug, PartialEq)]
pub struct Behavior {
    pub max_cycles_per_day: Option<u64>,
    pub max_cost_per_cycle: Option<Money>,
    pub max_cost_per_day: Option<Money>,
    pub min_sleep: Duration,
    pub deploy_verification: Verification,
}

words! {
    /// What is watched after a merge, the fullest first.
    pub enum Verification { Full = "full", Workflows = "workflow_only", Off = "off", }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Branches {
    pub target: String,
    pub prefix: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Freshness {
    pub enabled: bool,
    pub cadence_cycles: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dreams {
    pub enabled: bool,
    pub model: Option<String>,
    pub threshold: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Gates {
    pub actions: BTreeSet<Action>,
    /// `None` waits for ever.
    pub timeout: Option<Duration>,
    pub on_timeout: OnTimeout,
}

words! {
    /// What can be made to wait for a person.
    pub enum Action {
        Push = "git_push",
        CreatePull = "pr_create",
        Merge = "pr_merge",
        CreateIssue = "issue_create",
        Comment = "comment",
    }
}

words! {
    /// The strictest comes last.
    pub enum OnTimeout { Requeue = "requeue", Deny = "auto_deny", }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Agent {
    pub kind: String,
    pub command: Vec<String>,
    pub model: Option<String>,
}

/// A command of `None` is to be detected, and an empty one is not run.
#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub setup: Option<String>,
    pub command: Option<String>,
    pub tries: u32,
    pub timeout: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Forge {
    /// `None` is to be detected.
    pub kind: Option<ForgeKind>,
    pub url: Option<String>,
    pub label: String,
    pub trusted_authors: Trust,
}

words! {
    pub enum ForgeKind { GitHub = "github", Gitea = "gitea", None = "none", }
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            permissions: Permissions {
                merge: false,
                merge_migrations: false,
                create_issues: true,
                create_epics: true,
                strategic_work: true,
                modify_dependencies: true,
                modify_ci: false,
                modify_infrastructure: false,
                security_fixes: true,
            },
            scope: Scope::default(),
            behavior: Behavior {
                max_cycles_per_day: Some(100),
                max_cost_per_cycle: Some(Money::from_micros(15_000_000)),
                max_cost_per_day: Some(Money::from_micros(25_000_000)),
                min_sleep: Duration::from_secs(10),
                deploy_verification: Verification::Full,
            },
            branches: Branches { target: "main".into(), prefix: "tendle/".into() },
            freshness: Freshness { enabled: true, cadence_cycles: 3 },
            dreams: Dreams { enabled: true, model: None, threshold: 20 },
            gates: Gates {
                actions: [Action::Push, Action::CreatePull].into(),
                timeout: Some(Duration::from_mins(60)),
                on_timeout: OnTimeout::Requeue,
            },
            agent: Agent { kind: "claude".into(), command: Vec::new(), model: None },
            check: Check { setup: None, command: None, tries: 3, timeout: Duration::from_mins(30) },
            network: Vec::new(),
            max_diff_lines: Some(800),
            forge: Forge {
                kind: None,
                url: None,
                label: "tendle".into(),
                trusted_authors: Trust::default(),
            },
        }
    }
}
