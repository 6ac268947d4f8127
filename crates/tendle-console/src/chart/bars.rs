//! Which bars a chart has, and what each says.

use std::{cmp::Reverse, collections::HashMap, ops::RangeInclusive};

use tendle_core::{
    Day, Money,
    budget::Unit,
    shown::counted,
    shown::{cost, literal},
    usage::Tally,
};

/// With the one for all the others.
const MAX_RANKED: usize = 10;

pub struct Bar {
    pub name: String,
    pub tally: Tally,
    unit: Unit,
    is_others: bool,
}

pub fn sum<'a>(tallies: impl IntoIterator<Item = &'a Tally>) -> Tally {
    let mut total = Tally::default();
    tallies.into_iter().for_each(|tally| total.add(tally));
    total
}

pub fn each_day(days: &RangeInclusive<Day>, groups: Vec<(String, Tally)>, unit: Unit) -> Vec<Bar> {
    let spent: HashMap<_, _> = groups.into_iter().collect();
    let bar = |name: String| Bar {
        tally: spent.get(&name).copied().unwrap_or_default(),
        name,
        unit,
        is_others: false,
    };
    (days.start().0..=days.end().0).map(|day| bar(Day(day).to_string())).collect()
}

/// Largest first. A cost that is unknown may be the largest, so it is folded away last.
pub fn ranked(groups: Vec<(String, Tally)>, unit: Unit) -> Vec<Bar> {
    let used = groups.into_iter().filter(|(_, tally)| tally.calls > 0);
    let mut bars: Vec<_> =
        used.map(|(name, tally)| Bar { name, tally, unit, is_others: false }).collect();
    let size = |bar: &Bar| Reverse((bar.amount(), bar.tally.tokens.total()));
    bars.sort_by_key(size);
    if bars.len() > MAX_RANKED {
        let unknown = bars.iter().filter(|bar| bar.amount().is_none()).count().min(MAX_RANKED / 3);
        let known = bars.iter().filter(|bar| bar.amount().is_some()).count();
        let first_folded = known.min(MAX_RANKED - 1 - unknown);
        let mut rest: Vec<_> = bars.drain(first_folded..known).collect();
        rest.extend(bars.drain(MAX_RANKED - 1..));
        let (name, tally) =
            (format!("{} others", rest.len()), sum(rest.iter().map(|it| &it.tally)));
        bars.push(Bar { name, tally, unit, is_others: true });
    }
    bars
}

/// Such as `1.5M`.
pub fn roughly(count: f64) -> String {
    let scales = [(1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")];
    let (scale, letter) = scales.into_iter().find(|(scale, _)| count >= *scale).unwrap_or((1., ""));
    format!("{}{letter}", (count / scale * 100.).round() / 100.)
}

impl Bar {
    /// In millionths of a dollar, or in tokens. `None` if no call had a price.
    pub fn amount(&self) -> Option<u64> {
        match self.unit {
            Unit::Tokens => Some(self.tally.tokens.total()),
            Unit::Dollars if self.tally.calls == 0 => Some(0),
            Unit::Dollars => self.tally.known_cost().map(Money::micros),
        }
    }

    pub fn classes(&self) -> String {
        let price = match self.amount() {
            None => " unknown",
            Some(_) if self.unit == Unit::Dollars && self.tally.unpriced_calls > 0 => " partial",
            Some(_) => "",
        };
        format!("bar{}{price}", if self.is_others { " others" } else { "" })
    }

    /// Short, to stand beside it.
    pub fn value(&self) -> String {
        const CENT: u64 = 10_000;
        let to_cents = |micros: u64| match micros {
            ..CENT => micros,
            _ => (micros + CENT / 2) / CENT * CENT,
        };
        match self.unit {
            Unit::Dollars => cost(self.amount().map(to_cents), self.tally.unpriced_calls),
            Unit::Tokens => roughly(self.tally.tokens.total() as f64),
        }
    }

    pub fn title(&self) -> String {
        let (name, Tally { calls, unpriced_calls, tokens, .. }) = (literal(&self.name), self.tally);
        if calls == 0 {
            return format!("{name}: no calls");
        }
        format!(
            "{name}: {}, {} tokens, {}{}",
            match self.tally.known_cost() {
                Some(money) => cost(Some(money.micros()), unpriced_calls),
                None => "cost unknown".into(),
            },
            roughly(tokens.total() as f64),
            counted(calls, "call"),
            if unpriced_calls > 0 { format!(" ({unpriced_calls} unpriced)") } else { "".into() },
        )
    }
}
