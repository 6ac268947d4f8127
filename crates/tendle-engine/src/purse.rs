//! The gateway's view of one session's books: reserve, then settle.
//!
//! A demand is judged against counters in memory. In one step its reservation is written to the
//! journal and added to every account that the session spends from. A call that does not fit goes
//! to the session's supervisor, which takes the breach action.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use serde_json::json;
use tendle_core::{
    Code, Error, Moment, Provider, Result,
    admission::{Demand, Verdict, admit},
    agent,
    budget::{Amount, Breach, BreachAction},
    event::EventKind,
    lifecycle::{Reason, State},
    usage::{Basis, Charge, Tally},
};
use tendle_gateway::{Grant, Ledger, Quote, Terms, upstream::Upstream};
use tendle_store::{Change, Posting};
use tokio::time::{Instant, sleep, sleep_until};

use crate::{
    Engine,
    listener::note_gone_out,
    notices::Notices,
    outfit::is_side_call,
    session::{Order, Session, View},
};

/// A client that timed out while it was frozen hangs up as soon as it runs again. Its held call
/// waits this long for that, since nobody would read the reply.
const THAW_GRACE: Duration = Duration::from_secs(1);

/// A held call looks this often whether its session has ended, or the machine has slept.
const RESET_STEP: Duration = Duration::from_secs(10);

pub struct Purse {
    engine: Arc<Engine>,
    session: Arc<Session>,
    notices: Notices,
    has_shared_keys: bool,
    own_upstream: OnceLock<Arc<Upstream>>,
}

pub struct Ticket {
    call: u64,
    hold: Amount,
}

enum Answer {
    Go(Grant<Ticket>),
    /// It could go, but the usage lines before it have to be counted first.
    IsFirst,
    Wait,
    Breach(Breach),
}

/// A call's place in line at the accounts where it has had to wait.
struct Place<'a> {
    purse: &'a Purse,
    call: u64,
    is_taken: bool,
}

impl Place<'_> {
    fn leave(&mut self) {
        if std::mem::take(&mut self.is_taken) {
            let Purse { engine, session, .. } = self.purse;
            engine.books.update(|pages| {
                pages.for_each(&session.scope, |each| _ = each.waiting.remove(&self.call))
            });
        }
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.leave();
    }
}

impl Purse {
    pub fn new(engine: Arc<Engine>, session: Arc<Session>) -> Self {
        let has_shared_keys = engine.books.lock().credit_pool(&session.scope.pools).is_some();
        Self {
            has_shared_keys,
            notices: Notices::new(engine.clone(), session.clone()),
            engine,
            session,
            own_upstream: OnceLock::new(),
        }
    }

    /// `note` says whether its change must go on record at once.
    fn note_at_desk(&self, note: impl FnOnce(&mut agent::Standing) -> bool) {
        let _only_writer = self.session.desk_lock.lock();
        let old = self.session.desk();
        let mut desk = (*old).clone();
        if note(&mut desk.standing) {
            self.engine.store.record(Change::between(self.session.scope.session, &old, &desk));
        }
        self.session.view.send_modify(|view| view.desk = desk.into());
    }

    fn posting(&self, charge: Charge) -> Posting {
        Posting { scope: self.session.scope.clone(), at: self.engine.now(), charge }
    }

    /// Checks, writes down and reserves, all in one step.
    fn attempt(&self, place: &mut Place, quote: impl Fn(Option<u64>) -> Quote) -> Result<Answer> {
        let Quote { demand, fallback } = quote(None);
        let (scope, today) = (&self.session.scope, self.engine.now().day());
        self.engine.check_model(scope.owner, &fallback.model)?;
        let is_first =
            fallback.basis != Basis::Unmetered && !self.session.view.borrow().uses_gateway;
        let mut pages = self.engine.books_for(scope);
        let demand = match demand {
            // Such a route could also show what others have stored with the provider.
            Err(error) if self.has_shared_keys => {
                let message =
                    format!("a shared key serves only model calls, and not {}", fallback.model);
                return Err(Error { message, hint: "use a key of your own".into(), ..error });
            }
            Err(refusal) if pages.binding(scope, today).next().is_some() => return Err(refusal),
            Err(_) => Demand::default(),
            Ok(_) if fallback.cost.is_none() && pages.has_dollar_limit(scope, today) => {
                return Err(Breach::Unpriced {
                    session: scope.name.clone(),
                    model: fallback.model,
                    is_configured: false,
                }
                .error(None));
            }
            Ok(demand) => demand,
        };
        match admit(&pages.of(scope).collect::<Vec<_>>(), &demand, place.call, today) {
            Verdict::Go { .. } if is_first => Ok(Answer::IsFirst),
            Verdict::Go { hold, limit } => {
                // Quoted again, since a call cannot cost more output than its new limit.
                let fallback = limit.map_or(fallback, |limit| quote(Some(limit)).fallback);
                let reserve = Change::Reserve { call: place.call, posting: self.posting(fallback) };
                self.engine.store.propose(vec![reserve])?;
                pages.reserve(scope, hold);
                Ok(Answer::Go(Grant { ticket: Ticket { call: place.call, hold }, limit }))
            }
            Verdict::Wait(index) => {
                let tight =
                    scope.accounts().filter(|id| pages.accounts.contains_key(id)).nth(index);
                let tight = tight.and_then(|id| pages.accounts.get_mut(&id));
                place.is_taken |= tight.is_some_and(|account| account.waiting.insert(place.call));
                Ok(Answer::Wait)
            }
            Verdict::Breach(breach) => Ok(Answer::Breach(breach)),
        }
    }

    /// Agents retry sooner than a provider asks them to.
    fn time_to_reset(&self) -> Option<Duration> {
        let view = self.session.view.borrow();
        let until = view.desk.standing.headroom.as_ref()?.blocked_until?;
        let wait = Moment(until.as_millisecond()).since(self.engine.now());
        (view.record.config.settings().waits_for_reset && !wait.is_zero()).then_some(wait)
    }

    /// Waits out a pause or park. An error if the session is not going to go on.
    async fn until_running(&self, arrived: Instant, place: &mut Place<'_>) -> Result<()> {
        let is_held = |view: &View| view.is_parking || view.record.state.name().is_suspended();
        loop {
            let view = self.session.view.borrow().clone();
            let thawed_at = view.thawed_at.filter(|at| *at > arrived);
            match (&view.record.state, thawed_at) {
                _ if is_held(&view) => {
                    place.leave();
                    self.session.until(|view| !is_held(view)).await?;
                }
                _ if view.desk.is_cancelling() => {
                    let message = "the turn that makes this call has been cancelled";
                    return Err(Error::new(Code::WrongState, message, "end the turn"));
                }
                (State::Running, Some(at)) if at.elapsed() < THAW_GRACE => {
                    sleep_until(at + THAW_GRACE).await
                }
                // A program that is asked to stop may make a last call, but not one that was held.
                (State::Starting | State::Restarting { .. } | State::Running, _)
                | (State::Stopping { reason: Reason::Asked | Reason::Fault(_), .. }, None) => {
                    return Ok(());
                }
                (state, _) => {
                    let ending = || self.session.wrong_state("make a model call for");
                    return Err(state.breach().map_or_else(ending, |breach| breach.error(None)));
                }
            }
        }
    }
}

impl Ledger for Purse {
    type Ticket = Ticket;

    fn terms(&self) -> Terms {
        let view = self.session.view.borrow();
        let settings = view.record.config.settings();
        let (rates, output_floor, stall_timeout) =
            (settings.rates, settings.output_floor, settings.stall_timeout);
        let is_key_shared = self.has_shared_keys;
        let is_model_binding =
            is_key_shared || self.engine.team.member(view.record.owner).is_some();
        Terms {
            now: self.engine.now(),
            rates,
            output_floor,
            stall_timeout,
            is_key_shared,
            is_model_binding,
        }
    }

    fn upstream(&self, provider: Provider, is_observed: bool) -> Result<Arc<Upstream>> {
        let record = self.session.record();
        let own = record.upstream_base_url.as_ref();
        if let Some(url) = own.filter(|_| is_observed && record.keys.is_empty()) {
            return Ok(self.own_upstream.get_or_init(|| Upstream::transparent(url).into()).clone());
        }
        let bound = record
            .keys
            .get(&provider)
            .and_then(|key| self.engine.keys.upstream(*key, record.owner));
        let upstream = bound.unwrap_or_else(|| Err(self.engine.no_key(&self.session, provider)))?;
        if !self.has_shared_keys {
            self.engine.check_upstream(record.owner, &upstream.base_url)?;
        }
        Ok(upstream)
    }

    async fn reserve(
        &self,
        quote: impl Fn(Option<u64>) -> Quote + Send + Sync,
    ) -> Result<Grant<Ticket>> {
        let arrived = Instant::now();
        let _first_in_line = self.session.call_line.lock().await;

        let mut place =
            Place { purse: self, call: self.engine.books.lock().next_call(), is_taken: false };
        loop {
            self.until_running(arrived, &mut place).await?;
            if let Some(wait) = self.time_to_reset() {
                place.leave();
                sleep(wait.min(RESET_STEP)).await;
                continue;
            }
            if *self.engine.closing.borrow() {
                // The connection ends with this process, and the client's retry waits for the next.
                std::future::pending::<()>().await;
            }
            let changed = self.engine.books.changed.notified();
            match self.attempt(&mut place, &quote)? {
                Answer::Go(grant) => {
                    note_gone_out();
                    return Ok(grant);
                }
                Answer::IsFirst => self.session.ask(Order::CloseLines).await?,
                Answer::Wait => changed.await,
                Answer::Breach(breach) => {
                    place.leave();
                    let record = self.session.record();
                    if breach.is_of_credit() {
                        // It may have expired.
                        self.engine.park_for_credit(record.owner);
                    }
                    // An agent would take a refusal for the end of its turn.
                    if (record.config.settings().breach_action == BreachAction::Block
                        && record.agent.is_none()
                        && !breach.is_of_credit())
                        || matches!(record.state, State::Stopping { .. })
                    {
                        return Err(breach.error(None));
                    }
                    self.session.ask(Order::Enforce(breach)).await?;
                }
            }
        }
    }

    fn settle(&self, Ticket { call, hold }: Ticket, charge: Charge) {
        let (tally, posting) = (Tally::from(&charge), self.posting(charge));
        let (scope, today) = (&self.session.scope, posting.at.day());
        let crossings = self.engine.books.update(|pages| {
            pages.release(scope, hold);
            pages.charge(scope, &tally, today)
        });
        self.engine.post(&self.session, vec![Change::Settle { call, posting }], crossings);
        self.engine.pulses.beat(scope.owner);
    }

    fn answered(&self, answer: tendle_gateway::Answer) {
        if !self.session.is_agent {
            return;
        }
        let heard = answer.headroom(self.engine.now());
        self.note_at_desk(|standing| {
            // The rest goes on record with the agent's next line.
            let is_refused = heard.blocked_until.is_some();
            standing.headroom = Some(heard.after(standing.headroom.as_ref()));
            is_refused
        });
    }

    fn truncated(&self, model: &str, limit: u64) {
        let message = format!(
            "a reply from {model} was cut short at {limit} tokens, a limit that was set to keep the budget"
        );
        self.notices.give(
            EventKind::CallTruncated,
            message,
            json!({"model": model, "limit": limit}),
        );
    }

    fn ended(&self, model: Option<&str>, request_bytes: u64, failure: Option<Error>) {
        if !self.session.is_agent || is_side_call(&self.session.record(), model) {
            return;
        }
        self.note_at_desk(|standing| {
            let before = standing.verdict.failure.clone();
            standing.verdict.note(request_bytes, failure);
            // Before the agent hears of it, so that the next daemon judges the turn the same.
            standing.verdict.failure != before
        });
    }

    async fn use_memory(&self, has_token: bool, call: Result<&[u8]>) -> Result<Vec<u8>, Vec<u8>> {
        let answer =
            async { self.engine.serve_memory(&self.session, has_token, call?).await }.await;
        answer
            .map(|answer| answer.to_string().into())
            .map_err(|error| json!(tendle_api::Failure::from(error)).to_string().into())
    }

    fn refused(&self, error: &Error) {
        let (kind, data) = match error.code {
            // The supervisor has announced that the session is ending.
            _ if matches!(self.session.record().state, State::Stopping { .. }) => return,
            Code::BudgetSpent => {
                (EventKind::BudgetBreach, json!({"error": error, "action": BreachAction::Block}))
            }
            _ => (EventKind::CallRefused, json!({"error": error})),
        };
        self.session.tell(Order::Refused(error.clone()));
        self.notices.give(kind, format!("a model call failed: {error}"), data);
    }
}
