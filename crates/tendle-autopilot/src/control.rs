//! Starting and stopping the loop, and giving it work.

use std::{collections::BTreeSet, path::PathBuf};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use tendle_api::{
    Version, config,
    key::Bind,
    run::{Run, Send},
    session::{Instance, Target},
};
use tendle_core::{
    Code, Error, Id, Name, Provider, Result, agent::Kind, config::AUTOPILOT_KEY,
    lifecycle::StateName, provider::Secret,
};
use tendle_policy::Policy;
use tendle_snapshot::Listing;

use crate::{
    Autopilot, Host,
    daemon::found,
    prompt::brief::MAX_TASK_BYTES,
    records::{Bearings, Change, Mode, Orders, Pace, Progress, Standing, Task, Turn},
    sandbox::Role,
    situation::{bearings, guide, in_checkout, place},
    text::{hash, random_id},
};

const PASSED_KEY: &str = "env.pass";
/// Beside the forge's, what git may need to reach it.
const GIT_VARIABLES: [&str; 3] = ["SSH_AUTH_SOCK", "GIT_SSL_CAINFO", "GIT_CONFIG_GLOBAL"];

pub struct Launch {
    pub checkout: PathBuf,
    pub mode: Mode,
    pub pace: Pace,
    pub keys: Vec<Name>,
    pub fresh: bool,
    /// It has to call [`Autopilot::fly`], with the same state directory.
    pub command: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Pinned {
    pub schema_version: Version<1>,
    pub task: Task,
}

impl From<Task> for Pinned {
    fn from(task: Task) -> Self {
        Self { schema_version: Version, task }
    }
}

struct Rehearsal {
    notices: Vec<String>,
    bearings: Bearings,
    keys: Id,
}

impl Autopilot {
    /// The loop's session, unless it has ended.
    pub fn running(&self) -> Result<Option<Instance>> {
        Ok(self.daemon.show(&self.session())?.filter(|it| !it.state.is_idle()))
    }

    /// Returns what the user should know.
    pub fn start(&self, host: &dyn Host, launch: Launch) -> Result<Vec<String>> {
        if self.running()?.is_some() {
            let hint = match self.orders()?.stop {
                true => "it is finishing its turn; wait, or run `tendle autopilot stop --now`",
                false => "see `tendle autopilot status`, or run `tendle autopilot stop`",
            };
            return Err(Error::new(
                Code::WrongState,
                "the autopilot of this repository is running",
                hint,
            ));
        }
        // Or a `--once` that a timer repeats would have no breaker.
        if let Some(cause) = self
            .book
            .only::<Standing>()?
            .halted
            .filter(|_| launch.mode == Mode::Once && !launch.fresh)
        {
            return Err(Error { hint: "mend the cause, and add --fresh".into(), ..cause });
        }
        let note = |error: &Error| {
            drop(self.book.update(|it: &mut Standing| it.problem = Some(error.clone())));
            self.announce();
        };
        let Rehearsal { notices, bearings, keys: key_hash } =
            self.rehearse(host, &launch).inspect_err(note)?;
        let Launch { checkout, mode, pace, keys, fresh, command } = launch;
        self.book.atomically(|| {
            self.book.update(|standing: &mut Standing| {
                standing.problem = None;
                if mode != Mode::Dream && standing.halted.take().is_some() {
                    (standing.failures, standing.barren_turns) = (0, 0);
                }
                if standing.headroom_of.replace(key_hash) != Some(key_hash) {
                    standing.headroom = None;
                }
            })?;
            // Whoever starts it may have mended what the forge refused.
            for change in self.book.open_ones::<Change>()? {
                self.book.put(&Change { retry_at: Timestamp::default(), ..change })?;
            }
            self.book.update(|orders: &mut Orders| {
                let (scope, bearings, dream) =
                    (orders.scope.take(), Some(bearings), mode == Mode::Dream);
                *orders = Orders {
                    checkout,
                    scope,
                    mode,
                    pace,
                    keys,
                    bearings,
                    stop: false,
                    fresh,
                    dream,
                };
            })
        })?;
        let turn = &Target::Name(self.name_of(Role::Turn)?);
        for bind in self.orders()?.keys.into_iter().map(|key| Bind { key }) {
            found(self.daemon.call(async |client| client.bind_key(turn, &bind).await))?;
        }
        self.start_session(host, command).map(|()| notices)
    }

    /// Finds now, while somebody is there to read it, what would keep the loop from working.
    fn rehearse(&self, host: &dyn Host, launch: &Launch) -> Result<Rehearsal> {
        let policy = guide(&launch.checkout, in_checkout(&launch.checkout)?.as_ref())?;
        let place = place(&launch.checkout, &policy, host.variables())?;
        let (bearings, mut notices) = (bearings(&policy, place.as_ref()), Vec::new());
        match place {
            None => notices.push("there is no forge, so each result is a local branch".into()),
            Some(place) => match self.open_forge(place, host.variables())?.check_access() {
                Err(error) if error.code == Code::ForgeUnavailable && launch.mode == Mode::Loop => {
                    notices.push(error.to_string())
                }
                outcome => outcome?,
            },
        }
        let keys = self.check_keys(&policy, &launch.keys)?;
        let directory = launch.checkout.to_string_lossy().into();
        let mut run = Run { start: host.start()?, directory, ..Run::default() };
        host.fit(&mut run, &mut Listing::default(), Some(&policy.agent))?;
        Ok(Rehearsal { notices, bearings, keys })
    }

    /// Returns a hash of those that the agent may get.
    fn check_keys(&self, policy: &Policy, named: &[Name]) -> Result<Id> {
        let stored = self.daemon.call(async |client| client.keys().await)?.keys;
        if let Some(name) = named.iter().find(|name| stored.iter().all(|key| key.name != **name)) {
            let hint = "the autopilot takes only stored keys; see `tendle key list`";
            return Err(Error::new(Code::NotFound, format!("there is no key '{name}'"), hint));
        }
        let wanted = Kind::named(&policy.agent.kind)?.providers();
        let stored_for = |provider| stored.iter().filter(|key| key.provider == provider).count();
        let choices = if wanted.is_empty() { Provider::ALL } else { &wanted };
        if named.is_empty()
            && choices.iter().all(|it| stored_for(*it) != 1)
            && let Some(provider) = choices.iter().find(|it| stored_for(**it) > 1)
        {
            let hint = "choose one from `tendle key list`, and add `--key KEY`";
            return Err(Error::new(
                Code::NoKey,
                format!("several keys are stored for {provider}"),
                hint,
            ));
        }
        match wanted.first().filter(|_| stored.is_empty()) {
            Some(provider) => {
                let hint = format!("run `tendle key add {provider} --provider {provider}`");
                Err(Error::new(
                    Code::NoKey,
                    format!("{} needs a stored key", policy.agent.kind),
                    hint,
                ))
            }
            None => {
                let usable =
                    stored.iter().filter(|key| named.is_empty() || named.contains(&key.name));
                let parts = usable.flat_map(|key| [key.name.as_str(), &key.added_at]);
                Ok(hash(&parts.chain([policy.agent.kind.as_str()]).collect::<Vec<_>>()))
            }
        }
    }

    /// The session is kept from one start to the next, with its log and its gates.
    fn start_session(&self, host: &dyn Host, command: Vec<String>) -> Result<()> {
        let (session, mut start) = (&self.session(), host.start()?);
        let own = tendle_forge::VARIABLES
            .iter()
            .chain(&GIT_VARIABLES)
            .filter_map(|name| host.variables().get_key_value(*name));
        start.environment.extend(own.map(|(name, value)| (name.clone(), Secret(value.clone()))));
        let home = self.daemon.remote.home.0.to_string_lossy().into();
        start.environment.insert(tendle_client::home::VARIABLE.into(), Secret(home));

        let is_kept = self.daemon.show(session)?.is_some_and(|it| it.command == command);
        if is_kept {
            // A variable that is no longer set would keep its last value.
            let query = config::Query { key: Some(PASSED_KEY.into()), references: false };
            for entry in
                self.daemon.call(async |client| client.config(session, &query).await)?.entries
            {
                for name in entry.value.split(',') {
                    start.environment.entry(name.into()).or_insert(Secret(String::new()));
                }
            }
        }
        let names: BTreeSet<_> = start.environment.keys().cloned().collect();
        let config = [
            (PASSED_KEY.into(), Vec::from_iter(names).join(",")),
            ("restart.policy".into(), "on-failure".into()),
            (AUTOPILOT_KEY.to_owned(), self.name.to_string()),
        ];
        if is_kept {
            config
                .into_iter()
                .try_for_each(|(key, value)| self.daemon.set(session, &key, Some(value)))?;
            return self
                .daemon
                .block_on(async { self.daemon.remote.live().await?.start(session, &start).await })
                .map(drop);
        }
        self.daemon.remove(session)?;
        let (id, name) = (Some(random_id()), Some(self.name.clone()));
        let run = Run {
            id,
            name,
            command,
            directory: "/".into(),
            start,
            config: config.into(),
            only_named_keys: true,
            ..Run::default()
        };
        self.daemon.call(async |client| client.run(&run).await).map(drop)
    }

    /// Returns the turn that it has yet to finish. With `now` that waits for the next start.
    pub fn stop(&self, now: bool) -> Result<Option<Turn>> {
        self.book.update(|orders: &mut Orders| orders.stop = true)?;
        let is_live = self.running()?.is_some_and(|it| it.state == StateName::Running);
        let turn = self.book.open_ones::<Turn>()?.pop();
        if is_live && !now {
            return self.ring().map(|()| turn);
        }
        self.daemon.end(&self.session())?;
        for role in Role::ALL {
            self.daemon.end(&Target::Name(self.name_of(*role)?))?;
        }
        Ok(turn)
    }

    /// Ends the loop's sleep, if it has one.
    fn ring(&self) -> Result<()> {
        self.announce();
        let ring = Send { text: String::new() };
        match found(self.daemon.call(async |client| client.send_text(&self.session(), &ring).await))
        {
            Err(error) if error.code != Code::WrongState => Err(error),
            _ => Ok(()),
        }
    }

    pub fn add_task(&self, text: String) -> Result<Task> {
        if text.trim().is_empty() || text.len() > MAX_TASK_BYTES {
            let message =
                format!("a task needs some words, and may have {} KiB", MAX_TASK_BYTES >> 10);
            return Err(Error::new(
                Code::InvalidValue,
                message,
                "say what to do, and name files for the rest",
            ));
        }
        self.pin(text, None).and_then(|task| self.ring().map(|()| task))
    }

    pub(crate) fn pin(&self, text: String, evidence: Option<String>) -> Result<Task> {
        self.book.atomically(|| {
            let number = self.book.next_id::<Task>()?;
            let task = Task { number, text, at: Timestamp::now(), state: Progress::Open, evidence };
            self.book.put(&task).map(|()| task)
        })
    }

    /// A turn that has it already goes on.
    pub fn drop_task(&self, number: u64) -> Result<Task> {
        let task = self.book.get::<Task>(number)?.filter(|it| it.state == Progress::Open);
        let missing = || {
            Error::new(
                Code::NotFound,
                format!("no task {number} is pinned"),
                "run `tendle autopilot status`",
            )
        };
        let task = Task { state: Progress::Dropped, ..task.ok_or_else(missing)? };
        self.book.put(&task)?;
        self.announce();
        Ok(task)
    }

    /// For a loop that runs: its next turn is a dream.
    pub fn ask_for_dream(&self) -> Result<()> {
        self.book.update(|orders: &mut Orders| orders.dream = true).and_then(|()| self.ring())
    }

    pub fn orders(&self) -> Result<Orders> {
        self.book.only()
    }
}
