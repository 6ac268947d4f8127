//! Steps that wait for a person, as approvals of the loop's session.

use jiff::Timestamp;
use tendle_api::approval::{self, EndGate, Watch};
use tendle_core::{Name, Result, agent::Decision};
use tendle_policy::{Action, OnTimeout};

use crate::{
    pace,
    pilot::Pilot,
    records::Standing,
    situation::Situation,
    text::{cut, hash},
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
    pub detail: &'a dyn Fn() -> Result<String>,
}

impl Pilot<'_> {
    pub(super) fn gate(&self, situation: &Situation, ask: &Ask) -> Result<Gate> {
        let (rules, session, action) = (&situation.policy.gates, &self.session(), ask.action);
        let id = hash(&[self.name.as_str(), action.as_str(), &ask.title, ask.identity]);
        let id: Name = format!("g{:.7}", id.to_string()).parse()?;
        let mut known =
            self.daemon.call(async |client| client.gates(session, &Watch::default()).await)?;
        // A no stands, even if the gate has been taken out of the policy since.
        let answer = known.gates.get(id.as_str()).copied();
        if !rules.actions.contains(&action) && answer.flatten().is_none() {
            return Ok(Gate::Open);
        }
        self.asked.borrow_mut().insert(id.clone());
        let first_asked =
            |it: &mut Standing| *it.gates.entry(id.clone()).or_insert_with(Timestamp::now);
        let since = self.book.update(first_asked)?;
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

    /// Those that this round has not come to are of steps that are taken, or given up.
    pub(super) fn end_other_gates(&self) -> Result<()> {
        let asked = self.asked.take();
        let others =
            self.book.only::<Standing>()?.gates.into_keys().filter(|id| !asked.contains(id));
        others.into_iter().try_for_each(|id| {
            self.end_gate(id.clone(), false)?;
            self.book.update(|it: &mut Standing| _ = it.gates.remove(&id))
        })
    }

    fn end_gate(&self, id: Name, expired: bool) -> Result<()> {
        self.bell.gates.borrow_mut().remove(&id);
        let end = EndGate { id, expired };
        self.daemon.call(async |client| client.end_gate(&self.session(), &end).await).map(drop)
    }
}
