//! What happens to finished work between turns. None of it calls a model.
//!
//! ```text
//! unpublished ─gate, push─► open ─gate, merge─► verifying ─► merged
//!      │                   │  ▲ review, red CI,     └─► broken ─┘
//!      ▼                   │  └ conflict: a turn
//! denied, refused          └─► closed, or merged by a person
//! ```

mod follow;
mod gate;
mod letters;
mod merge;
mod publish;
mod watch;

use tendle_core::{Code, Result};

use crate::{
    pilot::Pilot,
    records::{Change, Epic, Job, Mode, Progress, Stage},
    situation::Situation,
};

/// What a change needs next.
pub enum Need {
    Nothing,
    Turn(Box<Job>),
    /// The situation is out of date.
    AnotherLook,
}

impl Pilot<'_> {
    /// Returns the jobs that the changes call for, unless it is time for another look.
    /// `in_hand` is the change that an unfinished turn revises.
    pub fn tend(
        &self,
        situation: &Situation,
        mode: Mode,
        in_hand: Option<u64>,
    ) -> Result<Option<Vec<Job>>> {
        self.asked.take();
        let mut jobs = Vec::new();
        for mut change in
            self.book.open_ones::<Change>()?.into_iter().filter(|it| Some(it.number) != in_hand)
        {
            match self.attend(&mut change, |change| self.follow(situation, change, mode))? {
                Some(Need::AnotherLook) => return Ok(None),
                Some(Need::Turn(job)) => jobs.push(*job),
                Some(Need::Nothing) | None => {}
            }
        }
        self.has_tried_merge.set(false);
        self.send_letters(situation)?;
        self.end_other_gates().map(|()| Some(jobs))
    }

    /// The part that is quick and needs no sandbox, and so is done during a turn too.
    pub fn publish(&self, situation: &Situation) -> Result<()> {
        for mut change in self.book.open_ones::<Change>()? {
            if change.stage <= Stage::Open {
                self.attend(&mut change, |change| self.publish_change(situation, change))?;
            }
        }
        self.send_letters(situation)
    }

    /// Saves what `work` has made of `change`. `None` after a problem that is this change's alone.
    fn attend<T>(
        &self,
        change: &mut Change,
        work: impl FnOnce(&mut Change) -> Result<T>,
    ) -> Result<Option<T>> {
        let (stage, note, problem) = (change.stage, change.note.clone(), change.problem.take());
        let outcome = work(change);
        let is_own = |code| matches!(code, Code::ForgeRefused | Code::Io);
        let failure = outcome.as_ref().err().filter(|error| is_own(error.code)).cloned();
        let has_failed = failure.is_some();
        if has_failed {
            change.rest();
        }
        change.problem = failure.or(problem.clone().filter(|_| change.is_resting()));
        self.book.atomically(|| {
            self.book.put(change)?;
            self.book.amend(change.epic.filter(|_| change.stage != stage), |epic: &mut Epic| {
                match change.stage {
                    Stage::Merged => epic.advance(),
                    Stage::Closed | Stage::Denied | Stage::Refused => {
                        epic.state = Progress::Dropped
                    }
                    _ => {}
                }
            })
        })?;
        match &change.problem {
            Some(new) if problem.as_ref() != Some(new) => {
                self.host.say(&format!("{}: {new}", change.label()))
            }
            _ if (stage, &note) != (change.stage, &change.note) => {
                self.host.say(&format!("{} is {}: {}", change.label(), change.stage, change.note))
            }
            _ => {}
        }
        if change.stage > Stage::Broken {
            self.repository.keep(&format!("changes/{}", change.number), None)?;
        }
        if has_failed { Ok(None) } else { outcome.map(Some) }
    }
}

impl Change {
    fn end(&mut self, stage: Stage, note: impl Into<String>) -> Need {
        self.stage = stage;
        self.wait(note)
    }

    fn local_advice(&self) -> String {
        format!("run `git merge {}`, or delete the branch", self.branch)
    }

    fn wait(&mut self, note: impl Into<String>) -> Need {
        self.note = note.into();
        Need::Nothing
    }
}
