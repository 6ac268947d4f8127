//! The counters of one session or pool.

use std::collections::BTreeSet;

use crate::{
    Day, Name,
    budget::{Amount, Limit, Standing, Unit, Window},
    usage::Tally,
};

/// The share of a limit at which a warning is given.
pub const WARNING_PERCENT: u64 = 80;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spent {
    pub total: Tally,
    pub run: Tally,
    /// The spend of `day`, the last day that had any.
    pub of_day: Tally,
    pub day: Day,
}

impl Spent {
    pub fn within(&self, window: Window, today: Day) -> Tally {
        match window {
            Window::Total => self.total,
            Window::Run => self.run,
            // A clock that is set back does not renew a budget.
            Window::Day if today <= self.day => self.of_day,
            Window::Day => Tally::default(),
        }
    }

    pub fn add(&mut self, tally: &Tally, today: Day) {
        self.of_day = self.within(Window::Day, today);
        self.day = self.day.max(today);
        for sum in [&mut self.total, &mut self.run, &mut self.of_day] {
            sum.add(tally);
        }
    }

    pub fn plus(mut self, other: &Self) -> Self {
        let day = self.day.max(other.day);
        (self.of_day, self.day) = (self.within(Window::Day, day), day);
        self.of_day.add(&other.within(Window::Day, day));
        self.total.add(&other.total);
        self.run.add(&other.run);
        self
    }
}

/// A mark that a charge took a limit past.
#[derive(Clone, Debug, PartialEq)]
pub enum Crossing {
    Warning(Standing),
    Spent(Standing),
}

#[derive(Clone, Debug)]
pub struct Account {
    pub name: Name,
    pub is_pool: bool,
    pub is_credit: bool,
    pub limits: Vec<Limit>,
    /// False under `warn`: the limits are reported and hold nothing back.
    pub enforced: bool,
    /// What counts against the limits: for a session, the spend of its forks too.
    pub spent: Spent,
    /// Of a session alone.
    pub own: Spent,
    pub own_open_calls: u64,
    /// The turns of the calls that wait for room here. The lowest goes first.
    pub waiting: BTreeSet<u64>,
    open_calls: u64,
    /// By unit. Wide, so that adding and taking away the same amount always cancels.
    reserved: [u128; 2],
}

impl Account {
    pub fn new(name: Name, is_pool: bool, spent: Spent) -> Self {
        let (limits, waiting) = Default::default();
        Self {
            name,
            is_pool,
            is_credit: false,
            limits,
            enforced: true,
            own: spent.clone(),
            own_open_calls: 0,
            spent,
            waiting,
            open_calls: 0,
            reserved: [0; 2],
        }
    }

    /// A person has started the session.
    pub fn begin_run(&mut self) {
        (self.spent.run, self.own.run) = Default::default();
    }

    pub fn open_calls(&self) -> u64 {
        self.open_calls
    }

    pub fn reserved(&self, unit: Unit) -> u64 {
        self.reserved[unit as usize].try_into().unwrap_or(u64::MAX)
    }

    pub fn standings(&self, today: Day) -> impl Iterator<Item = Standing> {
        self.limits.iter().map(move |limit| Standing {
            holder: self.name.clone(),
            is_pool: self.is_pool,
            is_credit: self.is_credit,
            limit: *limit,
            spent: self.spent.within(limit.window, today).amount().get(limit.unit),
        })
    }

    /// The standings that can hold a call back.
    pub fn binding(&self, today: Day) -> impl Iterator<Item = Standing> {
        self.standings(today).filter(|_| self.enforced)
    }

    pub fn reserve(&mut self, hold: Amount) {
        self.open_calls += 1;
        for unit in Unit::ALL {
            self.reserved[*unit as usize] += u128::from(hold.get(*unit));
        }
    }

    pub fn release(&mut self, hold: Amount) {
        self.open_calls -= 1;
        for unit in Unit::ALL {
            self.reserved[*unit as usize] -= u128::from(hold.get(*unit));
        }
    }

    pub fn charge(&mut self, tally: &Tally, today: Day) -> Vec<Crossing> {
        self.spent.add(tally, today);
        let mut crossings = Vec::new();
        for standing in self.standings(today) {
            let spent = standing.spent.saturating_sub(tally.amount().get(standing.limit.unit));
            let before = Standing { spent, ..standing.clone() };
            let passes = |percent| !before.has_reached(percent) && standing.has_reached(percent);
            // Credit's limit holds all that was ever granted, so a share of it means nothing.
            if passes(WARNING_PERCENT) && !self.is_credit {
                crossings.push(Crossing::Warning(standing.clone()));
            }
            if passes(100) {
                crossings.push(Crossing::Spent(standing));
            }
        }
        crossings
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::usage::Tokens;

    fn marks(account: &mut Account, tokens: u64, day: i64) -> Vec<&'static str> {
        let tally = Tally { tokens: Tokens::uncached(tokens, 0), ..Tally::default() };
        let name = |crossing| if let Crossing::Warning(_) = crossing { "warning" } else { "spent" };
        account.charge(&tally, Day(day)).into_iter().map(name).collect()
    }

    #[test]
    fn each_mark_is_crossed_once_a_day_and_a_clock_set_back_renews_nothing() {
        let mut account = Account::new(Name::all(), true, Spent::default());
        account.limits = vec![Limit { unit: Unit::Tokens, window: Window::Day, quantity: 100 }];
        assert!(marks(&mut account, 79, 5).is_empty());
        assert_eq!(marks(&mut account, 1, 5), ["warning"]);
        assert_eq!(marks(&mut account, 20, 4), ["spent"]);
        assert!(marks(&mut account, 20, 5).is_empty());
        assert_eq!(marks(&mut account, 100, 6), ["warning", "spent"]);
        assert_eq!(account.spent.total.tokens.input, 220);
    }
}
