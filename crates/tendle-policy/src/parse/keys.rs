//! Every key, for the parser, its suggestions and the template.

use tendle_core::agent::Kind;

use super::{
    Problem,
    value::{self, Given},
};
use crate::{ForgeKind, OnTimeout, Policy, Trust, Verification, glob::Glob};

pub struct Key {
    pub name: &'static str,
    /// The default as TOML, or an example after a `#` where no value says the same as none.
    pub shown: &'static str,
    pub about: &'static str,
    pub(super) set: fn(&mut Policy, Given) -> Result<(), Problem>,
}

impl Key {
    pub fn table(&self) -> &'static str {
        self.name.split('.').next().unwrap_or_default()
    }

    pub fn leaf(&self) -> &'static str {
        self.name.rsplit('.').next().unwrap_or_default()
    }
}

macro_rules! keys {
    (|$p:ident, $it:ident| $($name:literal = $shown:literal, $about:literal, $set:expr;)+) => {
        &[$(Key { name: $name, shown: $shown, about: $about, set: |$p, $it| { $set; Ok(()) } }),+]
    };
}

pub const KEYS: &[Key] = keys! { |p, it|
    "permissions.merge" = "false", "Merge its own pull requests once they are green.",
        p.permissions.merge = it.flag()?;
    "permissions.merge_migrations" = "false", "Merge them even if they change a migration.",
        p.permissions.merge_migrations = it.flag()?;
    "permissions.create_issues" = "true", "File issues for what it finds.",
        p.permissions.create_issues = it.flag()?;
    "permissions.create_epics" = "true", "Split a large job into a series of pull requests.",
        p.permissions.create_epics = it.flag()?;
    "permissions.strategic_work" = "true", "Choose work that nobody asked for.",
        p.permissions.strategic_work = it.flag()?;
    "permissions.modify_dependencies" = "true", "Change manifests, lock files and registries.",
        p.permissions.modify_dependencies = it.flag()?;
    "permissions.modify_ci" = "false", "Change pipelines and CODEOWNERS. See scope.exclude too.",
        p.permissions.modify_ci = it.flag()?;
    "permissions.modify_infrastructure" = "false", "Change Terraform, Kubernetes and Docker files.",
        p.permissions.modify_infrastructure = it.flag()?;
    "permissions.security_fixes" = "true", "Work on reported vulnerabilities.",
        p.permissions.security_fixes = it.flag()?;

    "scope.include" = "[]", "If any are listed, it edits only these, as in [\"src\", \"**/*.md\"].",
        p.scope.includes =
            Vec::from_iter(Some(it.list(Glob::including)?).filter(|l| !l.is_empty()));
    "scope.exclude" = r#"[".github/workflows/**", "terraform/**", "*.tfvars"]"#,
        "It never edits these, whatever else is allowed.",
        p.scope.exclude = it.list(Glob::excluding)?;

    "behavior.max_cycles_per_day" = "100", "Turns in a day. 0 is no limit.",
        p.behavior.max_cycles_per_day = it.cap()?;
    "behavior.max_cost_per_cycle" = "15.0", "Dollars for one turn. 0 is no limit.",
        p.behavior.max_cost_per_cycle = it.dollars()?;
    "behavior.max_cost_per_day" = "25.0", "Dollars in a day. 0 is no limit.",
        p.behavior.max_cost_per_day = it.dollars()?;
    "behavior.min_sleep" = "10", "The shortest pause after a turn, in seconds.",
        p.behavior.min_sleep = it.seconds()?;
    "behavior.deploy_verification" = "\"full\"",
        "How a merge is followed: full, workflow_only or off.",
        p.behavior.deploy_verification =
            it.word(&[("fast", Verification::Workflows), ("disabled", Verification::Off)])?;

    "limits.max_diff_lines" = "800", "Lines added and removed in one change. 0 is no limit.",
        p.max_diff_lines = it.cap()?;

    "branches.target" = "\"main\"", "Where its work is meant to land.",
        p.branches.target = it.text_as(value::branch)?;
    "branches.prefix" = "\"tendle/\"", "It pushes only to branches that begin with this.",
        p.branches.prefix = it.text_as(value::prefix)?;

    "gates.actions" = r#"["git_push", "pr_create"]"#,
        "What needs your approval, of git_push, pr_create, pr_merge, issue_create and comment.",
        p.gates.actions = it.list(str::parse)?.into_iter().collect();
    "gates.timeout_minutes" = "60", "How long an approval is awaited. 0 is for ever.",
        p.gates.timeout = it.minutes_or_never()?;
    "gates.timeout_policy" = "\"requeue\"",
        "After that, requeue asks again and auto_deny gives up.",
        p.gates.on_timeout = it.word(&[("deny", OnTimeout::Deny)])?;

    "agent.kind" = "\"claude\"", "Which agent works; acp is any other that speaks that protocol.",
        p.agent.kind =
            it.text_as(|kind| Kind::named(kind).map(|_| kind.into()).map_err(|e| e.hint))?;
    "agent.command" = r#"#["my-agent", "--acp"]"#, "What starts an agent of the kind acp.",
        p.agent.command = it.command()?;
    "agent.model" = "#\"MODEL\"", "In place of the agent's usual model.",
        p.agent.model = it.text_if_any()?;

    "check.setup" = "#\"npm ci\"",
        "Installs dependencies, and is cached. Left out, it is detected.",
        p.check.setup = Some(it.text()?);
    "check.command" = "#\"make test\"",
        "Must pass before a push. Left out, it is detected; \"\" is none.",
        p.check.command = Some(it.text()?);
    "check.tries" = "3", "Attempts at passing in one turn, from 1 to 10.",
        p.check.tries = it.count(1..=10)? as u32;
    "check.timeout_minutes" = "30", "How long a run may take.",
        p.check.timeout = it.minutes()?;

    "network.allow" = "[]", "What the sandbox can connect to, as in [\"*.example.org\"].",
        p.network = it.list(str::parse)?;

    "forge.kind" = "#\"github\"", "github, gitea, forgejo, or none for local branches only.",
        p.forge.kind = Some(it.word(&[("forgejo", ForgeKind::Gitea)])?);
    "forge.url" = "#\"https://git.example.org\"",
        "The forge's address, if the remote does not give it.",
        p.forge.url = Some(it.text_as(value::url)?);
    "forge.label" = "\"tendle\"", "It takes up issues that have this label.",
        p.forge.label = it.text_as(value::label)?;
    "forge.trusted_authors" = r#"#["alice", "bob"]"#,
        "It listens only to these. Left out, to every person who can write to the repository.",
        p.forge.trusted_authors = Trust::only(&it.list(value::login)?);

    "freshness_manager.enabled" = "true", "Let it drop its context and start again.",
        p.freshness.enabled = it.flag()?;
    "freshness_manager.cadence_cycles" = "3", "Turns between two looks at whether it should.",
        p.freshness.cadence_cycles = it.count(1..=u64::MAX)?;
    "freshness_manager.model" = "#\"MODEL\"", "Accepted for Kairos's files. It has no effect.",
        { let _ = (p, it.text()?); };

    "dream_tools.enabled" = "true", "Spend a turn now and then on turning notes into lessons.",
        p.dreams.enabled = it.flag()?;
    "dream_tools.threshold" = "20", "Unresolved notes that call for such a turn; at least 2.",
        p.dreams.threshold = it.count(2..=u64::MAX)?;
    "dream_tools.model" = "#\"MODEL\"", "The model for those turns.",
        p.dreams.model = it.text_if_any()?;
};
