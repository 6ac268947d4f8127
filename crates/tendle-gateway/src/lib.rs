//! The proxy between a session's program and its model providers.
//!
//! A call passes through [`door`] (route, key, body), `request` (what it asks for), the
//! [`Ledger`] (may it go?), `relay` (bytes in both directions) and `call` (the charge).

mod binding;
mod call;
mod dialect;
pub mod door;
pub mod egress;
mod embeddings;
mod encoding;
mod estimate;
#[cfg(test)]
mod fuzz;
mod ledger;
mod memory;
mod meter;
mod object;
pub mod prices;
mod pricing;
mod rate_limits;
mod refusal;
mod relay;
mod reply;
mod request;
mod route;
mod sse;
pub mod upstream;
pub mod webhook;

pub use embeddings::Embedding;
pub use ledger::{Grant, Ledger, Quote, Terms};
pub use rate_limits::Answer;
pub use route::{base_url, observed_url};

/// The most that a request, a decoded reply or one event of a stream may take.
pub const MAX_BODY_BYTES: usize = 64 << 20;

/// What all sessions share: connections to providers, and prices.
#[derive(Default)]
pub struct Gateway {
    clients: upstream::Clients,
    pub prices: prices::Prices,
}
