//! Decides whether a model call may go out.
//!
//! ```text
//! its worst case fits beside the open calls ──► go, in parallel
//!   else, other calls are open on a tight limit ──► wait for them
//!   else, what is left buys a useful reply ──► go alone, with the output limit lowered
//!   else ──► breach
//! ```
//!
//! Only a call that goes alone relies on an estimate of its input, so the error of one such
//! estimate is the most by which a limit is passed.

use crate::{
    Day, Money,
    account::Account,
    budget::{Amount, Breach, Unit},
    money::capped_sum,
    rates::{Rate, cost_of, count_for},
};

/// The output limit given to a call that sets none, when its model's own is too much to reserve.
pub const DEFAULT_OUTPUT_LIMIT: u64 = 128_000;

/// The cost of a call, as a function of its output limit.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outlook {
    pub input: Amount,
    pub output_rate: Rate,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Demand {
    pub worst: Outlook,
    pub likely: Outlook,
    /// The output limit that the client set.
    pub asked: Option<u64>,
    /// The most that the model can write.
    pub ceiling: u64,
    /// The lowest output limit worth sending.
    pub floor: u64,
    /// How many replies are asked for, each with that limit.
    pub choices: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// Reserve `hold` in every account. `limit`, if any, replaces the call's output limit.
    Go {
        hold: Amount,
        limit: Option<u64>,
    },
    /// Ask again when a call of the account at this index has settled or gone ahead.
    Wait(usize),
    Breach(Breach),
}

impl Demand {
    fn cost(&self, outlook: &Outlook, limit: u64) -> Amount {
        let output = limit.saturating_mul(self.choices);
        Amount {
            tokens: capped_sum(outlook.input.tokens, output),
            money: outlook.input.money.plus(cost_of(output, outlook.output_rate)),
        }
    }

    /// The output limit at which the likely cost uses up `left`, if the input alone does not.
    fn affordable(&self, unit: Unit, left: u64) -> Option<u64> {
        let left = left.checked_sub(self.likely.input.get(unit))?;
        let output = match unit {
            Unit::Tokens => left,
            Unit::Dollars => count_for(Money(left), self.likely.output_rate),
        };
        Some(output / self.choices.max(1))
    }
}

/// Judges the call whose place in line is `turn` against every account that it spends from.
pub fn admit(accounts: &[&Account], demand: &Demand, turn: u64, today: Day) -> Verdict {
    let has_earlier =
        |account: &&Account| account.waiting.first().is_some_and(|first| *first < turn);
    if let Some(index) = accounts.iter().position(has_earlier) {
        return Verdict::Wait(index);
    }
    let fits = |account: &Account, hold: Amount| {
        account.binding(today).all(|standing| {
            let unit = standing.limit.unit;
            let needed = account.reserved(unit).saturating_add(hold.get(unit));
            needed.max(1) <= standing.left()
        })
    };

    let untouched = demand.cost(&demand.worst, demand.asked.unwrap_or(demand.ceiling));
    if accounts.iter().all(|account| fits(account, untouched)) {
        return Verdict::Go { hold: untouched, limit: None };
    }

    let mut limit = demand.asked.unwrap_or(demand.ceiling.min(DEFAULT_OUTPUT_LIMIT));
    let floor = demand.floor.min(limit);
    for (index, account) in accounts.iter().enumerate() {
        for standing in account.binding(today) {
            let unit = standing.limit.unit;
            match demand.affordable(unit, standing.left()) {
                Some(affordable) if affordable >= floor && standing.left() > 0 => {
                    limit = limit.min(affordable);
                }
                // Open calls end first, so that a pause cuts none of them short.
                _ if account.open_calls() > 0 => return Verdict::Wait(index),
                _ => {
                    let needs = demand.cost(&demand.likely, floor);
                    return Verdict::Breach(Breach::Limit { standing, needs });
                }
            }
        }
    }

    let hold = demand.cost(&demand.worst, limit);
    match accounts.iter().position(|account| account.open_calls() > 0 && !fits(account, hold)) {
        Some(index) => Verdict::Wait(index),
        None => Verdict::Go { hold, limit: Some(limit).filter(|_| demand.asked != Some(limit)) },
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::{
        Name,
        account::Spent,
        budget::{Limit, Window},
        usage::{Tally, Tokens},
    };

    const TODAY: Day = Day(0);
    const RATE: Rate = Money(2_000_000);

    fn account(unit: Unit, quantity: u64) -> Account {
        let mut account = Account::new(Name::all(), true, Spent::default());
        account.limits = vec![Limit { unit, window: Window::Total, quantity }];
        account
    }

    fn demand(estimate: u64, bound: u64, asked: Option<u64>) -> Demand {
        let outlook = |tokens| Outlook {
            input: Amount { tokens, money: cost_of(tokens, RATE) },
            output_rate: RATE,
        };
        let (likely, worst) = (outlook(estimate), outlook(bound));
        Demand { worst, likely, asked, ceiling: 1_000_000, floor: 256, choices: 1 }
    }

    fn limit_for(account: &Account, demand: &Demand) -> Option<u64> {
        match admit(&[account], demand, 0, TODAY) {
            Verdict::Go { limit, .. } => limit,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn the_output_limit_changes_only_when_it_must() {
        let small = account(Unit::Tokens, 10_000);
        assert_eq!(limit_for(&small, &demand(1000, 4000, Some(9000))), None);
        assert_eq!(limit_for(&small, &demand(1000, 4000, Some(128_000))), Some(9000));
        assert_eq!(
            limit_for(&small, &Demand { choices: 3, ..demand(1000, 4000, None) }),
            Some(3000)
        );
        let unlimited = demand(1000, 4000, None);
        assert_eq!(limit_for(&account(Unit::Tokens, 500_000), &unlimited), Some(128_000));
        assert_eq!(limit_for(&account(Unit::Tokens, 2_000_000), &unlimited), None);
    }

    #[test]
    fn a_reply_below_the_floor_is_a_breach_unless_the_client_wants_no_more() {
        let tight = account(Unit::Tokens, 1100);
        let verdict = admit(&[&tight], &demand(1000, 4000, Some(5000)), 0, TODAY);
        assert!(
            matches!(
                verdict,
                Verdict::Breach(Breach::Limit { needs: Amount { tokens: 1256, .. }, .. })
            ),
            "{verdict:?}"
        );
        assert_eq!(limit_for(&tight, &demand(1000, 4000, Some(50))), None);
    }

    #[test]
    fn a_spent_budget_stops_even_a_free_call() {
        let verdict = admit(&[&account(Unit::Dollars, 0)], &Demand::default(), 0, TODAY);
        assert!(matches!(verdict, Verdict::Breach(_)), "{verdict:?}");
    }

    #[test]
    fn small_calls_do_not_overtake_one_that_waits() {
        let mut pool = account(Unit::Tokens, 1_000_000);
        pool.waiting.insert(7);
        let small = demand(10, 10, Some(10));
        assert_eq!(admit(&[&pool], &small, 8, TODAY), Verdict::Wait(0));
        assert!(matches!(admit(&[&pool], &small, 7, TODAY), Verdict::Go { .. }));
    }

    #[derive(Clone, Debug)]
    struct Call {
        session: usize,
        input: u64,
        underestimate: u64,
        asked: Option<u64>,
        writes: u64,
        /// Which open call ends before this one is tried, if any.
        ends: Option<usize>,
    }

    fn calls() -> impl Strategy<Value = Vec<Call>> {
        let asked = prop::option::of(1..20_000u64);
        let parts =
            (0..2usize, 100..3000u64, 0..100u64, asked, 0..30_000u64, any::<Option<usize>>());
        let call = parts.prop_map(|(session, input, underestimate, asked, writes, ends)| Call {
            session,
            input,
            underestimate,
            asked,
            writes,
            ends,
        });
        prop::collection::vec(call, 1..200)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(2),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_limit_is_passed_by_more_than_one_input_estimate(
            calls in calls(),
            limits in prop::array::uniform3(1000..300_000u64),
        ) {
            // Two sessions, and a pool in dollars in which a token costs two units.
            let mut accounts = [
                account(Unit::Tokens, limits[0]),
                account(Unit::Tokens, limits[1]),
                account(Unit::Dollars, limits[2] * 2),
            ];
            let mut open: Vec<(usize, Amount, Tokens)> = Vec::new();
            let settle = |accounts: &mut [Account; 3], (session, hold, tokens): (usize, Amount, Tokens)| {
                let tally = Tally { tokens, cost: cost_of(tokens.total(), RATE), ..Tally::default() };
                for index in [session, 2] {
                    accounts[index].release(hold);
                    accounts[index].charge(&tally, TODAY);
                }
            };
            for call in calls {
                if let Some(which) = call.ends.filter(|_| !open.is_empty()) {
                    settle(&mut accounts, open.swap_remove(which % open.len()));
                }
                let demand = demand(call.input - call.underestimate, call.input * 2, call.asked);
                match admit(&[&accounts[call.session], &accounts[2]], &demand, 0, TODAY) {
                    Verdict::Go { hold, limit } => {
                        let most = limit.or(call.asked).unwrap_or(demand.ceiling);
                        accounts[call.session].reserve(hold);
                        accounts[2].reserve(hold);
                        open.push((call.session, hold, Tokens::uncached(call.input, call.writes.min(most))));
                    }
                    Verdict::Wait(_) => prop_assert!(!open.is_empty(), "waits for nothing"),
                    Verdict::Breach(breach) => {
                        let standing = breach.standing().unwrap();
                        let per_token = if standing.limit.unit == Unit::Dollars { 2 } else { 1 };
                        prop_assert!(standing.left() < (call.input + 256) * per_token, "gave up early");
                    }
                }
            }
            open.into_iter().for_each(|call| settle(&mut accounts, call));
            for (account, limit) in accounts.iter().zip(limits) {
                prop_assert!(account.spent.total.tokens.total() < limit + 100);
                prop_assert_eq!((account.open_calls(), account.reserved(Unit::Dollars)), (0, 0));
            }
        }
    }
}
