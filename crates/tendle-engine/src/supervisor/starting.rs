//! How a program starts, and starts again.

use std::{collections::BTreeMap, time::Duration};

use serde_json::json;
use tendle_api::run::Start;
use tendle_core::{
    Code, Context, Error, Result, account::Account, budget::Breach, event::EventKind,
    lifecycle::State, provider::Secret, restart::Streak,
};
use tendle_keeper::{protocol::Command, spool};
use tendle_store::{Change, SandboxRecord, SessionRecord};

use super::Supervisor;
use crate::{
    books::spent_limit,
    files::check_tree,
    launch::{Secrets, check_program, check_start},
};

const DEFAULT_UMASK: u32 = 0o022;

impl Supervisor {
    /// A person's start. If the command of a `run` cannot start, its session is forgotten.
    pub(super) async fn start(&mut self, start: Start) -> Result<()> {
        let before = self.session.record();
        if start.rehearse {
            check_start(&before, &start.secrets)?;
            check_program(&self.session, &self.variables(&before, &start)?)?;
            return self.spent_limit_of_new_run().map_or(Ok(()), |breach| Err(breach.error(None)));
        }
        let is_new = before.state == State::Starting && before.starts == 0;
        if !is_new && !before.state.name().is_idle() {
            return Err(self.session.wrong_state("start"));
        }
        let claim = self.engine.claim_room_and_disk(&self.session);
        let mut outcome = claim
            .as_ref()
            .map_err(Error::clone)
            .and_then(|_| self.open_run(&before, &start, is_new));
        if outcome.is_ok() {
            outcome = self.ready_files(is_new).await;
        }
        if outcome.is_ok() {
            outcome = self.begin(&start.secrets).await;
        }
        match outcome {
            Err(_) if is_new => self.forget(),
            Err(ref error) if self.session.record().state == State::Starting => {
                self.fail(error.message.clone()).await
            }
            _ => {}
        }
        // For a session that exists, "not found" would mean the session.
        outcome.map_err(|error| match error.code {
            Code::CommandNotFound if !is_new => Error { code: Code::StartFailed, ..error },
            _ => error,
        })
    }

    /// Checks that it can start, and writes down that it does.
    fn open_run(&mut self, before: &SessionRecord, start: &Start, is_new: bool) -> Result<()> {
        check_start(before, &start.secrets)?;
        match self.spent_limit_of_new_run() {
            Some(breach)
                if is_new && breach.standing().is_some_and(|standing| !standing.is_pool) =>
            {
                return Err(Error {
                    hint: "give it a budget above zero".into(),
                    ..breach.error(None)
                });
            }
            Some(breach) => return Err(breach.error(None)),
            None => {}
        }
        let record = std::sync::Arc::new(SessionRecord {
            state: State::Starting,
            starts: before.starts + 1,
            restarts: 0,
            life: 0,
            streak: Streak::default(),
            foreground: before.foreground && is_new,
            environment: self.engine.keys.seal_variables(&self.variables(before, start)?),
            upstream_base_url: before.config.settings().upstream_base_url.clone(),
            sandbox: before.sandbox.clone().map(|sandbox| SandboxRecord {
                secrets: self.engine.keys.seal_variables(&start.secrets),
                ..sandbox
            }),
            umask: start.umask.unwrap_or(DEFAULT_UMASK),
            overruled: None,
            ..before.clone()
        });
        let end = spool::Writer::open(&self.session.keepers_spool())
            .doing("open the session's log")?
            .end();
        let (lines, session) = (self.lines.for_new_run(end), record.id);
        let cursor =
            Change::Cursor { session, cursor: lines.cursor.clone(), sequences: Vec::new() };
        self.engine.store.propose(vec![
            Change::NewRun(session),
            Change::Session(record.clone()),
            cursor,
        ])?;
        self.lines = lines;
        self.engine.books.lock().accounts.entry(session).and_modify(Account::begin_run);
        let end = if self.session.is_agent { self.driver.transcript.end } else { end };
        self.publish(|view| (view.record, view.spooled, view.refusal) = (record, end, None));
        Ok(())
    }

    /// A command keeps the variables that it was run with, and an adapter those that `env.pass`
    /// names. Of the named ones, the caller's are newer.
    fn variables(&self, record: &SessionRecord, start: &Start) -> Result<BTreeMap<String, Secret>> {
        let is_passed = |name: &String| record.config.settings().passed_variables.contains(name);
        let mut variables = match (record.starts, record.manifest()) {
            (0, _) => return Ok(start.environment.clone()),
            (_, None) => self.engine.keys.unseal_variables(&record.environment)?,
            (_, Some(_)) => {
                self.engine.keys.unseal_variables(&record.environment).unwrap_or_default()
            }
        };
        let is_adapter = record.manifest().is_some();
        variables.retain(|name, _| !is_adapter || is_passed(name));
        variables.extend(
            start.environment.clone().into_iter().filter(|(name, _)| is_adapter || is_passed(name)),
        );
        Ok(variables)
    }

    fn spent_limit_of_new_run(&self) -> Option<Breach> {
        let mut accounts: Vec<_> =
            self.engine.books_for(&self.session.scope).of(&self.session.scope).cloned().collect();
        accounts.iter_mut().take(1).for_each(Account::begin_run);
        spent_limit(&accounts, self.engine.now().day())
    }

    pub(super) async fn begin(&mut self, secrets: &Secrets) -> Result<()> {
        self.launch(secrets, None).await?;
        self.hear_all().await;
        self.mark_running().await;
        if self.link.is_none() {
            self.conclude().await;
        }
        Ok(())
    }

    /// A new sandbox gets the files that were uploaded for it. Any other keeps those that it has.
    async fn ready_files(&self, is_new: bool) -> Result<()> {
        let Some(origin) = self.session.record().sandbox.as_ref().map(|it| it.origin) else {
            return Ok(());
        };
        if !is_new {
            return self.await_visitors().await;
        }
        let unpack = self.engine.with_store(&self.session, move |store, session, progress| {
            check_tree(store, origin)?;
            store.check_out(origin, &session.checkout(), None, progress)
        });
        unpack.await?;
        // Not awaited: until it is done, the user still has the original.
        drop(self.engine.with_store(&self.session, |store, _, _| store.sync()));
        Ok(())
    }

    pub(super) fn never_ran(&self) -> bool {
        spool::read(&self.session.keepers_spool(), 0).unwrap_or_default().bytes.is_empty()
    }

    pub(super) async fn mark_running(&mut self) {
        let record = SessionRecord {
            state: State::Running,
            started_at: self.engine.now(),
            ..(*self.session.record()).clone()
        };
        let (data, again) = (
            json!({"restart_count": record.restarts}),
            if record.restarts > 0 { " again" } else { "" },
        );
        let place = if record.sandbox.is_some() { "in a sandbox" } else { "on this host" };
        self.take(self.step(
            record,
            EventKind::SessionStarted,
            format!("started{again} {place}"),
            data,
        ))
        .await;
    }

    pub(super) fn until_restart(&self) -> Option<Duration> {
        let State::Restarting { at, .. } = self.session.view.borrow().record.state else {
            return None;
        };
        self.link.is_some().then(|| at.since(self.engine.now()))
    }

    /// One that failed has ended already, and is dealt with as any other end.
    pub(super) async fn note_relaunch(&mut self) {
        if self.link.as_ref().is_some_and(|link| matches!(link.status.launched, Some(Ok(_)))) {
            self.mark_running().await;
        }
    }

    pub(super) async fn restart_if_due(&mut self) {
        while self.until_restart().is_some_and(|wait| wait.is_zero()) {
            match self.standing_breach() {
                Some(breach) => self.stop_for(breach).await,
                None => {
                    self.command(&Command::Relaunch { life: self.session.record().life }).await;
                    self.note_relaunch().await;
                }
            }
            self.conclude_if_ended().await;
        }
    }
}
