//! What the gateway needs from whoever keeps a session's books.

use std::{sync::Arc, time::Duration};

use tendle_core::{
    Error, Moment, Provider, Result, admission::Demand, rates::Overrides, usage::Charge,
};

use crate::{Answer, upstream::Upstream};

/// The session's settings, as they are now.
#[derive(Clone, Copy)]
pub struct Terms {
    pub now: Moment,
    pub rates: Overrides,
    pub output_floor: u64,
    pub stall_timeout: Duration,
    /// Somebody else pays, so no estimate may stand for usage that could be had.
    pub is_key_shared: bool,
    /// The model that a call names is the one that was judged, so no other may answer.
    pub is_model_binding: bool,
}

/// A call that wants to go out.
pub struct Quote {
    /// What it may cost, or the refusal to give if a budget needs to know and it cannot be known.
    pub demand: Result<Demand>,
    /// What to charge if nothing more is ever heard of it.
    pub fallback: Charge,
}

pub struct Grant<Ticket> {
    pub ticket: Ticket,
    /// Replaces the call's output limit.
    pub limit: Option<u64>,
}

pub trait Ledger: Send + Sync + 'static {
    type Ticket: Send + Sync;

    fn terms(&self) -> Terms;

    /// The key bound for `provider`, and its address. A call to the observed address may go to
    /// the session's own upstream instead.
    fn upstream(&self, provider: Provider, is_observed: bool) -> Result<Arc<Upstream>>;

    /// Waits until the call may go, and writes it down. Dropping the future withdraws the call.
    /// `quote` takes an output limit. It is asked again after each wait, since prices and
    /// estimates may have changed.
    fn reserve(
        &self,
        quote: impl Fn(Option<u64>) -> Quote + Send + Sync,
    ) -> impl Future<Output = Result<Grant<Self::Ticket>>> + Send;

    fn settle(&self, ticket: Self::Ticket, charge: Charge);

    /// The provider has begun to answer a call to a model. A 429 is told again with its body.
    fn answered(&self, answer: Answer);

    /// A reply ran into an output limit that the budget had lowered.
    fn truncated(&self, model: &str, limit: u64);

    /// How a call to a model went, before its client knows. The size is the request's.
    fn ended(&self, model: Option<&str>, request_bytes: u64, failure: Option<Error>);

    /// Answers a call to the session's memory with JSON, which says whether it is an error.
    fn use_memory(
        &self,
        has_token: bool,
        call: Result<&[u8]>,
    ) -> impl Future<Output = Result<Vec<u8>, Vec<u8>>> + Send;

    /// The gateway refused a call, or saw it fail.
    fn refused(&self, error: &Error);
}
