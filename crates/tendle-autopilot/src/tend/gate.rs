//! Steps that wait for a person, as approvals of the loop's session.

use jiff::Timestamp;
use tendle_api::approval::{self, EndGate, Watch};
use tendle_core::{Name, Result, agent::Decision};
use tendle_policy::{Action, OnTimeout};

use crate::{
    pace,
    pilot::Pilot,
    records::{Asked, Change, Standing},
    situation::Situation,
    text::{cut, digest, random_id},
};

const MAX_DETAIL_BYTES: usize = 256 << 10;

pub enum Gate {
    Open,
    /// Each with what to tell the user.
    Waiting(String),
    Denied(String),
}

pub struct Ask<'a> {
    pub action: Action,
    /// What follows "asks to".
    pub title: String,
    /// Whatever else makes it this step and no other, such as the commit.
    pub identity: &'a str,
    pub change: Option<&'a Change>,
    pub detail: &'a dyn Fn() -> Result<String>,
}

impl Pilot<'_> {
    pub(super) fn gate(&self, situation: &Situation, ask: &Ask) -> Result<Gate> {
        let (rules, session, action) = (&situation.policy.gates, &self.session(), ask.action);
        let step = digest(&[action.as_str(), &ask.title, ask.identity]).to_string();
        let mut known =
            self.daemon.call(async |client| client.gates(session, &Watch::default()).await)?;
        let earlier = self.book.only::<Standing>()?.gates.remove(&step);
        let answer = earlier.and_then(|it| known.gates.get(it.id.as_str()).copied());
        // A no stands, even if the gate has been taken out of the policy since.
        if !rules.actions.contains(&action) && answer.flatten().is_none() {
            return Ok(Gate::Open);
        }
        self.asked.borrow_mut().insert(step.clone());
        let about = ask.change.map(|change| (change.number, change.commit.clone()));
        let new = Asked {
            id: format!("g{:.7}", random_id().to_string()).parse()?,
            since: Timestamp::now(),
            about,
        };
        let Asked { id, since, .. } =
            self.book.update(|it: &mut Standing| it.gates.entry(step).or_insert(new).clone())?;
        if answer.is_none() {
            let detail = cut(&(ask.detail)()?, MAX_DETAIL_BYTES);
            let gate = approval::Gate {
                id: id.clone(),
                action: action.to_string(),
                title: ask.title.clone(),
                detail,
            };
            known = self.daemon.call(async |client| client.open_gate(session, &gate).await)?;
        }
        let deadline = rules.timeout.filter(|_| rules.on_timeout == OnTimeout::Deny);
        Ok(match known.gates.get(id.as_str()).copied().flatten() {
            Some(Decision::Approved) => Gate::Open,
            Some(decision) => Gate::Denied(format!("{action} was {decision}")),
            None if deadline.is_some_and(|it| pace::until(pace::after(since, it)).is_zero()) => {
                self.end_gate(id, true)?;
                Gate::Denied(format!("nobody approved {action} within gates.timeout_minutes"))
            }
            None => {
                self.bell.gates.borrow_mut().insert(id.clone());
                Gate::Waiting(format!("{action} waits for `tendle approve {id}`"))
            }
        })
    }

    /// Those that this round has not come to are of steps that are taken, given up, or not possible now.
    pub(super) fn end_other_gates(&self) -> Result<()> {
        let (asked, mut others) = (self.asked.take(), self.book.only::<Standing>()?.gates);
        others.retain(|step, _| !asked.contains(step));
        if others.is_empty() {
            return Ok(());
        }
        let known = self
            .daemon
            .call(async |client| client.gates(&self.session(), &Watch::default()).await)?
            .gates;
        let changes = self.book.open_ones::<Change>()?;
        for (step, Asked { id, about, .. }) in others {
            let is_current = |it: &Change| about == Some((it.number, it.commit.clone()));
            let is_answered = known.get(id.as_str()).is_some_and(Option::is_some);
            if !(is_answered && changes.iter().any(is_current)) {
                self.end_gate(id, false)?;
                self.book.update(|it: &mut Standing| _ = it.gates.remove(&step))?;
            }
        }
        Ok(())
    }

    fn end_gate(&self, id: Name, expired: bool) -> Result<()> {
        self.bell.gates.borrow_mut().remove(&id);
        let end = EndGate { id, expired };
        self.daemon.call(async |client| client.end_gate(&self.session(), &end).await).map(drop)
    }
}
