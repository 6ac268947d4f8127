//! What needs a person, and the engine's checks of itself.

use std::collections::BTreeMap;

use tendle_api::{
    Version,
    session::Instance,
    status::{Check, Checks, Concern, Status, Verdict},
};
use tendle_core::{
    Owner,
    account::WARNING_PERCENT,
    budget::{Amount, Breach, Standing},
    lifecycle::State,
};

use crate::{Engine, session::View};

impl Engine {
    pub fn status(&self, caller: Owner) -> Status {
        let (mut states, mut attention) = (BTreeMap::new(), Vec::new());
        let mut watched: Vec<_> = self.books.lock().pools(caller).map(|pool| pool.id).collect();
        for session in self.sessions_of(caller) {
            let view = session.view.borrow().clone();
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
        Status { schema_version: Version, states, attention }
    }

    pub async fn checks(&self, caller: Owner) -> Checks {
        let database = Check::of(
            "database",
            self.store.check().await.map(|()| "writable, and passes SQLite's check"),
        );
        let keys = self.keys.named(caller);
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
