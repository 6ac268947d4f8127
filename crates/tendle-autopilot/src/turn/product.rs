//! What a turn leaves for the world: a change, a plan, comments and issues.

use tendle_core::{Name, Result};
use tendle_forge::{inert, title};
use tendle_policy::Violation;

use super::report::Report;
use crate::{
    pilot::Pilot,
    records::{Change, Epic, JobKind, Letter, Outcome, Progress, Stage, Step, Turn},
    situation::Situation,
    text::{cut, hash, line},
};

const MAX_ISSUES: usize = 3;
const MAX_STEP_BYTES: usize = 4 << 10;

impl Pilot<'_> {
    pub(super) fn take_product(
        &self,
        turn: &mut Turn,
        situation: &Situation,
        outcome: Outcome,
        report: &Report,
    ) -> Result<()> {
        let revised = turn.job.change.map(|it| self.book.get::<Change>(it)).transpose()?.flatten();
        let to =
            revised.as_ref().map_or(turn.job.issue, |it| it.pull.as_ref().map(|pull| pull.number));
        let (mut reply, mut after) = (report.reply.trim().to_owned(), None);
        turn.change = turn.job.change;
        match (outcome, turn.commit.clone()) {
            (Outcome::Shipped, Some(commit)) => {
                let mut change = revised
                    .map_or_else(|| self.new_change(turn, situation, report, &commit), Ok)?;
                if let Some(theirs) = self.theirs_after(turn, situation) {
                    (change.pushed, change.theirs) = (Some(theirs.clone()), Some(theirs));
                }
                change.checked.extend(situation.check.as_ref().map(|_| commit.clone()));
                change.commit.clone_from(&commit);
                (turn.change, after) = (Some(change.number), Some((change.number, commit)));
                self.book.put(&change)?;
            }
            (Outcome::Planned, _) => {
                let epic = new_epic(turn, report);
                let steps = epic
                    .steps
                    .iter()
                    .zip(1..)
                    .map(|(step, number)| format!("{number}. {}\n", step.title));
                reply = format!(
                    "{reply}\n\nThe plan, as one pull request for each step:\n\n{}",
                    steps.collect::<String>()
                );
                self.book.put(&epic)?;
            }
            // Whoever asked is owed the reason.
            (Outcome::Answered | Outcome::Declined, _) if reply.is_empty() => {
                reply.clone_from(&report.summary)
            }
            (Outcome::Answered | Outcome::Declined, _) => {}
            // It may tell of work that nobody is going to see.
            _ => return Ok(()),
        }
        if situation.forge.is_none() {
            return Ok(());
        }
        if to.is_some() && !reply.trim().is_empty() {
            self.post(to, String::new(), inert(reply.trim()), after)?;
        }
        if !situation.policy.permissions.create_issues && !report.issues.is_empty() {
            let reason = "it may not open issues".into();
            turn.refuse([Violation {
                rule: "permissions.create_issues".into(),
                path: None,
                reason,
            }]);
            return Ok(());
        }
        let mut issues =
            report.issues.iter().filter(|it| !it.title.trim().is_empty()).take(MAX_ISSUES);
        issues.try_for_each(|it| self.post(None, title(&it.title), inert(&it.body), None))
    }

    fn post(
        &self,
        to: Option<u64>,
        title: String,
        body: String,
        after: Option<(u64, String)>,
    ) -> Result<()> {
        let number = to.map_or_else(|| hash(&[&title]), |to| hash(&[&to.to_string(), &body])).0;
        match self.book.get::<Letter>(number)? {
            Some(known) if known.state != Progress::Dropped => Ok(()),
            _ => self.book.put(&Letter { number, to, title, body, after, state: Progress::Open }),
        }
    }

    fn new_change(
        &self,
        turn: &Turn,
        situation: &Situation,
        report: &Report,
        commit: &str,
    ) -> Result<Change> {
        let (job, branches, title) = (&turn.job, &situation.policy.branches, turn.title(report));
        let epic = job.epic.map(|it| self.book.get::<Epic>(it)).transpose()?.flatten();

        let is_last = epic.as_ref().is_none_or(|epic| epic.done + 1 >= epic.steps.len());
        let link = job
            .issue
            .map(|number| format!("{} #{number}.", if is_last { "Closes" } else { "Part of" }));
        let step =
            epic.as_ref().map(|epic| format!("Step {} of {}.", epic.done + 1, epic.steps.len()));
        let check = if situation.check.is_some() {
            "The policy's check passed on its first commit."
        } else {
            "No check was run."
        };
        let footer = format!("Written by an AI agent under tendle's autopilot. {check}");
        let body =
            [Some(report.description()), step, link, Some(footer), self.repository.lack(commit)?]
                .into_iter()
                .flatten()
                .filter(|it| !it.is_empty());
        Ok(Change {
            number: turn.number,
            stage: Stage::Unpublished,
            body: body.collect::<Vec<_>>().join("\n\n"),
            branch: format!(
                "{}{}-{commit:.6}",
                branches.prefix,
                Name::resembling(&title).as_str().trim_end_matches('-')
            ),
            target: branches.target.clone(),
            title,
            issue: job.issue,
            epic: job.epic,
            is_proposal: job.kind == JobKind::Proposal || epic.is_some_and(|it| it.is_proposal),
            is_mend: job.is_mend,
            ..Change::default()
        })
    }
}

fn new_epic(turn: &Turn, report: &Report) -> Epic {
    let step =
        |it: &Step| Step { title: line(&it.title, 200), detail: cut(&it.detail, MAX_STEP_BYTES) };
    let is_proposal = turn.job.kind == JobKind::Proposal;
    Epic {
        number: turn.number,
        title: turn.title(report),
        brief: if is_proposal { "Your own proposal.".into() } else { turn.job.brief.clone() },
        issue: turn.job.issue,
        is_proposal,
        steps: report.steps.iter().map(step).collect(),
        done: 0,
        state: Progress::Open,
    }
}
