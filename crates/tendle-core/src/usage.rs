//! What calls used, and sums of it.

use serde::{Deserialize, Serialize};

use crate::{Money, budget::Amount, money::capped_sum};

/// `input` includes both cache counts, and `output` includes reasoning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

impl Tokens {
    pub fn uncached(input: u64, output: u64) -> Self {
        Self { input, output, ..Self::default() }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            input: capped_sum(self.input, other.input),
            output: capped_sum(self.output, other.output),
            cache_read: capped_sum(self.cache_read, other.cache_read),
            cache_write: capped_sum(self.cache_write, other.cache_write),
        }
    }

    pub fn total(self) -> u64 {
        capped_sum(self.input, self.output)
    }
}

/// Token counts, and the details that change their price.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub tokens: Tokens,
    /// The part of `cache_write` that is kept for longer: an hour at Anthropic, 12 at OpenAI.
    pub long_cache_write: u64,
    /// Without what was read from the cache.
    pub audio_input: u64,
    pub audio_cache_read: u64,
    pub audio_output: u64,
    pub image_output: u64,
    pub web_searches: u64,
    pub file_searches: u64,
    /// The model was kept to one region, which costs more.
    pub is_regional: bool,
}

impl Usage {
    pub fn plus(self, other: Self) -> Self {
        Self {
            tokens: self.tokens.plus(other.tokens),
            long_cache_write: capped_sum(self.long_cache_write, other.long_cache_write),
            audio_input: capped_sum(self.audio_input, other.audio_input),
            audio_cache_read: capped_sum(self.audio_cache_read, other.audio_cache_read),
            audio_output: capped_sum(self.audio_output, other.audio_output),
            image_output: capped_sum(self.image_output, other.image_output),
            web_searches: capped_sum(self.web_searches, other.web_searches),
            file_searches: capped_sum(self.file_searches, other.file_searches),
            is_regional: self.is_regional || other.is_regional,
        }
    }
}

impl From<Tokens> for Usage {
    fn from(tokens: Tokens) -> Self {
        Self { tokens, ..Self::default() }
    }
}

crate::words! {
    /// Where the figures of a charge come from.
    pub enum Basis {
        /// The provider's reply.
        Metered = "metered",
        /// Our estimate, because the provider's figures never arrived.
        Estimated = "estimated",
        /// A usage line that the program printed.
        Reported = "reported",
        /// The provider answered with an error, or was never reached: nothing is owed.
        Rejected = "rejected",
        /// A route that the gateway cannot read: the cost is unknown.
        Unmetered = "unmetered",
    }
}

/// What one call is charged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Charge {
    pub model: String,
    pub tokens: Tokens,
    /// `None` when the model has no price.
    pub cost: Option<Money>,
    pub basis: Basis,
}

/// A sum of charges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub tokens: Tokens,
    /// The cost of the priced calls.
    pub cost: Money,
    /// Every call that is charged, so not the rejected ones.
    pub calls: u64,
    pub estimated_calls: u64,
    pub unpriced_calls: u64,
}

impl Tally {
    pub fn add(&mut self, other: &Self) {
        self.tokens = self.tokens.plus(other.tokens);
        self.cost = self.cost.plus(other.cost);
        self.calls += other.calls;
        self.estimated_calls += other.estimated_calls;
        self.unpriced_calls += other.unpriced_calls;
    }

    pub fn amount(&self) -> Amount {
        Amount { tokens: self.tokens.total(), money: self.cost }
    }

    /// The cost, if any call had a price. Unknown is not zero.
    pub fn known_cost(&self) -> Option<Money> {
        (self.calls > self.unpriced_calls).then_some(self.cost)
    }
}

impl From<&Charge> for Tally {
    fn from(charge: &Charge) -> Self {
        let mut tally = Self::default();
        if charge.basis != Basis::Rejected {
            tally.add(&Self {
                tokens: charge.tokens,
                cost: charge.cost.unwrap_or_default(),
                calls: 1,
                estimated_calls: (charge.basis == Basis::Estimated).into(),
                unpriced_calls: charge.cost.is_none().into(),
            });
        }
        tally
    }
}
