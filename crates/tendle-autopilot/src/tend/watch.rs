//! What follows a merge of ours, as `deploy_verification` says.

use std::time::Duration;

use tendle_core::Result;
use tendle_forge::{Checks, Forge, Kind, Signal};
use tendle_policy::Verification;

use super::Need;
use crate::{
    pace,
    pilot::Pilot,
    records::{Change, Progress, Stage, Task},
    situation::Situation,
};

/// Workflows and deployments have this long to begin, and then to end.
const FIRST_RUN: Duration = Duration::from_secs(120);
const LAST_RUN: Duration = Duration::from_secs(2 * 3600);

impl Pilot<'_> {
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
        if verification == Verification::Full && forge.place().kind == Kind::GitHub {
            watched.push(forge.deployments(commit)?);
        }
        let any = |signal| watched.iter().any(|it| it.signal == signal);
        let has_passed = |time| pace::until(pace::after(merged.at, time)).is_zero();
        Ok(match (any(Signal::Red), any(Signal::Pending), any(Signal::Green)) {
            (false, false, true) if is_broken => {
                let drop = |task: &mut Task| task.state = task.state.max(Progress::Done);
                self.book.amend(change.mend, drop)?;
                change.end(Stage::Merged, "the target is green again")
            }
            _ if is_broken => Need::Nothing,
            (true, ..) => self.book.atomically(|| self.note_break(change, commit, &watched))?,
            (_, true, _) if has_passed(LAST_RUN) => change
                .end(Stage::Merged, "unverified: what followed its merge did not end in two hours"),
            (_, is_pending, _) if is_pending || (any(Signal::Absent) && !has_passed(FIRST_RUN)) => {
                change.wait("it waits for what follows its merge")
            }
            (.., true) => change.end(Stage::Merged, "what followed its merge is green"),
            _ => change.end(Stage::Merged, "unverified: nothing followed its merge"),
        })
    }

    fn note_break(&self, change: &mut Change, commit: &str, watched: &[Checks]) -> Result<Need> {
        // The cause may lie outside the code, and each guess would be merged.
        if change.is_mend {
            return Ok(change.end(
                Stage::Broken,
                "the target is still red after this mend, and needs a person",
            ));
        }
        let evidence: Vec<_> = watched.iter().flat_map(|it| it.failures.clone()).collect();
        let text = format!(
            "Mend {}, which is red since {} was merged as {commit:.10}",
            change.target,
            change.label()
        );
        change.mend = Some(self.pin(text, Some(evidence.join("\n\n")))?.number);
        let need = change
            .end(Stage::Broken, "what followed its merge is red; a task to mend that is pinned");
        self.book.put(change).map(|()| need)
    }
}
