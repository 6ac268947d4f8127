//! A reserved call, which is settled exactly once however it ends.

use std::sync::Arc;

use hyper_util::client::legacy::connect::CaptureConnection;
use tendle_core::{
    Code, Error,
    usage::{Basis, Charge, Tokens},
};

use crate::{
    Ledger, dialect::Reading, door::Door, estimate::Precedent, meter::Meter, pricing::Pricing,
};

pub fn rejection(answer: impl std::fmt::Display) -> Error {
    Error::new(
        Code::UpstreamFailed,
        format!("the provider answered with {answer}"),
        "check the key, the model and the provider's status",
    )
}

/// How a call is paid for.
pub enum Tariff {
    Metered(Pricing),
    /// A route whose cost cannot be known. The text is its method and path.
    Unmetered(String),
}

impl Tariff {
    pub fn without_tokens(&self, basis: Basis) -> Charge {
        let model = match self {
            Self::Metered(pricing) => &pricing.order.model,
            Self::Unmetered(route) => route,
        };
        Charge { model: model.clone(), tokens: Tokens::default(), cost: None, basis }
    }
}

pub struct Call<L: Ledger> {
    pub door: Arc<Door<L>>,
    pub tariff: Tariff,
    /// The output limit that the gateway set.
    pub limit: Option<u64>,
    /// From the moment that a good reply begins.
    pub meter: Option<Meter>,
    /// From when the request is sent, unless the answer's status is an error.
    pub connection: Option<CaptureConnection>,
    pub request_bytes: u64,
    /// Until it is settled.
    pub ticket: Option<L::Ticket>,
}

impl<L: Ledger> Call<L> {
    pub fn pricing(&self) -> Option<&Pricing> {
        match &self.tariff {
            Tariff::Metered(pricing) => Some(pricing),
            Tariff::Unmetered(_) => None,
        }
    }

    /// Charges what is known by now. Does nothing the second time.
    pub fn settle(&mut self) {
        if let Some(ticket) = self.ticket.take() {
            let charge = match self.pricing() {
                _ if !self.may_be_billed() => self.tariff.without_tokens(Basis::Rejected),
                None => self.tariff.without_tokens(Basis::Unmetered),
                Some(pricing) => self.charge(pricing),
            };
            let cut = self
                .limit
                .filter(|limit| charge.basis == Basis::Metered && charge.tokens.output >= *limit);
            let truncated = cut.map(|limit| (charge.model.clone(), limit));
            let reading = self.meter.as_ref().map(|meter| &meter.reading);
            let failure = reading.filter(|it| it.is_rejection()).map(|_| rejection("an error"));
            if failure.is_some()
                || charge.basis == Basis::Metered
                || reading.is_some_and(|it| it.has_ended)
            {
                self.ended(failure.or(cut.map(|_| {
                    Error::new(Code::BudgetSpent, "the budget cut a reply short", "raise it")
                })));
            }
            self.door.ledger.settle(ticket, charge);
            if let Some((model, limit)) = truncated {
                self.door.ledger.truncated(&model, limit);
            }
        }
    }

    pub fn ended(&self, failure: Option<Error>) {
        if let Some(pricing) = self.pricing() {
            self.door.ledger.ended(Some(&pricing.order.model), self.request_bytes, failure);
        }
    }

    fn may_be_billed(&self) -> bool {
        let has_connected =
            self.connection.as_ref().is_some_and(|each| each.connection_metadata().is_some());
        has_connected && !self.meter.as_ref().is_some_and(|meter| meter.reading.is_rejection())
    }

    fn charge(&self, pricing: &Pricing) -> Charge {
        let (terms, nothing, order) =
            (self.door.ledger.terms(), Reading::default(), &pricing.order);
        let reading = self.meter.as_ref().map_or(&nothing, |meter| &meter.reading);
        match reading.exact() {
            Some(usage) => {
                let own = reading.own().unwrap_or(usage);
                self.door.learn(&order.model, |known| {
                    known.precedent =
                        Some(Precedent::after(known.precedent, order.size, own, terms.now));
                });
                pricing.exact(&terms, &self.door.gateway.prices, reading, &usage)
            }
            None => pricing.estimate(
                &terms,
                self.door.known(&order.model).precedent,
                reading,
                self.limit,
            ),
        }
    }
}

impl<L: Ledger> Drop for Call<L> {
    fn drop(&mut self) {
        self.settle();
    }
}
