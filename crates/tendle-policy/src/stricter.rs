//! One policy from two files.

use crate::{Behavior, Check, Dreams, Forge, Gates, Permissions, Policy, network};

impl Policy {
    /// `self` is the checkout's and `other` the target branch's. Where neither value is the
    /// stricter, the checkout's is taken.
    pub fn stricter(self, other: Self) -> Self {
        Self {
            permissions: self.permissions.and(other.permissions),
            scope: self.scope.and(other.scope),
            behavior: self.behavior.and(other.behavior),
            branches: self.branches,
            freshness: self.freshness,
            dreams: Dreams { enabled: self.dreams.enabled && other.dreams.enabled, ..self.dreams },
            gates: Gates {
                actions: &self.gates.actions | &other.gates.actions,
                timeout: smaller(self.gates.timeout, other.gates.timeout),
                on_timeout: self.gates.on_timeout.max(other.gates.on_timeout),
            },
            agent: self.agent,
            check: Check {
                setup: self.check.setup.or(other.check.setup),
                command: both_commands(self.check.command, other.check.command),
                tries: self.check.tries.min(other.check.tries),
                timeout: self.check.timeout.min(other.check.timeout),
            },
            network: network::common(&self.network, &other.network),
            max_diff_lines: smaller(self.max_diff_lines, other.max_diff_lines),
            forge: Forge {
                trusted_authors: self.forge.trusted_authors.and(other.forge.trusted_authors),
                ..self.forge
            },
        }
    }
}

impl Permissions {
    fn and(self, other: Self) -> Self {
        Self {
            merge: self.merge && other.merge,
            merge_migrations: self.merge_migrations && other.merge_migrations,
            create_issues: self.create_issues && other.create_issues,
            create_epics: self.create_epics && other.create_epics,
            strategic_work: self.strategic_work && other.strategic_work,
            modify_dependencies: self.modify_dependencies && other.modify_dependencies,
            modify_ci: self.modify_ci && other.modify_ci,
            modify_infrastructure: self.modify_infrastructure && other.modify_infrastructure,
            security_fixes: self.security_fixes && other.security_fixes,
        }
    }
}

impl Behavior {
    fn and(self, other: Self) -> Self {
        Self {
            max_cycles_per_day: smaller(self.max_cycles_per_day, other.max_cycles_per_day),
            max_cost_per_cycle: smaller(self.max_cost_per_cycle, other.max_cost_per_cycle),
            max_cost_per_day: smaller(self.max_cost_per_day, other.max_cost_per_day),
            min_sleep: self.min_sleep.max(other.min_sleep),
            deploy_verification: self.deploy_verification.min(other.deploy_verification),
        }
    }
}

/// `None` is no limit.
fn smaller<T: Ord>(a: Option<T>, b: Option<T>) -> Option<T> {
    a.into_iter().chain(b).min()
}

fn both_commands(ours: Option<String>, theirs: Option<String>) -> Option<String> {
    let is_named =
        |command: &Option<String>| command.as_ref().is_some_and(|it| !it.trim().is_empty());
    match (is_named(&ours), is_named(&theirs)) {
        (true, true) if ours != theirs => {
            // Each has its own shell, so that no `exit`, `cd`, `||` or comment reaches the other.
            let alone = |command: String| format!("sh -c '{}'", command.replace('\'', r"'\''"));
            Some(format!("{} && {}", alone(ours?), alone(theirs?)))
        }
        (true, _) => ours,
        (false, true) => theirs,
        // A detected check is stricter than none.
        (false, false) => theirs.and(ours),
    }
}
