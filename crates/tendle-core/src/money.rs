//! Integer money.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// The largest count that the ledger holds. Sums stop there rather than wrap.
pub const MAX_COUNT: u64 = i64::MAX as u64;

pub fn capped_sum(a: u64, b: u64) -> u64 {
    a.saturating_add(b).min(MAX_COUNT)
}

/// Billionths of a US dollar: a call to a small model costs less than a millionth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Money(pub u64);

impl Money {
    pub fn from_micros(micros: u64) -> Self {
        Self(micros.saturating_mul(1000).min(MAX_COUNT))
    }

    /// Rounded up, so that something spent never shows as nothing.
    pub fn micros(self) -> u64 {
        self.0.div_ceil(1000)
    }

    pub fn plus(self, other: Self) -> Self {
        Self(capped_sum(self.0, other.0))
    }

    /// As it is typed, such as `1.50`.
    pub fn decimal(self) -> String {
        let (whole, part) = (self.micros() / 1_000_000, self.micros() % 1_000_000);
        format!("{whole}.{:0<2}", format!("{part:06}").trim_end_matches('0'))
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${}", self.decimal())
    }
}

impl FromStr for Money {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.strip_prefix('$').unwrap_or(text);
        let (whole, part) = number.split_once('.').unwrap_or((number, ""));
        let digits = format!("{whole}{part}");
        if digits.is_empty() || part.len() > 6 || !digits.bytes().all(|b| b.is_ascii_digit()) {
            return Err("expected dollars with up to 6 decimals, such as 2.50".into());
        }
        let nanos = format!("{whole}{part:0<9}").parse().ok().filter(|n| *n <= MAX_COUNT);
        nanos.map(Self).ok_or_else(|| "expected at most 9 billion dollars".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dollars_are_read_exactly() {
        for (text, nanos, shown) in [
            ("1", 1_000_000_000, "$1.00"),
            ("$0.1", 100_000_000, "$0.10"),
            (".000001", 1000, "$0.000001"),
            ("12.345", 12_345_000_000, "$12.345"),
        ] {
            assert_eq!(text.parse(), Ok(Money(nanos)));
            assert_eq!(Money(nanos).to_string(), shown);
        }
    }

    #[test]
    fn doubtful_amounts_are_refused() {
        for text in ["", ".", "-1", "+1", "1,5", "1e3", "0.0000001", "NaN", "1.2.3", "9999999999"] {
            assert!(text.parse::<Money>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_tiny_cost_is_not_shown_as_free() {
        assert_eq!(Money(1).micros(), 1);
    }
}
