//! The push and the pull request. Each can be repeated after a crash.

use jiff::Timestamp;
use tendle_core::Result;
use tendle_forge::PullState;
use tendle_policy::{Action, Violation};

use super::gate::{Ask, Gate};
use crate::{
    pilot::Pilot,
    records::{Change, Pull, Stage, Turn},
    repository::Diff,
    situation::Situation,
};

impl Pilot<'_> {
    pub(super) fn publish_change(&self, situation: &Situation, change: &mut Change) -> Result<()> {
        if change.is_resting() {
            return Ok(());
        }
        if !change.is_pushed() {
            self.push(situation, change)?;
        }
        if change.stage != Stage::Unpublished {
            return Ok(());
        }
        let Some(forge) = &situation.forge else {
            if change.is_pushed() {
                change.end(Stage::Open, change.local_advice());
            }
            return Ok(());
        };
        // It is asked beside the push, so that a person can answer both at once.
        let ask = Ask {
            action: Action::CreatePull,
            title: format!("open a pull request from {} to {}", change.branch, change.target),
            identity: &change.commit,
            change: Some(change),
            detail: &|| Ok(format!("{}\n\n{}", change.title, change.body)),
        };
        match self.gate(situation, &ask)? {
            _ if !change.is_pushed() => {}
            Gate::Waiting(note) => _ = change.wait(note),
            Gate::Denied(note) => _ = change.end(Stage::Denied, note),
            Gate::Open => {
                let pull = forge.ensure_pull(
                    &change.branch,
                    &change.target,
                    &change.title,
                    &change.body,
                )?;
                change.end(Stage::Open, pull.url.clone());
                (change.published_at, change.rebuffs) = (Timestamp::now(), 0);
                change.pull = Some(Pull { number: pull.number, url: pull.url });
            }
        }
        Ok(())
    }

    fn push(&self, situation: &Situation, change: &mut Change) -> Result<()> {
        if !self.may_push(situation, change)? {
            return Ok(());
        }
        let situation = &self.situation()?;
        let head = situation.remote().head_of(&change.branch)?;
        // We may have died between the push and the note of it.
        if head.as_ref() != Some(&change.commit) {
            if !self.may_push(situation, change)? {
                return Ok(());
            }
            if let Some((forge, pull)) = situation.forge.as_ref().zip(change.pull.as_ref())
                && !matches!(forge.pull(pull.number)?.state, PullState::Open)
            {
                return Ok(());
            }
            let diff = self.repository.diff(
                &situation.target,
                &change.commit,
                change.theirs.as_deref(),
            )?;
            let violations = violations(situation, change, &diff);
            if let Some(first) = violations.first() {
                give_up(change, Stage::Refused, format!("the policy now refuses it: {first}"));
                let record = |turn: &mut Turn| turn.refusals.extend(violations);
                return self.book.amend(Some(change.number), record);
            }
            if change.pushed.is_some() && head != change.pushed {
                change.wait("somebody else has moved its branch");
                return Ok(());
            }
            self.repository.push(
                situation.remote(),
                &change.branch,
                &change.commit,
                head.as_deref().and(change.pushed.as_deref()),
            )?;
        }
        (change.pushed, change.published_at) = (Some(change.commit.clone()), Timestamp::now());
        change.rebuffs = 0;
        change.wait(format!("{:.10} is pushed", change.commit));
        self.book.put(change)
    }

    fn may_push(&self, situation: &Situation, change: &mut Change) -> Result<bool> {
        let place =
            situation.forge.as_ref().map_or("your repository".into(), |it| it.place().to_string());
        let detail = || {
            let base = self.repository.diff(&situation.target, &change.commit, None)?.base;
            let patch =
                self.repository.patch(change.pushed.as_ref().unwrap_or(&base), &change.commit)?;
            Ok(format!("{}\n\n{patch}", self.repository.message_of(&change.commit)?))
        };
        let title = format!("push {:.10} to {} of {place}", change.commit, change.branch);
        let ask = Ask {
            action: Action::Push,
            title,
            identity: &change.commit,
            change: Some(change),
            detail: &detail,
        };
        match self.gate(situation, &ask)? {
            Gate::Open => return Ok(true),
            Gate::Waiting(note) => _ = change.wait(note),
            Gate::Denied(note) => give_up(change, Stage::Denied, note),
        }
        Ok(false)
    }
}

pub(super) fn violations(situation: &Situation, change: &Change, diff: &Diff) -> Vec<Violation> {
    let branches = &situation.policy.branches;
    let misplaced = |rule: &str, reason| vec![Violation { rule: rule.into(), path: None, reason }];
    if !change.branch.starts_with(&branches.prefix) {
        return misplaced("branches.prefix", format!("{} is not under it", change.branch));
    }
    if change.target != branches.target {
        return misplaced("branches.target", format!("the change is for {}", change.target));
    }
    situation.judge(diff)
}

/// Of a revision, only the revision is given up.
fn give_up(change: &mut Change, stage: Stage, note: String) {
    match &change.pushed {
        Some(pushed) => {
            change.held = Some(format!("its last revision was not pushed ({note})"));
            (change.commit, change.note) = (pushed.clone(), note);
        }
        None => _ = change.end(stage, note),
    }
}
