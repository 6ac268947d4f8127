//! Closes a turn: what was learnt, what is left to do, and whether the loop may go on.

use std::{thread, time::Duration};

use jiff::Timestamp;
use tendle_api::session::Target;
use tendle_core::{Code, Error, Money, Result};
use tendle_policy::Freshness;

use super::report::Report;
use crate::{
    pilot::Pilot,
    records::{
        Attempts, Change, Dream, Epic, JobKind, Outcome, Progress, Standing, Subject, Task, Turn,
    },
    situation::Situation,
    text::{cut, line},
};

/// The breaker trips at so many failed or declined turns, or turns of any kind, since one shipped.
const MAX_FAILURES: u32 = 3;
const MAX_BARREN_TURNS: u32 = 10;
const MAX_ANSWER_BYTES: usize = 16 << 10;
/// The commits of so many turns are kept, shipped or not.
const KEPT_COMMITS: u64 = 200;
/// A call is settled about a second after its client has gone.
const SETTLING: [Duration; 30] = [Duration::from_millis(100); 30];

pub struct Ending {
    pub outcome: Outcome,
    pub reason: String,
    pub report: Box<Report>,
    pub drafts: Vec<Subject>,
}

impl Ending {
    pub fn new(outcome: Outcome, reason: impl Into<String>, report: Report) -> Self {
        Self {
            outcome,
            reason: line(&reason.into(), 1000),
            report: report.into(),
            drafts: Vec::new(),
        }
    }

    pub fn bare(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self::new(outcome, reason, Report::default())
    }
}

impl Pilot<'_> {
    /// Ends its program, and counts the last of what that has spent.
    pub(super) fn stop_agent(&self, turn: &mut Turn) -> Result<()> {
        let session = &Target::Id(turn.conversation()?.session);
        let (mut instance, mut pauses) = (self.daemon.end(session)?, SETTLING.into_iter());
        while instance.as_ref().is_some_and(|it| it.usage.open_calls > 0)
            && let Some(pause) = pauses.next()
        {
            thread::sleep(pause);
            instance = self.daemon.show(session)?;
        }
        instance.map_or(Ok(()), |instance| self.account(turn, &instance))
    }

    pub(super) fn end_turn(
        &self,
        turn: &mut Turn,
        situation: Option<&Situation>,
        mut ending: Ending,
    ) -> Result<()> {
        let (session, outcome) = (Target::Id(turn.conversation()?.session), ending.outcome);
        if matches!(
            outcome,
            Outcome::OverBudget
                | Outcome::Failed
                | Outcome::Abandoned
                | Outcome::Declined
                | Outcome::Planned
        ) {
            self.salvage(turn);
        }
        self.stop_agent(turn)?;
        // The work must not depend on memory.
        match self.learn(turn, outcome, &ending.reason, &ending.report) {
            Ok(prunes) => ending.drafts.extend(prunes),
            Err(error) => self.host.say(&format!("not all that it learnt is kept: {error}")),
        }
        if outcome == Outcome::Shipped {
            self.repository.keep(
                &format!("changes/{}", turn.job.change.unwrap_or(turn.number)),
                turn.commit.as_deref(),
            )?;
        }
        if matches!(outcome, Outcome::Answered | Outcome::Declined) {
            let Report { summary, reply, .. } = &*ending.report;
            turn.answer = cut(format!("{summary}\n\n{reply}").trim(), MAX_ANSWER_BYTES);
        }
        self.book.atomically(|| {
            if let Some(situation) = situation {
                self.take_product(turn, situation, outcome, &ending.report)?;
            }
            if outcome == Outcome::Dreamt || !ending.drafts.is_empty() {
                self.book.put(&Dream::stage(
                    turn.number,
                    turn.job.groups.clone(),
                    ending.drafts,
                ))?;
            }
            (turn.outcome, turn.reason, turn.ended_at) =
                (Some(outcome), ending.reason, Some(Timestamp::now()));
            (turn.conversation, turn.job.brief, turn.job.groups) = Default::default();
            self.settle_job(turn, outcome)?;
            self.book.update(|standing| count_progress(standing, turn, outcome))?;
            self.book.put(turn)
        })?;
        let cost = Money::from_micros(turn.spend.dollars);
        self.host.say(&format!("turn {}: {outcome}, {cost}: {}", turn.number, turn.reason));
        if turn.answer != turn.reason {
            turn.answer.lines().for_each(|line| self.host.say(&format!("      {line}")));
        }
        self.daemon.remove(&session)?;
        if let Some(old) = turn.number.checked_sub(KEPT_COMMITS) {
            self.repository.keep(&format!("turns/{old}"), None)?;
        }
        situation.map_or(Ok(()), |it| self.consider_freshness(turn, &it.policy.freshness))?;
        self.repository.tidy()
    }

    /// Notes how the job went, and closes what it was for once it has no further turn.
    fn settle_job(&self, turn: &Turn, outcome: Outcome) -> Result<()> {
        let (job, number) = (&turn.job, Attempts::id_of(&turn.job));
        let mut attempts =
            self.book.get(number)?.unwrap_or(Attempts { number, ..Attempts::default() });
        match outcome {
            Outcome::Abandoned => return Ok(()),
            // Another turn would only spend as much again.
            Outcome::OverBudget => attempts.set_aside(),
            _ if outcome.is_failure() => attempts.failures += 1,
            _ => attempts.is_done = true,
        }
        attempts.last_reason.clone_from(&turn.reason);
        self.book.put(&attempts)?;
        let is_over = attempts.is_done || attempts.is_set_aside();
        let has_worked = attempts.is_done && outcome != Outcome::Declined;
        self.book.amend(job.change, |change: &mut Change| {
            change.turns += 1;
            if job.kind == JobKind::Review && is_over {
                change.held =
                    (!has_worked).then(|| format!("its turn for a comment ended as {outcome}"));
            }
            change.handled.extend(job.comments.iter().filter(|_| is_over).cloned());
            change.repairs = if job.kind == JobKind::Review {
                0
            } else {
                change.repairs + u32::from(job.kind == JobKind::Repair)
            };
        })?;
        let state = if has_worked { Progress::Done } else { Progress::Dropped };
        self.book.amend(job.task.filter(|_| is_over), |task: &mut Task| task.state = state)?;
        self.book.amend(job.epic.filter(|_| is_over), |epic: &mut Epic| match outcome {
            Outcome::Shipped => {}
            Outcome::Answered => epic.advance(),
            _ => epic.state = Progress::Dropped,
        })
    }

    fn consider_freshness(&self, turn: &Turn, freshness: &Freshness) -> Result<()> {
        let standing: Standing = self.book.only()?;
        let since = turn.number - standing.fresh_after.min(turn.number);
        let recent = self.book.last::<Turn>(freshness.cadence_cycles.min(since).min(100) as u32)?;
        let failed = recent.iter().filter(|it| it.outcome.is_some_and(Outcome::is_failure)).count();
        let is_due =
            since.is_multiple_of(freshness.cadence_cycles.max(1)) && failed * 2 > recent.len();
        let is_stuck =
            standing.failures == MAX_FAILURES - 1 && turn.outcome.is_some_and(Outcome::is_failure);
        match freshness.enabled && (is_due || is_stuck) {
            true => self.start_afresh("after repeated failure"),
            false => Ok(()),
        }
    }
}

fn count_progress(standing: &mut Standing, turn: &Turn, outcome: Outcome) {
    let (failures, barren) = (standing.failures, standing.barren_turns);
    (standing.failures, standing.barren_turns) = match outcome {
        Outcome::Abandoned => (failures, barren),
        Outcome::Shipped => (0, 0),
        // Finding nothing to propose is no lack of progress: it then rests until the target moves.
        Outcome::Answered | Outcome::Declined if turn.job.kind == JobKind::Proposal => {
            (failures, barren)
        }
        Outcome::Answered | Outcome::Planned | Outcome::Dreamt => (failures, barren + 1),
        _ => (failures + 1, barren + 1),
    };
    let why = match standing {
        Standing { failures: MAX_FAILURES.., .. } => {
            format!("{} turns have got nowhere", standing.failures)
        }
        Standing { barren_turns: MAX_BARREN_TURNS.., .. } => {
            format!("{} turns in a row shipped nothing", standing.barren_turns)
        }
        _ => return,
    };
    let message =
        format!("the breaker has stopped it: {why}; the last was {outcome}: {}", turn.reason);
    let hint = "see `tendle autopilot watch`, mend the cause, and run `tendle autopilot start`";
    standing.halted = Some(Error::new(Code::Halted, message, hint));
}
