//! What others have done with a change, and what it needs for that.

use tendle_core::Result;
use tendle_forge::{Comment, Forge, PullState, Signal};

use super::Need;
use crate::{
    memory::CUE_BYTES,
    pilot::Pilot,
    prompt::brief,
    records::{Change, Job, JobKind, Mode, Stage},
    repository::Fit,
    situation::Situation,
    text::{hash, line},
};

/// A bot that passes for a person could otherwise keep a pull request going for ever.
const MAX_TURNS: u32 = 20;
const MAX_REPAIRS: u32 = 3;

impl Pilot<'_> {
    pub(super) fn follow(
        &self,
        situation: &Situation,
        change: &mut Change,
        mode: Mode,
    ) -> Result<Need> {
        let (Some(forge), Some(number)) =
            (&situation.forge, change.pull.as_ref().map(|it| it.number))
        else {
            return match change.stage {
                Stage::Unpublished => {
                    self.publish_change(situation, change).map(|()| Need::Nothing)
                }
                _ if change.pull.is_some() => Ok(change.wait("the policy names no forge any more")),
                _ => self.follow_branch(situation, change),
            };
        };
        if change.stage != Stage::Open {
            return self.watch_merge(situation, forge, change);
        }
        let pull = forge.pull(number)?;
        let without = if change.is_pushed() { "" } else { ", without its last revision" };
        match pull.state {
            PullState::Closed => return Ok(change.end(Stage::Closed, "it was closed on the forge")),
            PullState::Merged { commit } if change.is_merging => {
                return Ok(change.has_merged(commit));
            }
            PullState::Merged { .. } => {
                // Or the next step of an epic could begin on a target that lacks this one.
                change.end(Stage::Merged, format!("a person has merged it{without}"));
                return Ok(Need::AnotherLook);
            }
            PullState::Open => change.is_merging = false,
        }
        let is_known = pull.head == change.commit || change.pushed.as_ref() == Some(&pull.head);
        // Just after a push, a pull request may still tell of the head before it.
        if !is_known && forge.head_of(&change.branch)?.as_ref() == Some(&pull.head) {
            self.repository.fetch(
                situation.remote(),
                &pull.head,
                &format!("theirs/{}", change.number),
            )?;
            // If they took commits away, a revision that builds on those goes with them.
            if !change.is_pushed() && !self.repository.descends(&change.commit, &pull.head) {
                let why = "somebody else has added to the branch";
                return Ok(merge_job(change, &pull.head, why, None));
            }
            change.commit.clone_from(&pull.head);
            (change.pushed, change.theirs) = (Some(pull.head.clone()), Some(pull.head.clone()));
        }
        if !change.is_pushed() {
            return self.publish_change(situation, change).map(|()| Need::Nothing);
        }

        let feedback = forge.feedback(number)?;
        if let Some(need) = review_job(situation, forge, change, &feedback.comments)? {
            return Ok(need);
        }
        if !self.repository.merge(&change.commit, &situation.target)?.conflicts.is_empty() {
            let why = format!("it conflicts with {}", change.target);
            return Ok(merge_job(change, &situation.target, &why, None));
        }
        let checks = forge.checks(&change.commit)?;
        change.has_had_ci |= checks.signal != Signal::Absent;
        if checks.signal == Signal::Red {
            if change.repairs >= MAX_REPAIRS {
                return Ok(change.wait(format!(
                    "CI is red after {MAX_REPAIRS} repairs; a comment makes it try again"
                )));
            }
            let text = brief::repair(change, &checks.failures);
            return Ok(revise(change, JobKind::Repair, &change.commit.clone(), "CI is red", text));
        }
        let objector = feedback.changes_requested_by.first();
        let obstacle = match objector {
            Some(author) => Some(format!("{} has requested changes", author.login)),
            None if pull.is_draft => Some("it is a draft".into()),
            None if pull.target != change.target => {
                Some(format!("its base is now {}", pull.target))
            }
            None => (pull.head != change.commit).then(|| "its head has moved".into()),
        };
        match obstacle {
            Some(obstacle) => Ok(change.wait(obstacle)),
            None => self.merge(situation, forge, change, &checks, mode),
        }
    }

    /// A local branch is the user's from the moment that it exists.
    fn follow_branch(&self, situation: &Situation, change: &mut Change) -> Result<Need> {
        let Fit { is_merged, conflict } = self.repository.fit(&change.commit, &situation.target)?;
        Ok(match conflict {
            _ if is_merged => change.end(Stage::Merged, format!("{} has it", change.target)),
            _ if situation.remote().head_of(&change.branch)?.is_none() => {
                change.end(Stage::Closed, "its branch was deleted")
            }
            Some(path) => change.wait(format!(
                "it conflicts with {} in {path}; merge it by hand, or delete it",
                change.target
            )),
            None => change.wait(change.local_advice()),
        })
    }
}

/// `state` is what has to change for there to be another such job.
fn revise(change: &mut Change, kind: JobKind, state: &str, why: &str, brief: String) -> Need {
    if change.turns >= MAX_TURNS {
        return change.wait(format!("{why}, and it has had all of its {MAX_TURNS} turns"));
    }
    change.note = why.into();
    Need::Turn(Box::new(Job {
        kind,
        key: format!("{kind} {} {state}", change.number),
        title: format!("{}: {why}", change.label()),
        brief,
        cue: change.title.clone(),
        change: Some(change.number),
        ..Job::default()
    }))
}

pub(super) fn merge_job(change: &mut Change, other: &str, why: &str, output: Option<&str>) -> Need {
    let (state, text) =
        (format!("{} {other}", change.commit), brief::conflict(change, why, output));
    match revise(change, JobKind::Conflict, &state, why, text) {
        Need::Turn(job) => Need::Turn(Job { merges: Some(other.into()), ..*job }.into()),
        need => need,
    }
}

fn review_job(
    situation: &Situation,
    forge: &Forge,
    change: &mut Change,
    all: &[Comment],
) -> Result<Option<Need>> {
    let (mut requests, mut others) = (Vec::new(), Vec::new());
    for comment in all.iter().filter(|it| !it.body.trim().is_empty()) {
        let is_new = !comment.is_ours && !change.handled.contains(&comment.id);
        match is_new && situation.trusts(forge, &comment.author)? {
            true => requests.push(comment),
            false => others.push(comment),
        }
    }
    requests.truncate(brief::MOST_REQUESTS);
    let Some(first) = requests.first() else { return Ok(None) };
    let ids: Vec<_> = requests.iter().map(|it| it.id.as_str()).collect();
    let (why, text) = (
        format!("{} has commented", first.author.login),
        brief::review(change, &requests, &others),
    );
    Ok(Some(match revise(change, JobKind::Review, &hash(&ids).to_string(), &why, text) {
        Need::Turn(job) => Need::Turn(
            Job {
                cue: line(&format!("{} {}", job.cue, first.body), CUE_BYTES),
                comments: ids.into_iter().map(Into::into).collect(),
                ..*job
            }
            .into(),
        ),
        need => need,
    }))
}
