//! The counters that budgets are checked against. The store holds the same figures, durably.

use std::collections::HashMap;

use parking_lot::{Mutex, MutexGuard};
use tendle_core::{
    Day, Id, Name, Owner,
    account::{Account, Crossing, Spent},
    budget::{Amount, Breach, BreachAction, Limit, Standing, Unit, Window},
    usage::Tally,
};
use tendle_store::{PoolRecord, Scope, SessionRecord};
use tokio::sync::Notify;

pub struct Books {
    pages: Mutex<Pages>,
    /// Woken whenever a call that waits might now get another answer.
    pub changed: Notify,
}

pub struct Pages {
    /// Of sessions and pools.
    pub accounts: HashMap<Id, Account>,
    pools: HashMap<Id, PoolRecord>,
    next_call: u64,
}

impl Books {
    pub fn new(pools: Vec<(PoolRecord, Spent)>, next_call: u64) -> Self {
        let mut pages = Pages { accounts: HashMap::new(), pools: HashMap::new(), next_call };
        for (pool, spent) in pools {
            pages.accounts.insert(pool.id, Account::new(pool.name.clone(), true, spent));
            pages.put_pool(pool);
        }
        Self { pages: Mutex::new(pages), changed: Notify::new() }
    }

    pub fn lock(&self) -> MutexGuard<'_, Pages> {
        self.pages.lock()
    }

    /// Changes something that calls may be waiting for.
    pub fn update<T>(&self, change: impl FnOnce(&mut Pages) -> T) -> T {
        let outcome = change(&mut self.lock());
        self.changed.notify_waiters();
        outcome
    }

    pub async fn until(&self, condition: impl Fn() -> bool) {
        loop {
            let changed = self.changed.notified();
            if condition() {
                return;
            }
            changed.await;
        }
    }

    pub fn open_calls(&self) -> u64 {
        let pages = self.lock();
        let everything = pages.pools.values().filter(|pool| pool.name == Name::all());
        everything.map(|pool| pages.accounts[&pool.id].open_calls()).sum()
    }
}

/// A session's account, with the limits that its config gives it.
pub fn account_for(record: &SessionRecord, spent: Spent, by_forks: &Spent) -> Account {
    let mut account = Account::new(record.name.clone(), false, spent);
    account.spent = account.spent.plus(by_forks);
    configure(&mut account, record);
    account
}

pub fn configure(account: &mut Account, record: &SessionRecord) {
    let settings = record.config.settings();
    account.limits.clone_from(&settings.limits);
    account.enforced = settings.breach_action != BreachAction::Warn;
}

/// What holds a session back now, as limits for a pool, which has no runs.
pub fn lasting_limits(account: &Account, today: Day) -> Vec<Limit> {
    let lasting = |standing: Standing| match standing.limit {
        Limit { unit, window: Window::Run, .. } => {
            let quantity = account.spent.total.amount().get(unit).saturating_add(standing.left());
            Limit { unit, window: Window::Total, quantity }
        }
        limit => limit,
    };
    let mut limits: Vec<_> = account.binding(today).map(lasting).collect();
    limits.sort_by_key(|limit| (limit.unit, limit.window, limit.quantity));
    limits.dedup_by(|looser, tighter| looser.same_kind(tighter));
    limits
}

/// The first limit that is spent, or has less left than `needs`.
pub fn shortfall<'a>(
    accounts: impl IntoIterator<Item = &'a Account>,
    needs: Amount,
    today: Day,
) -> Option<Breach> {
    let mut standings = accounts.into_iter().flat_map(|account| account.binding(today));
    standings
        .find(|standing| standing.lacks(needs))
        .map(|standing| Breach::Limit { standing, needs })
}

pub fn spent_limit<'a>(
    accounts: impl IntoIterator<Item = &'a Account>,
    today: Day,
) -> Option<Breach> {
    shortfall(accounts, Amount::default(), today)
}

impl Pages {
    /// Numbers calls, both in the ledger and in line.
    pub fn next_call(&mut self) -> u64 {
        self.next_call += 1;
        self.next_call - 1
    }

    pub fn put_pool(&mut self, pool: PoolRecord) {
        let fresh = || Account::new(pool.name.clone(), true, Spent::default());
        let account = self.accounts.entry(pool.id).or_insert_with(fresh);
        (account.name, account.limits, account.is_pool) =
            (pool.name.clone(), pool.limits.clone(), true);
        account.is_credit = pool.credit.is_some();
        self.pools.insert(pool.id, pool);
    }

    pub fn pool_with_id(&self, id: Id) -> Option<&PoolRecord> {
        self.pools.get(&id)
    }

    /// A session has one if its keys are shared ones.
    pub fn credit_pool(&self, pools: &[Id]) -> Option<&PoolRecord> {
        pools.iter().filter_map(|id| self.pools.get(id)).find(|pool| pool.credit.is_some())
    }

    pub fn pools(&self, owner: Owner) -> impl Iterator<Item = &PoolRecord> {
        self.pools.values().filter(move |pool| pool.owner == owner && pool.credit.is_none())
    }

    /// Each owner's account of all that it spends.
    pub fn wholes(&self) -> impl Iterator<Item = (Owner, &Account)> {
        let all = Name::all();
        let pools = self.pools.values().filter(move |it| it.name == all && it.credit.is_none());
        pools.map(|pool| (pool.owner, &self.accounts[&pool.id]))
    }

    pub fn pool(&self, owner: Owner, name: &Name) -> Option<&PoolRecord> {
        self.pools(owner).find(|pool| pool.name == *name)
    }

    /// A removed session has no account any more, though a last call of it may still be open.
    pub fn of(&self, scope: &Scope) -> impl Iterator<Item = &Account> {
        scope.accounts().filter_map(|id| self.accounts.get(&id))
    }

    pub fn for_each(&mut self, scope: &Scope, mut change: impl FnMut(&mut Account)) {
        for id in scope.accounts() {
            self.accounts.get_mut(&id).map(&mut change);
        }
    }

    pub fn reserve(&mut self, scope: &Scope, hold: Amount) {
        self.for_each(scope, |account| account.reserve(hold));
        self.accounts.entry(scope.session).and_modify(|account| account.own_open_calls += 1);
    }

    pub fn release(&mut self, scope: &Scope, hold: Amount) {
        self.for_each(scope, |account| account.release(hold));
        self.accounts.entry(scope.session).and_modify(|account| account.own_open_calls -= 1);
    }

    pub fn binding(&self, scope: &Scope, today: Day) -> impl Iterator<Item = Standing> {
        self.of(scope).flat_map(move |account| account.binding(today))
    }

    /// Whether a limit that does not renew is spent.
    pub fn is_spent_for_good(&self, scope: &Scope, today: Day) -> bool {
        let mut lasting = self.binding(scope, today).filter(|it| it.limit.window != Window::Day);
        lasting.any(|it| it.lacks(Amount::default()))
    }

    pub fn has_dollar_limit(&self, scope: &Scope, today: Day) -> bool {
        self.binding(scope, today).any(|standing| standing.limit.unit == Unit::Dollars)
    }

    pub fn charge(&mut self, scope: &Scope, tally: &Tally, today: Day) -> Vec<Crossing> {
        self.accounts.entry(scope.session).and_modify(|account| account.own.add(tally, today));
        let mut crossings = Vec::new();
        self.for_each(scope, |account| crossings.extend(account.charge(tally, today)));
        crossings
    }
}
