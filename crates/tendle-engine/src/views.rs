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
    Error, Name,
    agent::Activity,
    budget::{Breach, Standing, Unit, Window},
    config::BASE_URL_KEY,
    lifecycle::State,
    manifest::Metering,
    usage::Tally,
};

use tendle_store::{Program, SessionRecord};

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
        let spent = account.map(|account| account.own.clone()).unwrap_or_default();
        let open_calls = account.map_or(0, |account| account.own_open_calls);
        let standings: Vec<_> =
            account.into_iter().flat_map(|account| account.standings(today)).collect();
        // A parent that has been removed has left its budget as a pool.
        let shared =
            record.ancestors.iter().chain(&record.pools).filter_map(|id| pages.accounts.get(id));
        let pools = shared.filter(|account| account.is_pool).map(|account| account.name.clone());
        let parent = record.ancestors.first().and_then(|id| pages.accounts.get(id));
        let forked_from =
            parent.filter(|account| !account.is_pool).map(|account| account.name.clone());
        let pools = pools.filter(|name| name.as_str() != "all").collect();
        drop(pages);

        let key_name = |id| {
            Some(self.keys.get(id)?.name.as_ref().map_or(FROM_ENVIRONMENT, Name::as_str).to_owned())
        };
        let (kind, command) = match &record.program {
            Program::Command { command, .. } => {
                (record.agent.as_ref().map_or("command", |it| &it.kind), command.clone())
            }
            Program::Adapter { manifest, .. } => {
                let command = manifest.start.as_ref().map(|start| start.command.clone());
                (manifest.kind.as_str(), command.unwrap_or_default())
            }
        };
        let has_reported = view.counted_lines > 0 && !view.uses_gateway;
        let by_conduct = if has_reported { Metering::SelfReported } else { Metering::Observed };
        let mut usage = Usage::new(&spent.total, &spent.run, open_calls, view.malformed_lines);
        if spent.total.calls == 0 && record.has_own_rates() {
            (usage.cumulative_dollars, usage.estimate_label) = (Some(0), Some(ESTIMATED.into()));
        }
        if spent.run.calls == 0 {
            usage.current_run_dollars = usage.cumulative_dollars.map(|_| 0);
        }
        usage.repeated_lines = view.repeated_lines;
        usage.explanation = (spent.total.calls + open_calls == 0).then(|| explain_zero(view));
        let instance = Instance {
            id: record.id,
            name: record.name.clone(),
            kind: kind.into(),
            state: record.state.name(),
            activity: session.is_agent.then(|| match view.desk.activity() {
                Activity::RecoveryRequired => Activity::RecoveryRequired,
                _ if matches!(record.state, State::Failed { .. }) => Activity::Failed,
                activity => activity,
            }),
            isolation: record.isolation(),
            command,
            directory: session.working_directory(record),
            workspace: record.sandbox.as_ref().map(|sandbox| sandbox.workspace.clone()),
            terminal: record.terminal().is_some(),
            forked_from,
            created_at: record.created_at.to_string(),
            pid: view.pid,
            exit_code: record.state.exit().map(|exit| exit.code()),
            failed_cause: if let State::Failed { cause, .. } = &record.state {
                Some(cause.clone())
            } else {
                None
            },
            breach: record.state.breach().map(|breach| self.advice(record, breach)),
            supervision: view.pid.map(|_| "detached".into()),
            restart_count: record.restarts,
            restart_policy: record.restart_policy(),
            labels: record
                .config
                .labels()
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            memory: record.memory,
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
            usage,
            rate_limits: view.desk.standing.headroom.clone(),
            metering_source: record.manifest().map_or(by_conduct, |manifest| manifest.metering),
            agent_home: session.home().to_string_lossy().into(),
        };
        (instance, spent.total)
    }

    /// What a session that a budget holds back needs now.
    fn advice(&self, record: &SessionRecord, breach: &Breach) -> Error {
        let is_paused = record.state.name().is_suspended();
        let next =
            format!("`tendle {} {}`", if is_paused { "resume" } else { "start" }, record.name);
        match self.obstacle(record, breach) {
            Some(current) => {
                let error = current.error(None);
                let is_daily = |it: &&Standing| it.limit.window == Window::Day;
                let daily = current.standing().filter(is_daily).filter(|_| {
                    is_paused
                        && !self.books.lock().is_spent_for_good(&record.into(), self.now().day())
                });
                let renewal = match daily.map(|standing| self.resumes_at_renewal(record, standing))
                {
                    Some(true) => "; it resumes by itself at 00:00 UTC",
                    Some(false) => "; that renews at 00:00 UTC, but budget.auto_resume is off",
                    None => "",
                };
                Error {
                    message: error.message + renewal,
                    hint: format!("{}, then {next}", error.hint),
                    ..error
                }
            }
            None => {
                let message = format!(
                    "{} held session '{}' back, and has room for it now",
                    if breach.is_of_credit() { "your credit" } else { "a budget" },
                    record.name
                );
                Error { message, hint: format!("run {next}"), ..breach.error(None) }
            }
        }
    }
}

fn explain_zero(view: &View) -> String {
    match (view.record.manifest().map(|manifest| manifest.metering), &view.refusal) {
        _ if view.record.starts == 0 => "it has never been started".into(),
        _ if view.record.agent.is_some() && view.desk.queue.instructions.is_empty() => "it has had no instruction".into(),
        _ if view.malformed_lines > 0 => {
            let needs = "each needs sequence, input_tokens and output_tokens as whole numbers";
            format!("its {} usage lines are malformed: {needs}", view.malformed_lines)
        }
        (Some(Metering::SelfReported), _) => "it has printed no usage lines on stdout".into(),
        (_, Some((error, _))) => format!("its calls have failed at the gateway: {error}"),
        _ if view.uses_gateway => {
            "the provider has answered each of its calls with an error".into()
        }
        (Some(Metering::Observed), _) if view.record.keys.is_empty() && !view.record.manifest().is_some_and(|each| each.deliveries.contains_key(BASE_URL_KEY)) => {
"it has never contacted the gateway: its manifest has no [config.\"metering.base_url\"] to tell it the address".into()
}
(Some(Metering::Observed), _) => {
            "it has never contacted the gateway at metering.base_url with a model call".into()
        }
        (None, _) => {
            "it has never contacted the gateway with a model call, and has printed no usage lines"
                .into()
        }
    }
}

fn limit_keys(standings: &[Standing]) -> BTreeMap<String, u64> {
    let pairs = |each: Budget| {
        session::Budget::keys(each.unit, each.per).into_iter().zip([each.limit, each.remaining])
    };
    standings.iter().map(Budget::from).flat_map(pairs).collect()
}
