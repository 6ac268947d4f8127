//! Turns a session into the API's documents.

use std::collections::BTreeMap;

use tendle_api::{
    Version,
    budget::Budget,
    key::FROM_ENVIRONMENT,
    session::{self, Instance, Show},
    usage::{ESTIMATED, Usage},
};
use tendle_core::{
    Name,
    budget::{Standing, Unit},
    lifecycle::State,
    usage::Tally,
};

use crate::{
    Engine,
    session::{Session, View},
};

impl Engine {
    pub(crate) fn present(&self, session: &Session) -> Show {
        let view = session.view.borrow().clone();
        self.present_at(session, &view)
    }

    pub(crate) fn present_at(&self, session: &Session, view: &View) -> Show {
        Show { schema_version: Version, instance: self.instance(session, view).0 }
    }

    /// With all that the session has spent.
    pub(crate) fn instance(&self, session: &Session, view: &View) -> (Instance, Tally) {
        let (record, today) = (&view.record, self.now().day());
        let pages = self.books.lock();
        let account = pages.accounts.get(&record.id);
        let spent = account.map(|account| account.spent.clone()).unwrap_or_default();
        let open_calls = account.map_or(0, |account| account.open_calls());
        let standings: Vec<_> =
            account.into_iter().flat_map(|account| account.standings(today)).collect();
        let pools = record.pools.iter().map(|id| pages.accounts[id].name.clone());
        let pools = pools.filter(|name| name.as_str() != "all").collect();
        drop(pages);

        let key_name = |id| {
            Some(self.keys.get(id)?.name.as_ref().map_or(FROM_ENVIRONMENT, Name::as_str).to_owned())
        };
        let is_paused = matches!(record.state, State::Paused { .. });
        let is_self_reported = view.counted_lines > 0 && !view.uses_gateway;
        let instance = Instance {
            id: record.id,
            name: record.name.clone(),
            kind: "command".into(),
            state: record.state.name(),
            isolation: record.isolation,
            command: record.command.clone(),
            directory: record.directory.clone(),
            created_at: record.created_at.to_string(),
            pid: view.pid,
            exit_code: record.state.exit().map(|exit| exit.code()),
            failed_cause: if let State::Failed { cause, .. } = &record.state {
                Some(cause.clone())
            } else {
                None
            },
            breach: record.state.breach().map(|breach| {
                if !is_paused {
                    let hint =
                        "give the next run a larger budget, or the breach action pause".into();
                    return tendle_core::Error { hint, ..breach.error(None) };
                }
                match self.obstacle(record, breach) {
                    Some(current) => current.error(Some(&record.name)),
                    None => {
                        let message = format!(
                            "a budget paused session '{}', and has room for it now",
                            record.name
                        );
                        tendle_core::Error {
                            message,
                            hint: format!("run `tendle resume {}`", record.name),
                            ..breach.error(None)
                        }
                    }
                }
            }),
            restart_count: 0,
            restart_policy: "never".into(),
            budget: (!standings.is_empty()).then(|| session::Budget {
                breach_action: record.config.settings().breach_action,
                estimate_label: standings
                    .iter()
                    .any(|each| each.limit.unit == Unit::Dollars)
                    .then(|| ESTIMATED.into()),
                limits: limit_keys(&standings),
            }),
            pools,
            keys: record
                .keys
                .iter()
                .filter_map(|(provider, id)| Some((*provider, key_name(*id)?)))
                .collect(),
            usage: Usage::new(&spent.total, &spent.run, open_calls, view.malformed_lines),
            metering_source: if is_self_reported { "self-reported" } else { "engine-observed" }
                .into(),
            agent_home: session.home().to_string_lossy().into(),
        };
        (instance, spent.total)
    }
}

fn limit_keys(standings: &[Standing]) -> BTreeMap<String, u64> {
    let pairs = |each: Budget| {
        session::Budget::keys(each.unit, each.per).into_iter().zip([each.limit, each.remaining])
    };
    standings.iter().map(Budget::from).flat_map(pairs).collect()
}
