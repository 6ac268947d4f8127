//! Merges what is allowed, green and as it was checked.

use std::{thread, time::Duration};

use jiff::Timestamp;
use tendle_core::Result;
use tendle_forge::{Checks, Forge, Merge, Signal};
use tendle_policy::{Action, touches_migrations};

use super::{
    Need,
    follow::merge_job,
    gate::{Ask, Gate},
    publish::violations,
};
use crate::{
    pace,
    pilot::Pilot,
    records::{Change, Clash, Merged, Mode, Stage},
    situation::Situation,
};

/// CI has this long to show itself after a push or a new pull request.
const FIRST_STATUS: Duration = Duration::from_secs(15);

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
        // What a push has turned green may not be all that the pull request sets off.
        let grace = pace::until(pace::after(change.published_at, FIRST_STATUS));
        if (ci.signal == Signal::Absent || situation.has_ci) && !grace.is_zero() {
            if mode == Mode::Loop {
                return Ok(change.wait("CI may still begin"));
            }
            thread::sleep(grace.min(FIRST_STATUS));
            return Ok(Need::AnotherLook);
        }
        let Some(pull) = change.pull.clone() else { return Ok(Need::Nothing) };
        let title =
            format!("merge #{} at {:.10} into {}", pull.number, change.commit, change.target);
        let detail = &|| Ok(format!("{}\n{}", change.title, pull.url));
        let ask = Ask {
            action: Action::Merge,
            title,
            identity: &change.commit,
            change: Some(change),
            detail,
        };
        match self.gate(situation, &ask)? {
            Gate::Open if change.is_resting() => return Ok(Need::Nothing),
            Gate::Open => {}
            Gate::Waiting(note) => return Ok(change.wait(note)),
            Gate::Denied(note) => {
                change.held = Some(note);
                return Ok(Need::AnotherLook);
            }
        }
        if let Some(need) = self.try_merge(situation, change)? {
            return Ok(need);
        }
        change.is_merging = true;
        self.book.put(change)?;
        Ok(match forge.merge(pull.number, &change.commit)? {
            Merge::Merged { commit } => change.has_merged(commit),
            Merge::Refused(why) => {
                change.rest();
                change.wait(format!("the forge does not merge it: {why}"))
            }
        })
    }

    /// `None` once the check has passed on what the target would become.
    fn try_merge(&self, situation: &Situation, change: &mut Change) -> Result<Option<Need>> {
        if self.repository.descends(&change.commit, &situation.target) {
            return Ok(None);
        }
        let between = [change.commit.clone(), situation.target.clone()];
        Ok(match change.clash.clone().filter(|it| it.between == between) {
            Some(Clash { output: None, .. }) => None,
            Some(Clash { output, .. }) => {
                let why = format!("the check fails on its merge with {}", change.target);
                Some(merge_job(change, &situation.target, &why, output.as_deref()))
            }
            None if self.has_tried_merge.replace(true) => {
                Some(change.wait("its merge is yet to be checked"))
            }
            None => {
                let tree = self.repository.merge(&between[0], &between[1])?.tree;
                let merged = self.repository.commit(&tree, &between, "Trial merge")?;
                let output = self.check(situation, &merged)?.map(|failure| failure.output);
                change.clash = Some(Clash { between, output });
                Some(Need::AnotherLook)
            }
        })
    }

    fn obstacle(
        &self,
        situation: &Situation,
        forge: &Forge,
        change: &Change,
        ci: &Checks,
    ) -> Result<Option<String>> {
        let permissions = &situation.policy.permissions;
        let for_a_person = |why: &str| Ok(Some(format!("{why}, so it waits for a person")));
        if !permissions.merge {
            return for_a_person("permissions.merge is off");
        } else if change.theirs.is_some() {
            return for_a_person("somebody else has moved its head");
        } else if !change.checked.contains(&change.commit) {
            return for_a_person("no check has passed on it");
        } else if let Some(why) = &change.held {
            return for_a_person(why);
        }
        // The target may have moved a file of the change to where it may not be edited.
        let diff = self.repository.landing(&situation.target, &change.commit)?;
        if let Some(violation) = violations(situation, change, &diff).first() {
            return for_a_person(&format!("the policy refuses its merge ({violation})"));
        }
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
}
