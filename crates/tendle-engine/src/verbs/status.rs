//! What needs a person, and the engine's checks of itself.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::{StreamExt, stream};
use tendle_api::{
    Version,
    session::Instance,
    status::{Agent, Check, Checks, Concern, DiffSize, Status, Verdict},
};
use tendle_core::{
    Owner,
    account::WARNING_PERCENT,
    agent::ToolKind,
    budget::{Amount, Breach, Standing},
    lifecycle::State,
};

use tendle_workspace::{Size, measure};

use crate::{
    Engine,
    session::{Session, View},
};

/// Each is measured on another thread, and a busy engine is slow to come back for it.
const DIFFS_AT_ONCE: usize = 16;

impl Engine {
    pub async fn status(&self, caller: Owner) -> Status {
        let (mut states, mut attention, mut agents) = (BTreeMap::new(), Vec::new(), Vec::new());
        let mut watched: Vec<_> = self.books.lock().pools(caller).map(|pool| pool.id).collect();
        let mut sessions = stream::iter(self.sessions_of(caller))
            .map(|session| async move {
                let view = session.view.borrow().clone();
                let diff =
                    if session.is_agent { self.diff_size(&session, &view).await } else { None };
                (session, view, diff)
            })
            .buffered(DIFFS_AT_ONCE);
        while let Some((session, view, diff)) = sessions.next().await {
            let instance = self.instance(&session, &view).0;
            *states.entry(instance.state).or_default() += 1;
            let name = &instance.name;
            attention.extend(
                concerns(&instance, &view).into_iter().map(|(message, hint)| Concern {
                    name: name.clone(),
                    message,
                    hint,
                }),
            );
            if let Some(activity) = instance.activity {
                let instructions = &view.desk.queue.instructions;
                agents.push(Agent {
                    name: name.clone(),
                    state: instance.state,
                    activity,
                    unfinished: view.desk.queue.unfinished().count() as u64,
                    answer: instructions
                        .iter()
                        .rfind(|it| !it.answer.is_empty())
                        .map(|it| it.answer.clone()),
                    diff,
                    usage: instance.usage.clone(),
                });
            }
            watched.extend(
                (!instance.state.is_idle() && instance.breach.is_none()).then_some(instance.id),
            );
        }
        let is_low = |each: &Standing| each.has_reached(WARNING_PERCENT);
        for standing in watched.into_iter().flat_map(|id| self.standings(id)).filter(is_low) {
            let name = standing.holder.clone();
            let (message, breach) =
                (standing.to_string(), Breach::Limit { standing, needs: Amount::default() });
            attention.push(Concern { name, message, hint: breach.error(None).hint });
        }
        attention.extend(self.failed_deliveries(caller));
        attention.extend(self.account_concerns(caller));
        Status { schema_version: Version, states, attention, agents }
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
        Checks { schema_version: Version, checks: vec![database, keys] }
    }
}

/// Each as a cause and the next command.
fn concerns(instance: &Instance, view: &View) -> Vec<(String, String)> {
    let (name, usage) = (&instance.name, &instance.usage);
    let logs = format!("see `tendle logs {name} --tail 20`");
    let mut found: Vec<_> = match (&view.record.state, &instance.breach) {
        (_, Some(breach)) => {
            Some((format!("{}: {}", instance.state, breach.message), breach.hint.clone()))
        }
        (State::Failed { cause, .. }, _) => Some((
            format!("failed: {cause}"),
            match view.checkpoints.last() {
                Some(last) => format!(
                    "{logs}, then run `tendle restore {name} {}` or `tendle start {name}`",
                    last.number
                ),
                None => format!("{logs}, then run `tendle start {name}` or `tendle remove {name}`"),
            },
        )),
        (State::Restarting { cause, at }, _) => {
            Some((format!("{cause}; restart {} is due at {at}", instance.restart_count), logs))
        }
        (State::Paused { at, .. }, _) => {
            Some((format!("paused since {at}"), format!("run `tendle resume {name}`")))
        }
        _ => None,
    }
    .into_iter()
    .collect();
    let hold = view.desk.queue.hold.iter();
    found.extend(hold.map(|hold| {
        (format!("its queue is held: {}", hold.cause), format!("run `tendle queue show {name}`"))
    }));
    if instance.state.is_idle() || instance.state.is_suspended() {
        let verb = if instance.state.is_idle() { "start" } else { "resume" };
        let waiting = view.desk.queue.next().filter(|_| found.is_empty());
        found.extend(waiting.map(|next| {
            let message = format!("{}, with instruction {} waiting", instance.state, next.number);
            (message, format!("run `tendle {verb} {name}`"))
        }));
    }
    let approvals = view.desk.approvals.iter();
    let open = approvals.filter(|it| !instance.state.is_idle() || it.tool.kind == ToolKind::Gate);
    found.extend(open.map(|it| {
        (
            format!("it {}", it.tool.request()),
            format!("see `tendle approvals {name}`, then `tendle approve {}`", it.id),
        )
    }));
    if !instance.state.is_idle() {
        found.extend(
            view.save_failure.iter().map(|error| {
                (format!("its last save failed: {}", error.message), error.hint.clone())
            }),
        );
        let refusal = view.refusal.iter().filter(|(_, calls)| *calls == usage.calls);
        found.extend(refusal.map(|(error, _)| {
            (format!("its last model call failed: {}", error.message), error.hint.clone())
        }));
        found.extend((usage.malformed_lines > 0).then(|| {
            let message = format!(
                "{} of its usage lines are malformed, and count for nothing",
                usage.malformed_lines
            );
            (message, format!("find them with `tendle logs {name} | grep KTESIO_USAGE`"))
        }));
    }
    found
}
