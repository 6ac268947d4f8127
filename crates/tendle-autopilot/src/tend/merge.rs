//! Merging, and watching what comes of it.

use std::{thread, time::Duration};

use jiff::Timestamp;
use tendle_core::Result;
use tendle_forge::{Checks, Forge, Merge, Signal};
use tendle_policy::{Action, Verification, touches_migrations};

use super::{
    Need,
    follow::merge_job,
    gate::{Ask, Gate},
};
use crate::{
    pace,
    pilot::Pilot,
    records::{Change, Clash, Merged, Mode, Stage},
    situation::Situation,
};

/// A service that the repository shows no sign of has this long to report after a push.
const FIRST_STATUS: Duration = Duration::from_secs(15);
/// Workflows and deployments have this long to begin after a merge, and then to end.
const FIRST_RUN: Duration = Duration::from_secs(120);
const LAST_RUN: Duration = Duration::from_secs(2 * 3600);

impl Change {
    pub(super) fn has_merged(&mut self, commit: String) -> Need {
        self.merged = Some(Merged { commit, at: Timestamp::now() });
        self.end(Stage::Verifying, "it is merged");
        Need::AnotherLook
    }
}

impl Pilot<'_> {
    /// For a pull request that nobody objects to, and whose CI is not red.
    pub(super) fn merge(
        &self,
        situation: &Situation,
        forge: &Forge,
        change: &mut Change,
        ci: &Checks,
        mode: Mode,
    ) -> Result<Need> {
        if let Some(obstacle) = self.obstacle(situation, forge, change, ci)? {
            return Ok(change.wait(obstacle));
        }
        let grace = pace::until(pace::after(change.pushed_at, FIRST_STATUS));
        if ci.signal == Signal::Absent && !grace.is_zero() {
            if mode == Mode::Loop {
                return Ok(change.wait("CI may still begin"));
            }
            thread::sleep(grace.min(FIRST_STATUS));
            return Ok(Need::AnotherLook);
        }
        if !self.repository.descends(&change.commit, &situation.target) {
            let between = [change.commit.clone(), situation.target.clone()];
            match change.clash.clone().filter(|it| it.between == between) {
                Some(Clash { output: None, .. }) => {}
                Some(Clash { output, .. }) => {
                    let why = format!("the check fails on its merge with {}", change.target);
                    return Ok(merge_job(change, &situation.target, &why, output.as_deref()));
                }
                None => {
                    let tree = self.repository.merge(&between[0], &between[1])?.tree;
                    let merged = self.repository.commit(&tree, &between, "Trial merge")?;
                    let output = self.check(situation, &merged)?.map(|failure| failure.output);
                    change.clash = Some(Clash { between, output });
                    return Ok(Need::AnotherLook);
                }
            }
        }
        let Some(pull) = change.pull.clone() else { return Ok(Need::Nothing) };
        let title =
            format!("merge #{} at {:.10} into {}", pull.number, change.commit, change.target);
        let detail = || Ok(format!("{}\n{}", change.title, pull.url));
        match self.gate(
            situation,
            &Ask { action: Action::Merge, title, identity: &change.commit, detail: &detail },
        )? {
            Gate::Open => {}
            Gate::Waiting(note) => return Ok(change.wait(note)),
            Gate::Denied(_) => {
                change.unmergeable = Some(change.commit.clone());
                return Ok(Need::AnotherLook);
            }
        }
        change.is_merging = true;
        self.book.put(change)?;
        Ok(match forge.merge(pull.number, &change.commit)? {
            Merge::Merged { commit } => change.has_merged(commit),
            Merge::Refused(why) => change.wait(format!("the forge does not merge it: {why}")),
        })
    }

    fn obstacle(
        &self,
        situation: &Situation,
        forge: &Forge,
        change: &Change,
        ci: &Checks,
    ) -> Result<Option<String>> {
        let (permissions, commit) = (&situation.policy.permissions, Some(&change.commit));
        let for_a_person = |why: &str| Ok(Some(format!("{why}, so it waits for a person")));
        if !permissions.merge {
            return for_a_person("permissions.merge is off");
        } else if change.theirs.is_some() {
            return for_a_person("somebody else has moved its head");
        } else if change.checked.as_ref() != commit {
            return for_a_person("no check has passed on it");
        } else if change.unmergeable.as_ref() == commit {
            return for_a_person("pr_merge was not approved");
        } else if let Some(violation) = self.violations(situation, change)?.first() {
            return for_a_person(&format!("the policy now refuses it ({violation})"));
        }
        let diff = self.repository.diff(&situation.target, &change.commit, None)?;
        if !permissions.merge_migrations && touches_migrations(&diff.edits, &diff.links) {
            return for_a_person("it touches migrations and permissions.merge_migrations is off");
        }
        let expects_ci = || match situation.has_ci || change.has_had_ci {
            true => Ok(true),
            false => forge.checks(&situation.target).map(|it| it.signal != Signal::Absent),
        };
        if ci.signal == Signal::Pending || (ci.signal == Signal::Absent && expects_ci()?) {
            let why = ci.failures.first().map(|why| format!(": {why}")).unwrap_or_default();
            return Ok(Some(format!("it waits for CI{why}")));
        }
        let holds = |it: &Change| {
            it.stage == Stage::Verifying || (it.stage == Stage::Broken && !change.is_mend)
        };
        let earlier = self.book.open_ones::<Change>()?.into_iter().find(holds);
        Ok(earlier.map(|it| format!("it waits until {} is green after {}", it.target, it.label())))
    }

    pub(super) fn watch_merge(
        &self,
        situation: &Situation,
        forge: &Forge,
        change: &mut Change,
    ) -> Result<Need> {
        let verification = situation.policy.behavior.deploy_verification;
        let Some(merged) = change.merged.clone().filter(|_| verification != Verification::Off)
        else {
            return Ok(change.end(Stage::Merged, "nothing is watched after a merge"));
        };
        let is_broken = change.stage == Stage::Broken;
        let commit = if is_broken { &situation.target } else { &merged.commit };
        let mut watched = vec![forge.checks(commit)?];
        if verification == Verification::Full {
            watched.push(forge.deployments(commit)?);
        }
        let any = |signal| watched.iter().any(|it| it.signal == signal);
        let has_passed = |time| pace::until(pace::after(merged.at, time)).is_zero();
        if is_broken {
            let is_mended = any(Signal::Green) && !any(Signal::Red) && !any(Signal::Pending);
            return Ok(if is_mended {
                change.end(Stage::Merged, "the target is green again")
            } else {
                Need::Nothing
            });
        }
        if any(Signal::Red) {
            let evidence =
                watched.into_iter().flat_map(|it| it.failures).collect::<Vec<_>>().join("\n\n");
            let text = format!(
                "Mend {}, which is red since {} was merged as {commit:.10}",
                change.target,
                change.label()
            );
            change.end(
                Stage::Broken,
                "what followed its merge is red; a task to mend that is pinned",
            );
            self.book.atomically(|| {
                self.pin(text, Some(evidence)).and_then(|_| self.book.put(change))
            })?;
            return Ok(Need::Nothing);
        }
        Ok(if any(Signal::Pending) && has_passed(LAST_RUN) {
            change
                .end(Stage::Merged, "unverified: what followed its merge did not end in two hours")
        } else if any(Signal::Pending) || !(any(Signal::Green) || has_passed(FIRST_RUN)) {
            change.wait("it waits for what follows its merge")
        } else if any(Signal::Green) {
            change.end(Stage::Merged, "what followed its merge is green")
        } else {
            change.end(Stage::Merged, "unverified: nothing followed its merge")
        })
    }
}
