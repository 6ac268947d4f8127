//! Judges what the agent has left: its report, the policy on its diff, and then the check.

use tendle_api::session::Target;
use tendle_core::{Code, Result};
use tendle_forge::{inert, title};
use tendle_policy::Violation;

use super::{
    ending::Ending,
    report::{Action, DreamReport, MAX_STEPS, PATH, Report},
};
use crate::{
    dream::subjects_of,
    pilot::Pilot,
    prompt::{may_plan, send_back},
    records::{Change, JobKind, Outcome, Turn},
    situation::Situation,
    text::{cut, line},
};

const MAX_REFUSALS: usize = 50;
const MAX_SUMMARY_BYTES: usize = 8 << 10;

pub enum Verdict {
    End(Ending),
    /// How it ends if it has no try left, and otherwise what the agent is told.
    Back(Ending, String),
}

fn back(outcome: Outcome, fault: &str, evidence: &str, report: Report) -> Verdict {
    let ending = Ending::new(outcome, format!("{fault} {}", line(evidence, 400)), report);
    Verdict::Back(ending, send_back(fault, evidence))
}

impl Turn {
    pub(super) fn refuse(&mut self, violations: impl IntoIterator<Item = Violation>) {
        for violation in violations {
            if self.refusals.len() < MAX_REFUSALS && !self.refusals.contains(&violation) {
                self.refusals.push(violation);
            }
        }
    }

    /// Of its commit, and of a new pull request.
    pub(super) fn title(&self, report: &Report) -> String {
        title(if report.title.trim().is_empty() { &self.job.title } else { &report.title })
    }
}

impl Report {
    pub(super) fn description(&self) -> String {
        inert(&cut(self.summary.trim(), MAX_SUMMARY_BYTES))
    }
}

impl Pilot<'_> {
    pub(super) fn verify(&self, turn: &mut Turn, situation: &Situation) -> Result<Verdict> {
        let session = &Target::Id(turn.conversation()?.session);
        let unusable = |why: &str| {
            back(
                Outcome::Failed,
                &format!("The report {PATH} cannot be used."),
                why,
                Report::default(),
            )
        };
        if turn.job.kind == JobKind::Dream {
            let report = self
                .report::<DreamReport>(session)?
                .and_then(|it| it.ok_or("it is missing".into()));
            return Ok(match report.and_then(|report| subjects_of(report, &turn.job.groups)) {
                Ok(drafts) => {
                    let reason = format!("{} drafts are staged", drafts.len());
                    Verdict::End(Ending { drafts, ..Ending::bare(Outcome::Dreamt, reason) })
                }
                Err(why) => unusable(&why),
            });
        }
        let report = match self.report::<Report>(session)? {
            Ok(report) => report.unwrap_or_default(),
            Err(why) => return Ok(unusable(&why)),
        };
        let said =
            line(if report.summary.is_empty() { &report.reply } else { &report.summary }, 400);
        let outcome = match report.action {
            Action::Decline => Outcome::Declined,
            Action::Plan if !may_plan(situation, &turn.job) => {
                let reason = "this job cannot be split into a plan";
                let rule = (!situation.policy.permissions.create_epics)
                    .then_some("permissions.create_epics");
                turn.refuse(rule.map(|rule| Violation {
                    rule: rule.into(),
                    path: None,
                    reason: reason.into(),
                }));
                return Ok(back(Outcome::Refused, "The policy refuses a plan.", reason, report));
            }
            Action::Plan if !(2..=MAX_STEPS).contains(&report.steps.len()) => {
                return Ok(unusable(&format!("a plan has 2 to {MAX_STEPS} steps")));
            }
            Action::Plan => Outcome::Planned,
            Action::Answer | Action::Change => {
                return self.verify_files(turn, situation, report, said);
            }
        };
        Ok(Verdict::End(Ending::new(outcome, said, report)))
    }

    fn verify_files(
        &self,
        turn: &mut Turn,
        situation: &Situation,
        report: Report,
        said: String,
    ) -> Result<Verdict> {
        // Ours is the last paragraph, where git looks for trailers.
        let message =
            [turn.title(&report), report.description(), format!("Autopilot-Turn: {}", turn.number)];
        let message: Vec<_> = message.into_iter().filter(|it| !it.is_empty()).collect();
        let commit = match self.commit_work(turn, &message.join("\n\n")) {
            Err(error) if matches!(error.code, Code::WorkspaceTooLarge | Code::Damaged) => {
                return Ok(back(
                    Outcome::Refused,
                    "Your changes cannot be taken.",
                    &error.message,
                    report,
                ));
            }
            commit => commit?,
        };
        let Some(commit) = commit else {
            return Ok(Verdict::End(match report.action {
                Action::Answer => Ending::new(Outcome::Answered, said, report),
                _ => Ending::new(
                    Outcome::NoChange,
                    "it changed nothing, and did not say why",
                    report,
                ),
            }));
        };
        if report.action == Action::Answer && turn.job.merges.is_none() {
            let why = "it says \"answer\", and files have changed; undo that, or say \"change\"";
            return Ok(back(Outcome::Failed, "The report does not fit the files.", why, report));
        }
        for path in &turn.conflicts {
            let content = self.repository.read(&commit, path)?.unwrap_or_default();
            if content.split(|byte| *byte == b'\n').any(|line| line.starts_with(b"<<<<<<< ")) {
                return Ok(back(
                    Outcome::Failed,
                    "A file still has conflict markers.",
                    path,
                    report,
                ));
            }
        }
        let change = turn.job.change.map(|it| self.book.get::<Change>(it)).transpose()?.flatten();
        let theirs = self.theirs_after(turn, situation).or(change.and_then(|it| it.theirs));
        let violations = situation.judge(&self.repository.diff(
            &situation.target,
            &commit,
            theirs.as_deref(),
        )?);
        if !violations.is_empty() {
            let evidence: Vec<_> =
                violations.iter().take(MAX_REFUSALS).map(ToString::to_string).collect();
            turn.refuse(violations);
            return Ok(back(
                Outcome::Refused,
                "The policy refuses the change.",
                &evidence.join("\n"),
                report,
            ));
        }
        let Some(failure) = self.check(situation, &commit)? else {
            return Ok(Verdict::End(Ending::new(Outcome::Shipped, turn.title(&report), report)));
        };
        turn.failed_checks += 1;
        let hosts = failure
            .refused_hosts
            .iter()
            .map(|host| format!("The policy does not allow the host {host}.\n"));
        let fault = format!("In a new copy of the repository, {}.", failure.summary());
        Ok(back(
            Outcome::CheckFailed,
            &fault,
            &(hosts.collect::<String>() + &failure.output),
            report,
        ))
    }

    /// The commit of somebody else's that this turn merges, if it is not the target's.
    pub(super) fn theirs_after(&self, turn: &Turn, situation: &Situation) -> Option<String> {
        turn.job.merges.clone().filter(|other| !self.repository.descends(&situation.target, other))
    }

    /// `None` if the agent's files are as they were.
    fn commit_work(&self, turn: &mut Turn, message: &str) -> Result<Option<String>> {
        let (conversation, repository) = (turn.conversation()?, &self.repository);
        let set =
            self.daemon.block_on(self.daemon.remote.changes(&Target::Id(conversation.session)))?;
        let tree = repository.changed_tree(&conversation.base, &set.changes)?;
        turn.commit = match &turn.parents[..] {
            [only] if repository.tree_of(only)? == tree => None,
            parents => Some(repository.commit(&tree, parents, message)?),
        };
        repository.keep(&format!("turns/{}", turn.number), turn.commit.as_deref())?;
        Ok(turn.commit.clone())
    }

    /// Keeps unfinished work as a commit, if there is any and it can be had.
    pub(super) fn salvage(&self, turn: &mut Turn) -> Option<String> {
        let is_work = turn.job.kind != JobKind::Dream;
        is_work.then(|| self.commit_work(turn, "Unfinished work").ok()).flatten().flatten()
    }
}
