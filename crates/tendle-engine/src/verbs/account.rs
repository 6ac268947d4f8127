//! Accounts, their limits and their spend. But for `limits`, these are for an administrator.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::future::join_all;
use serde_json::json;
use tendle_api::{
    Version,
    account::{self, Account, List, One, SetLimits, Spend, SpendRow, Stop, Whose},
    session::Target,
    toolbox::{Offered, Toolbox},
    usage::{Grouping, Query, Row},
};
use tendle_core::{
    Code, Error, Name, Owner, Result,
    checkpoint::Cause,
    credit::Credit,
    event::EventKind,
    limits::{Limits, Values},
    usage::Tally,
};
use tendle_keeper::{cgroup::Groups, protocol};
use tendle_store::{AccountRecord, Change, PoolRecord, TeamRecord};
use tokio::task::JoinHandle;

use crate::{
    Engine,
    engine::new_pool,
    random_id,
    session::{Order, SHORT_GRACE_MS},
    supervisor::Then,
    team::Roster,
};

impl Engine {
    /// `edit` returns whatever is to be written in the same step.
    pub(super) fn edit_team(
        &self,
        edit: impl FnOnce(&mut Roster) -> Result<Vec<Change>>,
    ) -> Result<()> {
        let mut kept = self.team.roster.lock();
        let mut draft = Roster::clone(&kept);
        let mut changes = edit(&mut draft)?;
        let new = Roster::new(draft.team, draft.accounts)?;
        let edited = new.accounts.values().filter(|it| kept.accounts.get(&it.id) != Some(it));
        changes.extend(edited.map(|it| Change::Account(AccountRecord::clone(it))));
        changes.extend((new.team != kept.team).then(|| Change::Team(new.team.clone())));
        self.store.propose(changes).map(|()| *kept = new.into())
    }

    fn edit_account(
        &self,
        id: Owner,
        message: &str,
        edit: impl FnOnce(&mut AccountRecord),
    ) -> Result<()> {
        self.edit_team(|roster| {
            roster.accounts.get_mut(&id).map(Arc::make_mut).map(edit);
            Ok(vec![self.event(id, EventKind::AccountChanged, message.into(), json!({}))])
        })
    }

    pub async fn create_account(&self, name: Name, is_admin: bool) -> Result<AccountRecord> {
        let (id, created_at) = (Owner(random_id()), self.now());
        let credit = PoolRecord {
            credit: Some(Credit::default()),
            ..new_pool(id, Name::resembling("credit"))
        };
        let (limits, credit_pool) = (Values::new(), credit.id);
        let record = AccountRecord {
            id,
            name,
            created_at,
            is_admin,
            is_disabled: false,
            limits,
            credit_pool,
        };
        let enrol = |roster: &mut Roster, pools: &mut [PoolRecord; 2]| {
            if record.name == Name::local()
                || roster.accounts.values().any(|it| it.name == record.name)
            {
                let message = format!("an account named '{}' exists already", record.name);
                return Err(Error::new(Code::DuplicateName, message, "choose another name"));
            }
            super::credit::set_limit(&mut pools[1], roster.team.has_credit);
            roster.accounts.insert(id, record.clone().into());
            Ok(pools.iter().cloned().map(Change::Pool).collect())
        };
        // In one step, or credit could be turned on in between.
        self.books.update(|pages| {
            let mut pools = [new_pool(id, Name::all()), credit];
            self.edit_team(|roster| enrol(roster, &mut pools))
                .map(|()| pools.into_iter().for_each(|pool| pages.put_pool(pool)))
        })?;
        self.store.sync().await.map(|()| record)
    }

    fn describe_account(&self, record: &AccountRecord) -> Account {
        let state =
            |it: &Arc<crate::session::Session>| (it.scope.name.clone(), it.record().state.name());
        Account {
            name: record.name.clone(),
            is_admin: record.is_admin,
            is_disabled: record.is_disabled,
            // Passwords are the server's.
            pending: None,
            created_at: record.created_at.to_string(),
            sessions: self.sessions_of(record.id).iter().map(state).collect(),
            dollars: self.spent_by(record.id).0.cost.micros(),
            credit: self.balance(record).ok().map(|it| it.balance),
        }
    }

    /// All that it has spent, and the pool that counts that.
    fn spent_by(&self, owner: Owner) -> (Tally, Option<tendle_core::Id>) {
        let pages = self.books.lock();
        let id = pages.pool(owner, &Name::all()).map(|pool| pool.id);
        (id.map(|id| pages.accounts[&id].spent.total).unwrap_or_default(), id)
    }

    fn show_account(&self, name: &Name) -> Result<One> {
        Ok(One {
            schema_version: Version,
            account: self.describe_account(&*self.account_named(name)?),
        })
    }

    pub fn list_accounts(&self) -> List {
        let accounts = self.accounts().iter().map(|it| self.describe_account(it)).collect();
        List { schema_version: Version, accounts }
    }

    /// Returns once its sessions are parked, or paused where their memory cannot be saved.
    pub async fn set_disabled(&self, caller: Owner, name: &Name, is_disabled: bool) -> Result<One> {
        let id = self.account_named(name)?.id;
        if id == caller && is_disabled {
            return Err(Error::new(
                Code::WrongState,
                "you cannot disable your own account",
                "ask another administrator",
            ));
        }
        self.edit_account(id, if is_disabled { "disabled" } else { "enabled" }, |it| {
            it.is_disabled = is_disabled
        })?;
        self.store.sync().await?;
        if is_disabled {
            let _ = self.park_disabled(id).await;
        }
        self.show_account(name)
    }

    /// A task of its own, since it must go on when the caller leaves.
    pub(crate) fn park_disabled(&self, id: Owner) -> JoinHandle<()> {
        let mut sessions = self.sessions_of(id);
        sessions.retain(|it| it.record().state.has_keeper());
        tokio::spawn(async move {
            // All stand still before the first is saved.
            join_all(sessions.iter().map(|it| it.ask(Order::Pause))).await;
            for session in sessions {
                let _ = session
                    .obtain(|reply| Order::Save(Cause::Park, Then::ParkOrPause, reply))
                    .await;
                // One that was between two lives could be neither paused nor parked.
                if session.record().state.should_run() {
                    let _ = session.ask(Order::Stop { grace_ms: Some(SHORT_GRACE_MS) }).await;
                }
                let how = "an administrator disabled your account while it ran";
                let _ = session.ask(Order::Overruled(how.into())).await;
            }
        })
    }

    /// Returns once they have ended.
    pub async fn stop_sessions_of(&self, caller: Owner, name: &Name, stop: Stop) -> Result<One> {
        let id = self.account_named(name)?.id;
        let mut sessions = match stop.sessions.is_empty() {
            true => self.sessions_of(id),
            false => stop
                .sessions
                .into_iter()
                .map(|it| self.find(id, &Target::Name(it)))
                .collect::<Result<_>>()
                .map_err(|error| Error { hint: "run `tendle account list`".into(), ..error })?,
        };
        sessions.retain(|it| it.record().state.has_keeper());
        for session in &sessions {
            let _ = session.ask(Order::Stop { grace_ms: Some(SHORT_GRACE_MS) }).await;
            let how = format!("an administrator, {}, stopped it", self.person(caller));
            let _ = session.ask(Order::Overruled(how)).await;
        }
        join_all(sessions.iter().map(|it| it.until(|view| !view.record.state.has_keeper()))).await;
        self.show_account(name)
    }

    pub fn limits(&self, caller: Owner, Whose { account }: Whose) -> Result<account::Limits> {
        let named = account.map(|name| self.visible_account(caller, &name)).transpose()?;
        let account = named.or_else(|| self.account(caller).filter(|it| !it.is_admin));
        let limits = match &account {
            Some(account) => {
                self.team.member(account.id).map(|it| it.limits.values.clone()).unwrap_or_default()
            }
            None => Limits::of([&self.team.now().team.limits, &Values::new()])?.values,
        };
        Ok(account::Limits {
            schema_version: Version,
            account: account.map(|it| it.name.clone()),
            limits,
        })
    }

    pub async fn set_limits(
        &self,
        caller: Owner,
        SetLimits { account, limits }: SetLimits,
    ) -> Result<account::Limits> {
        let apply = |values: &mut Values| {
            for (key, value) in limits {
                values.remove(&key);
                values.extend(value.map(|value| (key, value)));
            }
        };
        match account.as_ref().map(|name| self.account_named(name)).transpose()? {
            Some(admin) if admin.is_admin => {
                return Err(Error::new(
                    Code::WrongState,
                    "an administrator has no limits",
                    "name a member",
                ));
            }
            Some(member) => {
                self.edit_account(member.id, "its limits have changed", |it| apply(&mut it.limits))?
            }
            None => self.edit_team(|roster| {
                apply(&mut roster.team.limits);
                Ok(Vec::new())
            })?,
        }
        self.store.sync().await?;
        self.limits(caller, Whose { account })
    }

    pub async fn set_toolbox(&self, toolbox: Toolbox) -> Result<Offered> {
        let agents = toolbox.agents.keys().cloned().collect();
        self.edit_team(|roster| {
            roster.team = TeamRecord { toolbox, ..roster.team.clone() };
            Ok(Vec::new())
        })?;
        let obstacle = self.try_members_limits().err();
        self.store.sync().await.map(|()| Offered { schema_version: Version, agents, obstacle })
    }

    /// Makes the control groups that a member's session would need.
    pub(super) fn try_members_limits(&self) -> Result<()> {
        let Limits { memory_bytes, millicpus, processes, .. } =
            Limits::of([&self.team.now().team.limits, &Values::new()])?;
        let limits = protocol::Limits { session: random_id(), memory_bytes, millicpus, processes };
        Groups::create(&limits).map(drop).map_err(|error| {
            let hint = "let systemd run the daemon, with `tendle daemon install`; or run `tendle account limits --set memory=off --set cpus=off --set processes=off`";
            Error::new(error.code, format!("no member's session can start: {}", error.message), hint)
        })
    }

    pub async fn spend(&self, Query { by }: Query) -> Result<Spend> {
        let accounts =
            self.accounts().into_iter().map(|it| (it.name.clone(), it.id, Some(it.credit_pool)));
        let mut rows = Vec::new();
        for (account, owner, credit) in accounts.chain([(Name::local(), Owner::LOCAL, None)]) {
            let groups = async |pool| match (by, pool) {
                (Some(by), Some(pool)) => self.rows(owner, pool, by).await,
                (None, Some(pool)) => {
                    Ok(vec![Row::new("all".into(), &self.books.lock().accounts[&pool].spent.total)])
                }
                (_, None) => Ok(Vec::new()),
            };
            let shared: BTreeMap<_, _> =
                groups(credit).await?.into_iter().map(|it| (it.group, it.dollars)).collect();
            for row in groups(self.spent_by(owner).1).await? {
                let shared_dollars = match by {
                    Some(Grouping::Session) => {
                        let session = row
                            .group
                            .parse()
                            .and_then(|it| self.find(owner, &Target::Name(it)))
                            .ok();
                        let draws = session
                            .map(|it| credit.is_some_and(|pool| it.scope.pools.contains(&pool)));
                        draws.map(|draws| row.dollars.filter(|_| draws).unwrap_or(0))
                    }
                    _ => Some(shared.get(&row.group).copied().flatten().unwrap_or(0)),
                };
                rows.push(SpendRow { account: account.clone(), row, shared_dollars });
            }
        }
        Ok(Spend { schema_version: Version, rows })
    }
}
