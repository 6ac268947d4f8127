//! A turn: one job, one budget, and an agent whose work goes back to it until it passes.
//!
//! Its session and instruction ids are written down before they are used, so a new loop joins the
//! same turn.

mod agent;
mod budget;
mod ending;
mod product;
pub mod report;
mod verify;

use jiff::Timestamp;
use tendle_core::{Code, Result};

use self::{agent::Heard, ending::Ending, verify::Verdict};
use crate::{
    pilot::{Pass, Pilot},
    prompt,
    records::{Change, Conversation, Job, JobKind, Orders, Outcome, Spend, Standing, Turn},
    situation::Situation,
    text::random_id,
};

/// Of our own steps, before the turn is given up. What an agent left may be the cause.
const MAX_ERRORS: u32 = 4;

impl Conversation {
    fn new(base: String, text: String, spent_before: Spend) -> Self {
        let (session, request) = (random_id(), random_id());
        Self {
            session,
            has_started: false,
            base,
            request,
            text,
            limit: None,
            spent_before,
            relayed: None,
        }
    }
}

impl Pilot<'_> {
    pub fn open_turn(&self, situation: &Situation, job: Job) -> Result<Turn> {
        let is_dream = job.kind == JobKind::Dream;
        if !is_dream {
            // Before the turn counts, since no agent can mend it.
            self.installed(situation)?;
        }
        let change =
            job.change.map(|number| self.book.get::<Change>(number)).transpose()?.flatten();
        let mut base = change.map_or(situation.target.clone(), |change| change.commit);
        let parents = [base.clone()].into_iter().chain(job.merges.clone()).collect();
        let (number, began_at) = (self.book.next_id::<Turn>()?, Timestamp::now());
        let mut turn = Turn { number, job, began_at, parents, ..Turn::default() };
        if let Some(other) = &turn.job.merges {
            let merge = self.repository.merge(&base, other)?;
            base = self.repository.commit(&merge.tree, &turn.parents, "Unfinished merge")?;
            turn.conflicts = merge.conflicts;
        }
        let text = match is_dream {
            true => prompt::dream(&turn.job.groups),
            false => {
                let lack = self.repository.lack(&base)?;
                let background = prompt::Background { lack, ..self.recall_for(&mut turn)? };
                prompt::work(situation, &turn, &background)
            }
        };
        turn.conversation = Some(Conversation::new(base, text, Spend::default()));
        self.book.atomically(|| {
            self.book.update(|standing: &mut Standing| standing.count(1, 0))?;
            self.book.update(|orders: &mut Orders| orders.dream &= !is_dream)?;
            self.book.put(&turn)
        })?;
        Ok(turn)
    }

    /// Takes `turn` as far as it can go now.
    pub fn take(&self, mut turn: Turn, situation: Situation) -> Result<Pass> {
        match self.advance(&mut turn, situation) {
            Err(error)
                if matches!(
                    error.code,
                    Code::Io | Code::Damaged | Code::WrongState | Code::NotFound | Code::TooLarge
                ) =>
            {
                let Some(mut turn) = self.book.open_ones::<Turn>()?.pop() else {
                    return Err(error);
                };
                turn.errors += 1;
                self.book.put(&turn)?;
                if turn.errors < MAX_ERRORS {
                    return Err(error);
                }
                self.end_turn(
                    &mut turn,
                    Some(&self.situation()?),
                    Ending::bare(Outcome::Failed, error.message),
                )?;
                Ok(Pass::Turned)
            }
            outcome => outcome,
        }
    }

    fn advance<'a>(&'a self, turn: &mut Turn, mut situation: Situation<'a>) -> Result<Pass> {
        let ending = loop {
            match self.hear(turn, &situation)? {
                Heard::Rest(rest) => return Ok(Pass::Rest(rest)),
                Heard::Ended(outcome, reason) => break Ending::bare(outcome, reason),
                Heard::Done => situation = self.situation()?,
            }
            match self.verify(turn, &situation)? {
                Verdict::End(ending) => break ending,
                Verdict::Back(ending, _) if turn.returns + 1 >= situation.policy.check.tries => {
                    break ending;
                }
                Verdict::Back(ending, text) => {
                    self.host.say(&format!("sent back: {}", ending.reason));
                    turn.returns += 1;
                    turn.conversation
                        .iter_mut()
                        .for_each(|it| (it.request, it.text) = (random_id(), text.clone()));
                    self.book.put(turn)?;
                }
            }
        };
        self.end_turn(turn, Some(&situation), ending)?;
        self.publish(&situation).map(|()| Pass::Turned)
    }

    pub fn abandon_turn(&self) -> Result<()> {
        let Some(mut turn) = self.book.open_ones::<Turn>()?.pop() else { return Ok(()) };
        self.end_turn(&mut turn, None, Ending::bare(Outcome::Abandoned, "it was started afresh"))
    }
}
