//! The accounts of a team's server, and what holds a member in.
//!
//! What a member may do is judged here, and not in the routes, so that no front end can forget it.

mod disk;
mod room;
mod terms;
mod uploads;

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use tendle_core::{Code, Error, Name, Owner, Result, limits::Limits};
use tendle_store::{AccountRecord, TeamRecord};
use tokio::sync::Notify;

pub use self::room::Claim;
use crate::Engine;

/// An account that is no administrator, with the limits that come of its own and the team's.
pub struct Member {
    pub name: Name,
    pub limits: Limits,
}

#[derive(Clone, Default)]
pub struct Roster {
    pub team: TeamRecord,
    pub accounts: BTreeMap<Owner, Arc<AccountRecord>>,
    members: BTreeMap<Owner, Arc<Member>>,
}

pub struct Team {
    /// It is replaced whole, and locked from the check of a change until that is written down.
    pub roster: Mutex<Arc<Roster>>,
    /// A member's sandbox has started.
    has_started: Notify,
    uploads: Mutex<BTreeMap<Owner, uploads::Uploads>>,
}

impl Roster {
    /// Fails if a limit is bad.
    pub fn new(team: TeamRecord, accounts: BTreeMap<Owner, Arc<AccountRecord>>) -> Result<Self> {
        Limits::of([&team.limits, &Default::default()])?;
        let member = |account: &Arc<AccountRecord>| {
            let limits = Limits::of([&team.limits, &account.limits])?;
            Ok((account.id, Arc::new(Member { name: account.name.clone(), limits })))
        };
        let members =
            accounts.values().filter(|it| !it.is_admin).map(member).collect::<Result<_>>()?;
        Ok(Self { team, accounts, members })
    }
}

impl Team {
    pub fn new(team: TeamRecord, accounts: Vec<AccountRecord>) -> Result<Self> {
        let roster =
            Roster::new(team, accounts.into_iter().map(|it| (it.id, it.into())).collect())?;
        Ok(Self {
            roster: Mutex::new(roster.into()),
            has_started: Notify::new(),
            uploads: Mutex::default(),
        })
    }

    pub fn now(&self) -> Arc<Roster> {
        self.roster.lock().clone()
    }

    /// `None` for whoever has no limits.
    pub fn member(&self, owner: Owner) -> Option<Arc<Member>> {
        (owner != Owner::LOCAL).then(|| self.roster.lock().members.get(&owner).cloned()).flatten()
    }
}

impl Engine {
    pub fn account(&self, owner: Owner) -> Option<Arc<AccountRecord>> {
        self.team.now().accounts.get(&owner).cloned()
    }

    /// In the order of their names.
    pub fn accounts(&self) -> Vec<Arc<AccountRecord>> {
        let mut accounts: Vec<_> = self.team.now().accounts.values().cloned().collect();
        accounts.sort_by(|a, b| a.name.cmp(&b.name));
        accounts
    }

    pub fn account_named(&self, name: &Name) -> Result<Arc<AccountRecord>> {
        let found = self.team.now().accounts.values().find(|it| it.name == *name).cloned();
        found.ok_or_else(|| no_account(name))
    }

    pub fn is_admin(&self, owner: Owner) -> bool {
        owner == Owner::LOCAL
            || self.account(owner).is_some_and(|it| it.is_admin && !it.is_disabled)
    }

    /// The caller's own, or for an administrator any. Another's looks like a missing one.
    pub(crate) fn visible_account(&self, caller: Owner, name: &Name) -> Result<Arc<AccountRecord>> {
        if self.is_admin(caller) {
            return self.account_named(name);
        }
        let missing =
            || Error { hint: "leave out the name to see your own".into(), ..no_account(name) };
        self.account(caller).filter(|it| it.name == *name).ok_or_else(missing)
    }

    /// How a decision names who made it.
    pub(crate) fn person(&self, caller: Owner) -> String {
        self.account(caller).map_or("the local user".into(), |it| format!("account {}", it.name))
    }
}

fn no_account(name: &Name) -> Error {
    Error::new(Code::NotFound, format!("there is no account '{name}'"), "run `tendle account list`")
}
