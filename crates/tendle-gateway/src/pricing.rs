//! What a call may cost before it goes, and what it has cost afterwards.

use std::sync::Arc;

use tendle_core::{
    Code, Error,
    admission::{Demand, Outlook},
    budget::Amount,
    rates::{Overrides, Rates, cost_of},
    usage::{Basis, Charge, Tokens, Usage},
};

use crate::{
    Quote, Terms,
    dialect::{Output, Reading},
    estimate::{BYTES_PER_TOKEN, Precedent},
    prices::{Catalogs, Model, Prices},
    request::Order,
};

/// Stands in for a context window that the table does not give.
const ASSUMED_CONTEXT: u64 = 1_000_000;
/// The least output charged for a reply that was not seen to its end.
const ASSUMED_OUTPUT: u64 = 1024;

pub struct Pricing {
    pub order: Order,
    /// The table's entry for the model that was asked for.
    pub model: Option<Arc<Model>>,
    pub catalogs: Catalogs,
}

fn rates(model: Option<&Model>, terms: &Terms, tier: Option<&str>, input: u64) -> Option<Rates> {
    terms.rates.over(model.and_then(|model| model.rates(terms.now, tier, input)))
}

impl Pricing {
    fn asked_rates(&self, terms: &Terms, input: u64) -> Option<Rates> {
        rates(self.model.as_deref(), terms, self.order.ask.tier.as_deref(), input)
    }

    pub fn quote(&self, terms: &Terms, precedent: Option<Precedent>, limit: Option<u64>) -> Quote {
        let ask = &self.order.ask;
        let demand = if ask.in_background {
            let message = "a background response reports no usage, so it cannot run under a budget";
            Err(Error::new(Code::RouteRefused, message, "send it without `background`"))
        } else {
            Ok(self.demand(terms, precedent))
        };
        Quote { demand, fallback: self.estimate(terms, precedent, &Reading::default(), limit) }
    }

    fn demand(&self, terms: &Terms, precedent: Option<Precedent>) -> Demand {
        let Order { ask, size, .. } = &self.order;
        let context =
            self.model.as_ref().and_then(|model| model.context).unwrap_or(ASSUMED_CONTEXT);
        let input = size.estimate(precedent, terms.now);
        let bound = size.bound(context, input.tokens.input);
        let rates_at = |tokens| self.asked_rates(terms, tokens).unwrap_or_default();
        // Near a long-context step, a small error in the input would change the price of everything.
        let (likely, worst) =
            (rates_at(input.tokens.input.saturating_add(input.tokens.input / 8)), rates_at(bound));
        let (asked, floor) = match ask.output {
            Output::Limited(asked) => (asked, terms.output_floor.max(ask.minimum).max(1)),
            Output::Fixed(tokens) => (Some(tokens), tokens),
            Output::None => (Some(0), 0),
        };
        let worst_input = cost_of(bound, worst.dearest_input()).plus(cost_of(1, worst.request));
        Demand {
            worst: Outlook {
                input: Amount { tokens: bound, money: worst_input },
                output_rate: worst.dearest_output(),
            },
            likely: Outlook {
                input: Amount { tokens: input.tokens.input, money: likely.cost(&input) },
                output_rate: likely.dearest_output(),
            },
            asked,
            ceiling: context,
            floor,
            choices: ask.more_choices.saturating_add(1),
        }
    }

    /// The charge for a call whose final usage never came. `limit` is the one that it went out with.
    pub fn estimate(
        &self,
        terms: &Terms,
        precedent: Option<Precedent>,
        reading: &Reading,
        limit: Option<u64>,
    ) -> Charge {
        let most = match self.order.ask.output {
            Output::Limited(asked) => limit.or(asked).unwrap_or(u64::MAX),
            Output::Fixed(tokens) => tokens,
            Output::None => 0,
        };
        // A reply that was cut short may have been reasoning unseen.
        let least = if reading.has_ended && reading.written_bytes > 0 { 0 } else { ASSUMED_OUTPUT };
        let written = reading.written_bytes.div_ceil(BYTES_PER_TOKEN).max(least);
        let mut usage =
            reading.so_far().unwrap_or_else(|| self.order.size.estimate(precedent, terms.now));
        let most = most.saturating_mul(self.order.ask.more_choices.saturating_add(1));
        usage.tokens.output = usage.tokens.output.max(written.min(most));
        let cost = self.asked_rates(terms, usage.tokens.input).map(|rates| rates.cost(&usage));
        // Cache counts are recorded only where the provider gave them.
        let guessed = Tokens::uncached(usage.tokens.input, usage.tokens.output);
        let tokens = if reading.so_far().is_some() { usage.tokens } else { guessed };
        Charge { model: self.order.model.clone(), tokens, cost, basis: Basis::Estimated }
    }

    pub fn exact(
        &self,
        terms: &Terms,
        prices: &Prices,
        reading: &Reading,
        usage: &Usage,
    ) -> Charge {
        let tier = reading.tier.as_deref().or(self.order.ask.tier.as_deref());
        // A router or a fallback may have answered with another model than was asked for.
        let other =
            reading.model.as_ref().filter(|name| **name != self.order.model).and_then(|name| {
                let model = prices.find(&self.catalogs, name)?;
                let is_same = self.model.as_ref().is_some_and(|asked| asked.id == model.id);
                Some((
                    name,
                    rates(Some(&model), terms, tier, usage.tokens.input).filter(|_| !is_same)?,
                ))
            });
        let (model, rates) = match other {
            Some((name, rates)) => (name, Some(rates)),
            None => {
                (&self.order.model, rates(self.model.as_deref(), terms, tier, usage.tokens.input))
            }
        };
        // OpenRouter's price depends on the host that it chose, which only it knows.
        let trusts_bill = self.catalogs.is_openrouter() && terms.rates == Overrides::default();
        let cost = reading.billed.filter(|_| trusts_bill).or(rates.map(|rates| rates.cost(usage)));
        Charge { model: model.clone(), tokens: usage.tokens, cost, basis: Basis::Metered }
    }
}
