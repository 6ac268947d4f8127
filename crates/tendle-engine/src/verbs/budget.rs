//! Setting, listing and raising limits.

use std::sync::Arc;

use serde_json::json;
use tendle_api::{
    Version,
    budget::{Budget, List, Raise, Raised, Set, StillPaused, Unset, from_wire},
    session::Target,
};
use tendle_core::{
    Code, Error, Id, Name, Owner, Result,
    budget::{Limit, Standing, Window},
    event::EventKind,
    money::capped_sum,
};
use tendle_store::{Change, PoolRecord, SessionRecord};

use crate::{Engine, random_id, session::Order};

pub(super) fn no_pool(name: &Name) -> Error {
    let hint =
        format!("see `tendle budget list`; `tendle budget set {name} --dollars D` makes one");
    Error::new(Code::NotFound, format!("there is no pool '{name}'"), hint)
}

impl Engine {
    /// Those of pools, then those of sessions that have not ended.
    pub fn budgets(&self, caller: Owner) -> List {
        let records = self.sessions_of(caller).into_iter().map(|session| session.record());
        let sessions =
            records.filter(|record| !record.state.name().is_idle()).map(|record| record.id);
        self.list_of(self.pools_of(caller).into_iter().chain(sessions))
    }

    /// In the order of their names.
    pub(super) fn pools_of(&self, caller: Owner) -> Vec<Id> {
        let pages = self.books.lock();
        let mut pools: Vec<_> = pages.pools(caller).collect();
        pools.sort_by_key(|pool| &pool.name);
        pools.iter().map(|pool| pool.id).collect()
    }

    pub(super) fn standings(&self, account: Id) -> Vec<Standing> {
        let pages = self.books.lock();
        pages
            .accounts
            .get(&account)
            .into_iter()
            .flat_map(|account| account.standings(self.now().day()))
            .collect()
    }

    pub(super) fn list_of(&self, accounts: impl IntoIterator<Item = Id>) -> List {
        let standings = accounts.into_iter().flat_map(|id| self.standings(id));
        List {
            schema_version: Version,
            budgets: standings.map(|standing| Budget::from(&standing)).collect(),
        }
    }

    /// Makes the pool if it is new. Its limits of other kinds stay.
    pub async fn set_budget(&self, caller: Owner, name: Name, set: Set) -> Result<List> {
        if set.per == Window::Run || (set.auto_resume && set.per != Window::Day) {
            let message = "a pool has no runs, and only a daily limit renews";
            return Err(Error::new(Code::Usage, message, "use `--per day`"));
        }
        let limit =
            Limit { unit: set.unit, window: set.per, quantity: from_wire(set.unit, set.amount) };
        let id = self.change_pool(caller, &name, true, |pool| {
            pool.limits.retain(|old| !old.same_kind(&limit));
            pool.limits.push(limit);
            if set.per == Window::Day {
                pool.auto_resume = set.auto_resume;
            }
            Ok(format!("set the budget of pool '{name}' to {limit}"))
        })?;
        self.store.sync().await.map(|()| self.list_of([id]))
    }

    /// The pool and what it has spent stay.
    pub async fn unset_budget(
        &self,
        caller: Owner,
        name: Name,
        Unset { per }: Unset,
    ) -> Result<List> {
        let id = self.change_pool(caller, &name, false, |pool| {
            pool.limits.retain(|limit| per.is_some_and(|per| per != limit.window));
            Ok(format!("lifted limits of pool '{name}'"))
        })?;
        self.store.sync().await.map(|()| self.list_of([id]))
    }

    pub async fn raise_budget(
        self: &Arc<Self>,
        caller: Owner,
        name: Name,
        raise: Raise,
    ) -> Result<Raised> {
        let id = match self.find(caller, &Target::Name(name.clone())) {
            Ok(session) => {
                let engine = self.clone();
                let edit = move |record: &mut SessionRecord| {
                    let (limits, message) = engine.raised_limits(record.id, &record.name, raise)?;
                    for limit in limits {
                        record.config = record
                            .config
                            .with(&limit.config_key(), Some(&limit.unit.typed(limit.quantity)))?;
                    }
                    Ok((EventKind::BudgetChanged, message))
                };
                session.ask(Order::Edit(Box::new(edit))).await?;
                session.scope.session
            }
            Err(_) if self.books.lock().pool(caller, &name).is_none() => {
                let message = format!("there is no session or pool '{name}'");
                return Err(Error::new(Code::NotFound, message, "run `tendle budget list`"));
            }
            Err(_) => self.change_pool(caller, &name, false, |pool| {
                let (limits, message) = self.raised_limits(pool.id, &name, raise)?;
                pool.limits.retain(|old| !limits.iter().any(|new| new.same_kind(old)));
                pool.limits.extend(limits);
                Ok(message)
            })?,
        };
        self.store.sync().await?;

        let (mut resumed, mut still_paused) = (Vec::new(), Vec::new());
        for session in self
            .sessions_of(caller)
            .into_iter()
            .filter(|each| each.scope.accounts().any(|each| each == id))
        {
            let record = session.record();
            let Some((breach, _)) = record.state.held_by() else { continue };
            // A member that another limit paused is none of this pool's business.
            if record.id != id && breach.standing().is_none_or(|standing| standing.holder != name) {
                continue;
            }
            let cause = match raise.resume {
                true => session.resume(false, None).await.err(),
                false => {
                    self.obstacle(&record, breach).map(|breach| breach.error(Some(&record.name)))
                }
            };
            match cause {
                None if raise.resume => resumed.push(record.name.clone()),
                cause => still_paused.push(StillPaused { session: record.name.clone(), cause }),
            }
        }
        Ok(Raised {
            schema_version: Version,
            budgets: self.list_of([id]).budgets,
            resumed,
            still_paused,
        })
    }

    /// The limits that `raise` means, with its amount added, and a sentence that says so.
    fn raised_limits(
        &self,
        account: Id,
        name: &Name,
        raise: Raise,
    ) -> Result<(Vec<Limit>, String)> {
        let mut standings = self.standings(account);
        standings.retain(|each| {
            each.limit.unit == raise.unit && raise.per.is_none_or(|per| per == each.limit.window)
        });
        let Some(least) = standings.iter().map(Standing::left).min() else {
            let per = raise.per.map(|per| format!("{} ", per.in_keys())).unwrap_or_default();
            let message =
                format!("'{name}' has no {per}limit in {} of its own to raise", raise.unit);
            return Err(Error::new(
                Code::WrongState,
                message,
                "`tendle list` says which limit holds a session back, and `tendle budget list` shows all",
            ));
        };
        let tightest = standings.iter().filter(|each| each.left() == least).map(|each| each.limit);
        let more = from_wire(raise.unit, raise.amount);
        let limits: Vec<_> = tightest
            .map(|limit| Limit { quantity: capped_sum(limit.quantity, more), ..limit })
            .collect();
        let shown: Vec<_> = limits.iter().map(Limit::to_string).collect();
        Ok((limits, format!("raised the budget of '{name}' to {}", shown.join(" and "))))
    }

    fn change_pool(
        &self,
        caller: Owner,
        name: &Name,
        may_create: bool,
        change: impl FnOnce(&mut PoolRecord) -> Result<String>,
    ) -> Result<Id> {
        let sessions = self.sessions.lock();
        if sessions.contains_key(&(caller, name.clone())) {
            let hint = format!(
                "a session's limits are config: see `tendle config get {name}`, and `config set` or `config unset` them"
            );
            return Err(Error::new(
                Code::DuplicateName,
                format!("'{name}' is a session, not a pool"),
                hint,
            ));
        }
        let fresh = || PoolRecord {
            credit: None,
            id: random_id(),
            owner: caller,
            name: name.clone(),
            limits: Vec::new(),
            auto_resume: false,
        };
        let existing = self.books.lock().pool(caller, name).cloned();
        let mut pool = existing.or_else(|| may_create.then(fresh)).ok_or_else(|| no_pool(name))?;
        let event =
            self.event(caller, EventKind::BudgetChanged, change(&mut pool)?, json!({"pool": name}));
        pool.limits.sort_by_key(|limit| (limit.unit, limit.window));
        let id = pool.id;
        self.store.propose(vec![Change::Pool(pool.clone()), event])?;
        self.books.update(|pages| pages.put_pool(pool));
        drop(sessions);
        self.recheck_all(caller);
        Ok(id)
    }
}
