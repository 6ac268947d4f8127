//! Money and budgets, short enough for a glance.

use ratatui::text::Span;
use tendle_api::{budget::Budget, usage::Row};
use tendle_core::{
    budget::{Unit, Window},
    shown,
};

use crate::style::{BAD, FAINT, GOOD, URGENT};

const MICROS_IN_A_CENT: u64 = 10_000;

fn dollars(micros: u64) -> String {
    let cents = micros.saturating_add(MICROS_IN_A_CENT / 2) / MICROS_IN_A_CENT;
    match cents {
        0 if micros > 0 => "<$0.01".into(),
        100_000.. => format!("${}", cents / 100),
        _ => format!("${}.{:02}", cents / 100, cents % 100),
    }
}

pub fn count(number: u64) -> String {
    match number {
        0..10_000 => number.to_string(),
        10_000..1_000_000 => format!("{}k", number / 1000),
        _ => format!("{:.1}M", number as f64 / 1e6),
    }
}

/// A `+` says that some calls have no price.
pub fn cost(row: &Row) -> String {
    match row.dollars {
        Some(micros) => dollars(micros) + if row.unpriced_calls > 0 { "+" } else { "" },
        None if row.calls == 0 => dollars(0),
        None => shown::cost(None, row.unpriced_calls),
    }
}

fn amount(unit: Unit, amount: u64) -> String {
    match unit {
        Unit::Dollars => dollars(amount),
        Unit::Tokens => count(amount),
    }
}

pub fn limit(budget: &Budget) -> String {
    let unit = if budget.unit == Unit::Tokens { " tok" } else { "" };
    let per = if budget.per == Window::Total { String::new() } else { format!("/{}", budget.per) };
    format!("{}{unit}{per}", amount(budget.unit, budget.limit))
}

pub fn standing(budget: &Budget) -> String {
    format!("{} of {}", amount(budget.unit, budget.spent), limit(budget))
}

/// It is empty only if nothing is spent, and full only if nothing is left.
pub fn bar(budget: &Budget, width: usize) -> [Span<'static>; 2] {
    let share = budget.spent as f64 / budget.limit.max(1) as f64;
    let filled = match (budget.spent, budget.remaining) {
        (_, 0) => width,
        (0, _) => 0,
        _ => ((share * width as f64).round() as usize).clamp(1, width - 1),
    };
    let style = match share {
        _ if budget.remaining == 0 => BAD,
        0.8.. => URGENT,
        _ => GOOD,
    };
    [Span::styled("■".repeat(filled), style), Span::styled("·".repeat(width - filled), FAINT)]
}

#[cfg(test)]
mod tests {
    #[test]
    fn something_spent_is_never_shown_as_nothing() {
        let shown = [0, 1, 5_000, 1_234_567, 1_500_000_000].map(super::dollars);
        assert_eq!(shown, ["$0.00", "<$0.01", "$0.01", "$1.23", "$1500"]);
    }
}
