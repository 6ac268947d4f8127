//! An account's credit, which is a pool whose limit follows its grants.

use parking_lot::MutexGuard;
use serde_json::json;
use tendle_api::{
    Version,
    account::Whose,
    credit::{Balance, Give, Grant, Refund, Setting, Switched},
};
use tendle_core::{
    Code, Error, Id, Money, Owner, Result,
    budget::{Limit, Unit, Window},
    credit::{self, Credit},
    event::EventKind,
    memory::check_label,
};
use tendle_store::{AccountRecord, Change, PoolRecord, Scope};

use crate::{
    Engine,
    books::{Pages, spent_limit},
    session::Order,
};

const MAX_GRANTS: usize = 10_000;

pub(super) fn set_limit(pool: &mut PoolRecord, is_on: bool) {
    let limit =
        |it: &Credit| Limit { unit: Unit::Dollars, window: Window::Total, quantity: it.limit().0 };
    pool.limits = pool.credit.iter().filter(|_| is_on).map(limit).collect();
}

fn is_off() -> Error {
    Error::new(
        Code::Unsupported,
        "this server does not use credit",
        "an administrator can run `tendle credit on`",
    )
}

impl Engine {
    /// A copy of the pool with all spend shared out, and that spend.
    fn settled(&self, pages: &Pages, id: Id) -> Result<(PoolRecord, Credit, Money)> {
        let pool =
            pages.pool_with_id(id).filter(|it| !it.limits.is_empty()).ok_or_else(is_off)?.clone();
        let (mut credit, spent) =
            (pool.credit.clone().unwrap_or_default(), pages.accounts[&id].spent.total.cost);
        credit.settle(spent, self.now());
        Ok((pool, credit, spent))
    }

    /// The books for judging a session, in which nothing is left of credit that has expired.
    pub(crate) fn books_for(&self, scope: &Scope) -> MutexGuard<'_, Pages> {
        let mut pages = self.books.lock();
        let is_due = |pool: &&PoolRecord| {
            pool.credit.as_ref().and_then(Credit::next_expiry).is_some_and(|at| at <= self.now())
        };
        if let Some(id) = pages.credit_pool(&scope.pools).filter(is_due).map(|pool| pool.id)
            && let Ok((mut pool, credit, _)) = self.settled(&pages, id)
        {
            pool.credit = Some(credit);
            set_limit(&mut pool, true);
            self.store.record(vec![Change::Pool(pool.clone())]);
            pages.put_pool(pool);
        }
        pages
    }

    /// `edit` returns what it has done, if anything.
    async fn edit_credit(
        &self,
        account: &AccountRecord,
        edit: impl FnOnce(&mut Credit) -> Result<Option<String>>,
    ) -> Result<Balance> {
        self.books.update(|pages| {
            let (mut pool, mut credit, spent) = self.settled(pages, account.credit_pool)?;
            let before = credit.limit();
            let Some(message) = edit(&mut credit)? else { return Ok(()) };
            let reserved = pages.accounts[&pool.id].reserved(Unit::Dollars);
            if credit.limit() < before && reserved > credit.limit().0.saturating_sub(spent.0) {
                let message = "calls that are under way may still need that credit";
                return Err(Error::new(
                    Code::WrongState,
                    message,
                    "try again, or run `tendle account stop` first",
                ));
            }
            credit.settle(spent, self.now());
            pool.credit = Some(credit);
            set_limit(&mut pool, true);
            let event = self.event(account.id, EventKind::CreditChanged, message, json!({}));
            self.store
                .propose(vec![Change::Pool(pool.clone()), event])
                .map(|()| pages.put_pool(pool))
        })?;
        self.store.sync().await?;
        self.park_if_spent(account);
        self.balance(account)
    }

    fn park_if_spent(&self, account: &AccountRecord) {
        if !self.may_draw(account.id) {
            self.park_for_credit(account.id);
        }
    }

    /// Whether it has credit left, or needs none.
    pub(crate) fn may_draw(&self, owner: Owner) -> bool {
        self.account(owner).and_then(|it| self.balance(&it).ok()).is_none_or(|it| it.balance > 0)
    }

    /// Each session that draws on it looks again for itself, and so stays if there is some by then.
    pub(crate) fn park_for_credit(&self, owner: Owner) {
        let Some(pool) = self.account(owner).map(|it| it.credit_pool) else { return };
        let breach = spent_limit(self.books.lock().accounts.get(&pool), self.now().day());
        for session in self.sessions_of(owner).iter().filter(|it| it.scope.pools.contains(&pool)) {
            breach.iter().for_each(|breach| session.tell(Order::Enforce(breach.clone())));
        }
    }

    pub(super) fn balance(&self, account: &AccountRecord) -> Result<Balance> {
        let (_, credit, spent) = self.settled(&self.books.lock(), account.credit_pool)?;
        // Rounded down, so that nobody is promised or refunded more than there is.
        let micros = |money: Money| money.0 / 1000;
        let present = |it: &credit::Grant| Grant {
            id: it.id.clone(),
            kind: it.kind,
            at: it.at.to_string(),
            dollars: micros(it.amount),
            left: micros(it.left),
            expires_at: it.expires_at().map(|at| at.to_string()),
            refundable_until: it.refundable_until().map(|at| at.to_string()),
            refunded: it.refunded.map(micros),
        };
        Ok(Balance {
            schema_version: Version,
            account: account.name.clone(),
            balance: micros(Money(credit.limit().0.saturating_sub(spent.0))),
            owed: Money(spent.0.saturating_sub(credit.drawn.0)).micros(),
            grants: credit.grants.iter().map(present).collect(),
            top_up_url: self.team.now().team.top_up_url.clone(),
        })
    }

    pub fn credit(&self, caller: Owner, Whose { account }: Whose) -> Result<Balance> {
        let own = || {
            self.account(caller).ok_or_else(|| {
                Error::new(Code::Usage, "the local user has no credit", "name an account")
            })
        };
        self.balance(&*account.map_or_else(own, |name| self.visible_account(caller, &name))?)
    }

    /// It wakes nothing. This and the two below are for an administrator.
    pub async fn grant(&self, Give { account, id, kind, dollars }: Give) -> Result<Balance> {
        check_label("id", &id)?;
        let amount = Money::from_micros(dollars);
        let grant = |credit: &mut Credit| {
            if dollars == 0 || credit.grants.len() >= MAX_GRANTS {
                let message =
                    format!("a grant needs an amount, and an account may have {MAX_GRANTS}");
                return Err(Error::new(Code::InvalidValue, message, "give dollars above zero"));
            }
            Ok(credit
                .grant(&id, kind, amount, self.now())?
                .then(|| format!("{amount} of {kind} credit was added")))
        };
        self.edit_credit(&*self.account_named(&account)?, grant).await
    }

    pub async fn refund(&self, Refund { account, id }: Refund) -> Result<Balance> {
        let refund = |credit: &mut Credit| {
            let is_new = credit.grants.iter().any(|it| it.id == id && it.refunded.is_none());
            let amount = credit.refund(&id, self.now())?;
            Ok(is_new.then(|| format!("{amount} of credit was refunded")))
        };
        self.edit_credit(&*self.account_named(&account)?, refund).await
    }

    /// What is spent while it is off is charged to no grant.
    pub async fn switch_credit(&self, Setting { is_on, top_up_url }: Setting) -> Result<Switched> {
        let is_link = |url: &String| {
            ["https://", "http://"].iter().any(|it| url.starts_with(it))
                && url.len() <= 2000
                && url.bytes().all(|it| it.is_ascii_graphic())
        };
        if top_up_url.as_ref().is_some_and(|url| !is_link(url)) {
            return Err(Error::new(
                Code::InvalidValue,
                "the top-up link is no http or https address",
                "give one without spaces",
            ));
        }
        self.books.update(|pages| {
            let mut pools = Vec::new();
            self.edit_team(|roster| {
                let was_on = std::mem::replace(&mut roster.team.has_credit, is_on);
                roster.team.top_up_url = top_up_url.or(roster.team.top_up_url.take());
                for account in roster.accounts.values().filter(|_| was_on != is_on) {
                    let Some(mut pool) = pages.pool_with_id(account.credit_pool).cloned() else {
                        continue;
                    };
                    let spent = pages.accounts[&pool.id].spent.total.cost;
                    if let Some(credit) = &mut pool.credit {
                        credit.drawn = if is_on { spent } else { credit.drawn };
                        credit.settle(spent, self.now());
                    }
                    set_limit(&mut pool, is_on);
                    pools.push(pool);
                }
                Ok(pools.iter().cloned().map(Change::Pool).collect())
            })
            .map(|()| pools.into_iter().for_each(|pool| pages.put_pool(pool)))
        })?;
        self.store.sync().await?;
        self.accounts().iter().for_each(|account| self.park_if_spent(account));
        Ok(Switched {
            schema_version: Version,
            is_on,
            top_up_url: self.team.now().team.top_up_url.clone(),
        })
    }
}
