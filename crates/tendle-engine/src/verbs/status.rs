//! What needs a person, and the engine's checks of itself.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::{StreamExt, stream};
use tendle_api::{
    Version,
    fleet::Need,
    status::{Agent, Check, Checks, Concern, DiffSize, Query, Status, Verdict},
};
use tendle_core::{Id, Name, Owner};

use tendle_workspace::{Size, measure};

use crate::{
    Engine, needs,
    session::{Session, View},
};

/// Each is measured on another thread, and a busy engine is slow to come back for it.
const DIFFS_AT_ONCE: usize = 16;

impl Engine {
    pub async fn status(&self, caller: Owner, query: Query) -> Status {
        let (mut states, mut attention, mut agents) = (BTreeMap::new(), Vec::new(), Vec::new());
        let mut watched = self.pools_of(caller);
        let mut sessions = stream::iter(self.sessions_of(caller))
            .map(|session| async move {
                let view = session.view.borrow().clone();
                let is_listed = session.is_agent && !query.without_agents;
                let diff = if is_listed { self.diff_size(&session, &view).await } else { None };
                (session, view, diff)
            })
            .buffered(DIFFS_AT_ONCE);
        while let Some((session, view, diff)) = sessions.next().await {
            let instance = self.instance(&session, &view).0;
            *states.entry(instance.state).or_default() += 1;
            let name = &instance.name;
            attention.extend(
                needs::of_session(&instance, &view).into_iter().map(|need| concern(name, need)),
            );
            if let Some(activity) = instance.activity.filter(|_| !query.without_agents) {
                agents.push(Agent {
                    name: name.clone(),
                    state: instance.state,
                    activity,
                    unfinished: view.desk.queue.unfinished().count() as u64,
                    answer: view.desk.queue.last_answer().map(Into::into),
                    diff,
                    usage: instance.usage.clone(),
                });
            }
            watched.extend(
                (!instance.state.is_idle() && instance.breach.is_none()).then_some(instance.id),
            );
        }
        attention.extend(self.wider_concerns(caller, watched));
        Status { schema_version: Version, states, attention, agents }
    }

    /// Those of the `watched` budgets, of notifications and of the account.
    pub(super) fn wider_concerns(&self, caller: Owner, watched: Vec<Id>) -> Vec<Concern> {
        let standings = watched.into_iter().flat_map(|id| self.standings(id));
        let low = standings
            .filter_map(|it| Some(concern(&it.holder.clone(), needs::if_running_low(it)?)));
        low.chain(self.failed_deliveries(caller)).chain(self.account_concerns(caller)).collect()
    }

    fn account_concerns(&self, caller: Owner) -> Vec<Concern> {
        let Some(account) = self.account(caller) else { return Vec::new() };
        let has_shared = self.keys.shared().iter().any(|(_, key)| key.owner != caller);
        let no_credit = (has_shared && !self.may_draw(caller)).then(|| {
            ("your account has no credit for shared keys".into(), "see `tendle credit show`".into())
        });
        let disk = self.check_disk(caller).err().map(|error| (error.message, error.hint));
        let concern = |(message, hint)| Concern { name: account.name.clone(), message, hint };
        no_credit.into_iter().chain(disk).map(concern).collect()
    }

    async fn diff_size(&self, session: &Arc<Session>, view: &View) -> Option<DiffSize> {
        let sandbox = view.record.sandbox.as_ref()?;
        let Some(last) = view.checkpoints.last() else { return Some(DiffSize::default()) };
        let (origin, trees) = (sandbox.origin, [sandbox.applied, last.files]);
        if let Some((_, known)) = session.diff_size.lock().filter(|(between, _)| *between == trees)
        {
            return Some(known);
        }
        let measured = self
            .with_store(session, move |store, _, _| measure(store, origin, trees[0], trees[1]))
            .await;
        let size = measured.ok().map(|Size { files, added, removed }| DiffSize {
            files,
            added,
            removed,
        })?;
        Some(session.diff_size.lock().insert((trees, size)).1)
    }

    pub async fn checks(&self, caller: Owner) -> Checks {
        let database = Check::of(
            "database",
            self.store.check().await.map(|()| "writable, and passes SQLite's check"),
        );
        let keys = self.keys.usable(caller);
        let keys = match keys.iter().try_for_each(|(_, key)| self.keys.unseal(key).map(drop)) {
            Ok(()) if keys.is_empty() => Check::new("keys", Verdict::Warning, "none is stored")
                .with_hint("run `tendle key add KEY --provider PROVIDER`, or give `run` the flag `--key env`"),
            outcome => Check::of("keys", outcome.map(|()| format!("{} stored and readable; not tried on a provider", keys.len()))),
        };
        let has_members = self.accounts().iter().any(|it| !it.is_admin && !it.is_disabled);
        let members =
            (has_members && self.is_admin(caller)).then(|| match self.try_members_limits() {
                Ok(()) => Check::new("members", Verdict::Ok, "their limits can be set"),
                Err(error) => {
                    Check::new("members", Verdict::Warning, error.message).with_hint(error.hint)
                }
            });
        Checks {
            schema_version: Version,
            checks: [database, keys].into_iter().chain(members).collect(),
        }
    }
}

fn concern(name: &Name, Need { message, hint, .. }: Need) -> Concern {
    Concern { name: name.clone(), message, hint }
}
