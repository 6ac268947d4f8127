//! How many sessions an account may have, and may run.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use tendle_core::{Code, Error, Owner, Result, limits::refusal};

use super::Member;
use crate::{
    Engine,
    engine::{Sessions, owned},
    session::Session,
};

/// Counts a session as running while it is on its way to that, or has a command but no program.
pub struct Claim(Arc<Session>);

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.claims.fetch_sub(1, Relaxed);
    }
}

impl Session {
    pub(super) fn is_busy(&self) -> bool {
        self.claims.load(Relaxed) > 0 || self.record().state.has_keeper()
    }
}

impl Member {
    fn check_running(&self, wanted: usize) -> Result<()> {
        let Some(most) = self.limits.sessions.filter(|most| wanted as u64 > *most) else {
            return Ok(());
        };
        let message = format!(
            "that would be {wanted} running sessions, and your account may have {most}; park or stop one"
        );
        Err(refusal(&self.name, "sessions", message))
    }
}

impl Engine {
    /// Before any is made. Each claims its own room when it wakes.
    pub(crate) fn check_room_for_forks(&self, owner: Owner, count: usize) -> Result<()> {
        let Some(member) = self.team.member(owner) else { return Ok(()) };
        self.check_disk(owner)?;
        member
            .check_running(self.sessions_of(owner).iter().filter(|it| it.is_busy()).count() + count)
    }

    pub(crate) fn claim_room(&self, session: &Arc<Session>) -> Result<Claim> {
        let (owner, sessions) = (session.scope.owner, self.sessions.lock());
        if let Some(account) = self.account(owner).filter(|it| it.is_disabled) {
            let hint = format!("an administrator can run `tendle account enable {}`", account.name);
            return Err(Error::new(Code::NotPermitted, "the account is disabled", hint));
        }
        if let Some(member) = self.team.member(owner) {
            let others =
                owned(&sessions, owner).filter(|it| !Arc::ptr_eq(it, session) && it.is_busy());
            member.check_running(others.count() + 1)?;

            self.team.has_started.notify_one();
        }
        session.claims.fetch_add(1, Relaxed);
        session.was_claimed.store(true, Relaxed);
        Ok(Claim(session.clone()))
    }

    /// For a program that is to start or go on. A command may still delete files.
    pub(crate) fn claim_room_and_disk(&self, session: &Arc<Session>) -> Result<Claim> {
        self.check_disk(session.scope.owner).and_then(|_| self.claim_room(session))
    }

    pub(crate) fn check_stored(
        &self,
        sessions: &Sessions,
        owner: Owner,
        more: usize,
    ) -> Result<()> {
        let Some(member) = self.team.member(owner) else { return Ok(()) };
        match member
            .limits
            .stored_sessions
            .filter(|most| (owned(sessions, owner).count() + more) as u64 > *most)
        {
            Some(most) => Err(refusal(
                &member.name,
                "stored_sessions",
                format!("your account may have {most} sessions; remove one"),
            )),
            None => Ok(()),
        }
    }
}
