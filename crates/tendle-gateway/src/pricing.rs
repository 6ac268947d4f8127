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
    prices::{Catalogs, Model, Prices, Service},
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

fn rates(model: Option<&Model>, terms: &Terms, service: Service, input: u64) -> Option<Rates> {
    terms.rates.over(model.and_then(|model| model.rates(terms.now, service, input)))
}

impl Pricing {
    /// A provider's account can choose a region for calls that name none. Only `usage` shows that.
    fn asked_service(&self, usage: &Usage) -> Service<'_> {
        let ask = &self.order.ask;
        Service { tier: ask.tier.as_deref(), is_regional: ask.is_regional || usage.is_regional }
    }

    fn asked_rates(&self, terms: &Terms, usage: &Usage, input: u64) -> Option<Rates> {
        rates(self.model.as_deref(), terms, self.asked_service(usage), input)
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
        let rates_at = |tokens| self.asked_rates(terms, &input, tokens).unwrap_or_default();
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
        let cost =
            self.asked_rates(terms, &usage, usage.tokens.input).map(|rates| rates.cost(&usage));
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
        let asked = self.asked_service(usage);
        let service = Service { tier: reading.tier.as_deref().or(asked.tier), ..asked };
        let own = reading.own().unwrap_or(*usage);
        // A router or a fallback may have answered with another model than was asked for.
        let other =
            reading.model.as_ref().filter(|name| **name != self.order.model).and_then(|name| {
                let model = prices.find(&self.catalogs, name)?;
                let is_same = self.model.as_ref().is_some_and(|asked| asked.id == model.id);
                Some((
                    name,
                    rates(Some(&model), terms, service, own.tokens.input).filter(|_| !is_same)?,
                ))
            });
        let (model, rates) = match other {
            Some((name, rates)) => (name, Some(rates)),
            None => {
                (&self.order.model, rates(self.model.as_deref(), terms, service, own.tokens.input))
            }
        };
        let cost = rates.map(|main| {
            reading.other_models.iter().fold(main.cost(&own), |sum, (name, usage)| {
                let model = prices.find(&self.catalogs, name);
                let rates = self::rates(model.as_deref(), terms, service, usage.tokens.input);
                sum.plus(rates.unwrap_or(main).cost(usage))
            })
        });
        // OpenRouter's price depends on the host that it chose, which only it knows.
        let trusts_bill = self.catalogs.is_openrouter() && terms.rates == Overrides::default();
        let cost = reading.billed.filter(|_| trusts_bill).or(cost);
        Charge { model: model.clone(), tokens: usage.tokens, cost, basis: Basis::Metered }
    }
}

#[cfg(test)]
mod tests {
    use tendle_core::{Moment, Money, Provider};

    use super::*;
    use crate::{
        dialect::{Ask, Dialect, Messages},
        estimate::Size,
    };

    /// A call to Opus, at $5 and $25 a million, in which Haiku at $1 and $5 may take part.
    fn charge(iterations: &str) -> (String, u64, Option<Money>) {
        let (prices, mut reading) = (Prices::default(), Reading::default());
        let catalogs = Catalogs::of(Provider::Anthropic, Provider::Anthropic.default_base_url());
        let start = r#"{"message":{"model":"claude-opus-4-5","usage":{"input_tokens":1000}}}"#;
        let end = format!(
            r#"{{"type":"message_delta","usage":{{"output_tokens":100,"iterations":[{iterations}]}}}}"#
        );
        for event in [start, &end, &end] {
            Messages.read(event.as_bytes(), &mut reading).unwrap();
        }
        let (model, size) = ("claude-opus-4-5".to_owned(), Size::of(b"", false));
        let order = Order { dialect: &Messages, model, ask: Ask::default(), size };
        let pricing = Pricing { model: prices.find(&catalogs, &order.model), order, catalogs };
        let terms = Terms {
            now: Moment(1_800_000_000_000),
            rates: Overrides::default(),
            output_floor: 0,
            stall_timeout: Default::default(),
            is_key_shared: false,
            is_model_binding: false,
        };
        let charge = pricing.exact(&terms, &prices, &reading, &reading.exact().unwrap());
        (charge.model, charge.tokens.total(), charge.cost)
    }

    #[test]
    fn each_model_that_worked_on_a_call_is_paid_at_its_own_price() {
        let part = |kind, model| {
            format!(
                r#"{{"type":"{kind}","model":"claude-{model}-4-5","input_tokens":1000,"output_tokens":100}}"#
            )
        };
        let (opus, both) = (Some(Money::from_micros(7500)), Some(Money::from_micros(9000)));
        assert_eq!(charge(&part("message", "opus")), ("claude-opus-4-5".into(), 1100, opus));
        let advised = [part("advisor_message", "haiku"), part("message", "opus")];
        assert_eq!(charge(&advised.join(",")), ("claude-opus-4-5".into(), 2200, both));
        let declined = [part("message", "opus"), part("fallback_message", "haiku")];
        assert_eq!(charge(&declined.join(",")), ("claude-haiku-4-5".into(), 2200, both));
    }
}
