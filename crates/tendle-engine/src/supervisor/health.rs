//! Notices a program that is alive and not well. It is stopped, and that counts as a failure.

use std::time::Duration;

use tendle_core::{
    lifecycle::{Exit, Reason, State},
    manifest::Hook,
};
use tendle_keeper::protocol::Command;
use tokio::time::Instant;

use super::Supervisor;
use crate::session::SHORT_GRACE_MS;

/// Longer than most builds and test runs, during which an agent says nothing.
const AGENT_STALL: Duration = Duration::from_secs(30 * 60);

/// Empty unless the program is running and its config asks for it.
#[derive(Default)]
pub struct Vigil {
    life: u32,
    next_check: Option<Instant>,
    is_checking: bool,
    failures: u64,
    /// The counts of printed bytes and of calls, when they last changed.
    activity: (u64, u64),
    stalled_at: Option<Instant>,
}

impl Vigil {
    pub fn next_wake(&self) -> Option<Instant> {
        self.next_check.into_iter().chain(self.stalled_at).min()
    }
}

impl Supervisor {
    pub(super) async fn watch_health(&mut self) {
        let record = self.session.record();
        if record.state != State::Running || self.link.is_none() || self.vigil.life != record.life {
            self.vigil = Vigil { life: record.life, ..Vigil::default() };
        }
        if record.state == State::Running && self.link.is_some() {
            let fault = self.run_checks().await.or_else(|| self.look_for_stall());
            if let Some(cause) = fault {
                self.stop(Reason::Fault(cause), SHORT_GRACE_MS).await;
                self.vigil = Vigil::default();
            }
        }
    }

    async fn run_checks(&mut self) -> Option<String> {
        let (record, now) = (self.session.record(), Instant::now());
        let health = &record.config.settings().health;
        if self.vigil.next_check.take_if(|due| *due <= now).is_some() {
            self.command(&Command::RunHook {
                hook: Hook::Health,
                timeout_ms: health.timeout.as_millis() as u64,
            })
            .await;
            self.vigil.is_checking = true;
        }
        if self.vigil.is_checking {
            // A command that was set after the start is unknown to the keeper, and has no entry.
            let exit = self
                .link
                .as_ref()?
                .status
                .hooks
                .get(&Hook::Health)
                .copied()
                .unwrap_or(Some(Exit::Code(0)))?;
            self.vigil.is_checking = false;
            self.vigil.failures = if exit == Exit::Code(0) { 0 } else { self.vigil.failures + 1 };
        }
        self.vigil.next_check =
            health.command.as_ref().map(|_| self.vigil.next_check.unwrap_or(now + health.interval));
        (self.vigil.failures >= health.failures)
            .then(|| format!("its health check failed {} times in a row", self.vigil.failures))
    }

    fn look_for_stall(&mut self) -> Option<String> {
        let stalled_at = self.vigil.stalled_at.take();
        let (mut timeout, now) =
            (self.session.record().config.settings().health.stall_timeout, Instant::now());
        if self.session.is_agent {
            let desk = self.session.desk();
            timeout = timeout
                .or(Some(AGENT_STALL))
                .filter(|_| desk.standing.talk.is_prompting() && !desk.is_waiting());
        }
        let timeout = timeout?;
        let (calls, open_calls) = {
            let pages = self.engine.books.lock();
            pages
                .accounts
                .get(&self.session.scope.session)
                .map(|account| (account.own.total.calls, account.own_open_calls))?
        };
        let activity = (self.link.as_ref()?.status.printed, calls);
        // A call that waits for room in a budget holds the line.
        let is_calling = open_calls > 0 || self.session.call_line.try_lock().is_err();
        let is_active =
            is_calling || std::mem::replace(&mut self.vigil.activity, activity) != activity;
        let stalled_at = *self
            .vigil
            .stalled_at
            .insert(stalled_at.filter(|_| !is_active).unwrap_or(now + timeout));
        (stalled_at <= now).then(|| {
            format!("it stalled, with no output and no model call for {} s", timeout.as_secs_f64())
        })
    }
}
