//! Turns usage into money.

use crate::{Money, money::MAX_COUNT, usage::Usage};

/// The price of a million of something.
pub type Rate = Money;

const MILLION: u128 = 1_000_000;

/// The cost of `count` things at `rate`, rounded up.
pub fn cost_of(count: u64, rate: Rate) -> Money {
    sum(&[(count, rate)])
}

/// How many things `money` buys at `rate`.
pub fn count_for(money: Money, rate: Rate) -> u64 {
    let count = (u128::from(money.0) * MILLION).checked_div(rate.0.into());
    count.and_then(|count| count.try_into().ok()).unwrap_or(u64::MAX)
}

fn sum(parts: &[(u64, Rate)]) -> Money {
    let exact = parts.iter().map(|(count, rate)| u128::from(*count) * u128::from(rate.0));
    Money(exact.fold(0, u128::saturating_add).div_ceil(MILLION).min(MAX_COUNT.into()) as u64)
}

/// The prices that apply to one call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rates {
    pub input: Rate,
    pub output: Rate,
    pub cache_read: Rate,
    pub cache_write: Rate,
    pub long_cache_write: Rate,
    pub audio_input: Rate,
    pub audio_cache_read: Rate,
    pub audio_output: Rate,
    pub image_output: Rate,
    pub web_search: Rate,
    pub file_search: Rate,
    pub request: Rate,
}

impl Rates {
    pub fn cost(&self, usage: &Usage) -> Money {
        // Each detail is a part of a larger count, and is taken out of it so that no token is
        // billed twice, even if a provider's figures do not add up.
        fn take(from: &mut u64, part: u64) -> u64 {
            let part = part.min(*from);
            *from -= part;
            part
        }
        let (mut input, mut output) = (usage.tokens.input, usage.tokens.output);
        let mut cache_write = take(&mut input, usage.tokens.cache_write);
        let mut cache_read = take(&mut input, usage.tokens.cache_read);
        sum(&[
            (take(&mut cache_write, usage.long_cache_write), self.long_cache_write),
            (cache_write, self.cache_write),
            (take(&mut cache_read, usage.audio_cache_read), self.audio_cache_read),
            (cache_read, self.cache_read),
            (take(&mut input, usage.audio_input), self.audio_input),
            (input, self.input),
            (take(&mut output, usage.audio_output), self.audio_output),
            (take(&mut output, usage.image_output), self.image_output),
            (output, self.output),
            (usage.web_searches, self.web_search),
            (usage.file_searches, self.file_search),
            (1, self.request),
        ])
    }

    pub fn dearest_input(&self) -> Rate {
        self.input
            .max(self.cache_read)
            .max(self.cache_write)
            .max(self.long_cache_write)
            .max(self.audio_input)
    }

    pub fn dearest_output(&self) -> Rate {
        self.output.max(self.audio_output).max(self.image_output)
    }
}

/// A session's `cost.rate.*` settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Overrides {
    pub input: Option<Rate>,
    pub output: Option<Rate>,
    pub cached: Option<Rate>,
    pub cache_write: Option<Rate>,
}

impl Overrides {
    /// The rates to charge: these where set, else the table's. `None` if input or output has none.
    pub fn over(&self, table: Option<Rates>) -> Option<Rates> {
        let mut rates = table.or_else(|| self.input.and(self.output).map(|_| Rates::default()))?;
        if let Some(input) = self.input {
            (rates.input, rates.audio_input) = (input, input);
            (rates.cache_write, rates.long_cache_write) = (input, input);
        }
        if let Some(output) = self.output {
            (rates.output, rates.audio_output, rates.image_output) = (output, output, output);
        }
        if let Some(write) = self.cache_write {
            (rates.cache_write, rates.long_cache_write) = (write, write);
        }
        if let Some(cached) = self.cached.or(self.input) {
            (rates.cache_read, rates.audio_cache_read) = (cached, cached);
        }
        Some(rates)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::usage::Tokens;

    fn dollars(text: &str) -> Money {
        text.parse().unwrap()
    }

    #[test]
    fn each_token_is_billed_once_at_its_own_rate() {
        let rates = Rates {
            input: dollars("3"),
            output: dollars("15"),
            cache_read: dollars("0.3"),
            cache_write: dollars("3.75"),
            long_cache_write: dollars("6"),
            web_search: dollars("10000"),
            ..Rates::default()
        };
        let tokens = Tokens { input: 1700, output: 100, cache_read: 1000, cache_write: 600 };
        let usage = Usage { long_cache_write: 200, web_searches: 1, ..tokens.into() };
        assert_eq!(rates.cost(&usage).micros(), 300 + 1500 + 300 + 1500 + 1200 + 10_000);
    }

    #[test]
    fn half_a_price_is_no_price() {
        let half = Overrides { input: Some(dollars("2")), ..Overrides::default() };
        assert_eq!(half.over(None), None);
        let table = Rates { output: dollars("9"), ..Rates::default() };
        let rates = half.over(Some(table)).unwrap();
        assert_eq!((rates.cache_read, rates.output), (dollars("2"), dollars("9")));
    }

    #[test]
    fn absurd_counts_stop_at_the_largest_amount() {
        let rates = Rates { input: Money(MAX_COUNT), output: Money(MAX_COUNT), ..Rates::default() };
        assert_eq!(rates.cost(&Tokens::uncached(u64::MAX, u64::MAX).into()), Money(MAX_COUNT));
    }
}
