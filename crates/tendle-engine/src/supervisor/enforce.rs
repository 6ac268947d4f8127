//! What a breach of a budget does to a session, and what lifts it.

use std::time::Duration;

use serde_json::json;
use tendle_core::{
    budget::{Breach, BreachAction, Standing, Window},
    event::EventKind,
    lifecycle::{Reason, State},
    manifest::Hook,
    output::Stream,
};
use tendle_keeper::protocol::Command;
use tendle_store::{Change, Scope, SessionRecord};

use super::Supervisor;
use crate::{
    Engine,
    books::{shortfall, spent_limit},
    crossings::breach_data,
    session::SHORT_GRACE_MS,
};

/// Timers stand still while a machine sleeps, so midnight is looked for in steps.
const RENEWAL_STEP: Duration = Duration::from_secs(60);

impl Engine {
    /// What still keeps a session from going on that `breach` held back.
    pub(crate) fn obstacle(&self, record: &SessionRecord, breach: &Breach) -> Option<Breach> {
        let (scope, today) = (Scope::from(record), self.now().day());
        let pages = self.books_for(&scope);
        let standing = match breach {
            Breach::Limit { needs, .. } => shortfall(pages.of(&scope), *needs, today),
            Breach::Unpriced { model, is_configured, .. } => {
                let configured = record.config.settings().model.as_ref().filter(|_| *is_configured);
                let is_unpriced =
                    self.reported_rates(record, configured.unwrap_or(model), 0).is_none();
                (is_unpriced && pages.has_dollar_limit(&scope, today)).then(|| breach.clone())
            }
        };
        standing.or_else(|| spent_limit(pages.of(&scope), today))
    }

    /// `standing` is the daily limit that has paused it.
    pub(crate) fn resumes_at_renewal(&self, record: &SessionRecord, standing: &Standing) -> bool {
        let pages = self.books.lock();
        let pool = pages.pool(record.owner, &standing.holder).filter(|_| standing.is_pool);
        record.config.settings().auto_resume || pool.is_some_and(|pool| pool.auto_resume)
    }
}

impl Supervisor {
    /// The limit may have been raised since the call was judged.
    pub(super) async fn enforce_if_standing(&mut self, breach: &Breach) {
        if let Some(breach) = self.engine.obstacle(&self.session.record(), breach) {
            self.enforce(breach).await;
        }
    }

    /// A program that reports its usage is held back as soon as a limit is spent. One that uses the
    /// gateway is held back at its next call, since it may well finish without another.
    pub(super) async fn check_reported_spend(&mut self) {
        if self.lines.cursor.closed || self.lines.cursor.counted_lines == 0 {
            return;
        }
        match self.standing_breach() {
            Some(breach) => self.enforce(breach).await,
            None => self.lines.cursor.unpriced = None,
        }
    }

    /// What keeps the session from spending anything more in this run.
    pub(super) fn standing_breach(&self) -> Option<Breach> {
        match &self.lines.cursor.unpriced {
            Some(unpriced) => self.engine.obstacle(&self.session.record(), unpriced),
            None => spent_limit(
                self.engine.books_for(&self.session.scope).of(&self.session.scope),
                self.engine.now().day(),
            ),
        }
    }

    /// `block` has no call to refuse here, and `warn` does not lift a pool's limit: both pause.
    async fn enforce(&mut self, breach: Breach) {
        let record = self.session.record();
        match record.state {
            State::Running => {}
            // A grace period is no licence to spend.
            State::Stopping { reason: Reason::Asked | Reason::Fault(_), grace_ms }
                if grace_ms > SHORT_GRACE_MS =>
            {
                return self.stop_for(breach).await;
            }
            _ => return,
        }
        self.command(&Command::Freeze).await;
        if self.link.as_ref().is_none_or(|link| link.status.exit.is_some() || link.is_broken()) {
            return;
        }
        if record.config.settings().breach_action == BreachAction::Stop && !breach.is_of_credit() {
            return self.stop_for(breach).await;
        }
        let (event, error) =
            (self.breach_event(&breach, BreachAction::Pause), breach.error(Some(&record.name)));
        let state = State::Paused { breach: Some(breach), at: self.engine.now() };
        let mut step = self.step_to(
            state,
            EventKind::SessionPaused,
            format!("paused: {error}"),
            json!({"error": error}),
        );
        step.changes.insert(0, event);
        if record.sandbox.is_some() {
            self.routine.is_park_due = true;
            self.publish(|view| view.is_parking = true);
        }
        self.take(step).await;
        // After the freeze, since the spending must not wait for it.
        self.begin_hook(Hook::Pause).await;
    }

    pub(super) async fn stop_for(&mut self, breach: Breach) {
        self.engine.store.record(vec![self.breach_event(&breach, BreachAction::Stop)]);
        self.note(&breach.error(None).message, Stream::Note).await;
        self.stop(Reason::Budget(breach), SHORT_GRACE_MS).await;
    }

    fn breach_event(&self, breach: &Breach, action: BreachAction) -> Change {
        let data = breach_data(breach.standing(), action);
        self.session.event(
            self.engine.now(),
            EventKind::BudgetBreach,
            breach.error(None).message,
            data,
        )
    }

    /// How long until it is worth looking whether a daily limit that resumes this session has renewed.
    pub(super) fn next_renewal_check(&self) -> Option<Duration> {
        let record = self.session.record();
        let (breach, _) = record.state.held_by()?;
        let standing = breach.standing().filter(|standing| standing.limit.window == Window::Day)?;
        if !self.engine.resumes_at_renewal(&record, standing) {
            return None;
        }
        let now = self.engine.now();
        let until_midnight = Duration::from_millis((now.day().end().0 - now.0).unsigned_abs());
        // The day may have ended while no engine was running.
        let is_first_look = self.renewal_tried != Some(now.day());
        Some(if is_first_look { Duration::ZERO } else { until_midnight.min(RENEWAL_STEP) })
    }

    pub(super) async fn renew_if_due(&mut self) {
        if self.next_renewal_check().is_none() {
            return;
        }
        let today = self.engine.now().day();
        let has_renewed =
            self.session.record().state.held_by().is_some_and(|(_, at)| at.day() < today);
        self.renewal_tried = Some(today);
        if has_renewed {
            // If another limit is spent too, the session stays paused.
            let _ = self.resume(false, None).await;
        }
    }
}
