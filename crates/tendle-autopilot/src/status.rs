//! How the autopilot stands. Looking changes nothing.

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use tendle_api::{
    Version,
    approval::Watch,
    memory::Whole,
    session::{Instance, Target},
};
use tendle_core::{Code, Error, Name, Result, lifecycle::StateName, memory::Review};

use crate::{
    Autopilot,
    daemon::found,
    pace,
    records::{
        Change, Dream, Epic, JobKind, Outcome, Pace, Spend, Stage, Standing, Step, Task, Turn,
    },
    situation::{guide, in_checkout},
};

tendle_core::words! {
    pub enum State {
        Running = "running",
        /// It finishes its turn.
        Stopping = "stopping",
        Paused = "paused",
        Stopped = "stopped",
        /// By the breaker.
        Halted = "halted",
        Failed = "failed",
    }
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "AutopilotStatus")]
pub struct Status {
    pub schema_version: Version<1>,
    pub session: Name,
    pub checkout: PathBuf,
    pub state: State,
    pub activity: Option<String>,
    #[schemars(with = "Option<String>")]
    pub next_turn_at: Option<Timestamp>,
    /// Its hint is the next step.
    pub problem: Option<Error>,
    pub turn: Option<TurnView>,
    pub last_turn: Option<TurnView>,
    pub today: Today,
    pub tasks: Vec<Task>,
    pub changes: Vec<ChangeView>,
    pub epics: Vec<EpicView>,
    pub notes: Vec<String>,
    pub memory: Memory,
    /// The git directory that has each turn's commit, as `refs/turns/N`.
    pub commits: PathBuf,
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "AutopilotToday")]
pub struct Today {
    pub turns: u64,
    pub max_turns: Option<u64>,
    pub dollars: u64,
    pub max_dollars: Option<u64>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "AutopilotMemory")]
pub struct Memory {
    pub stm: u64,
    pub ltm: u64,
    pub staged: usize,
}

#[derive(Clone, Debug, Serialize, serde::Deserialize, JsonSchema)]
#[schemars(rename = "AutopilotTurn")]
pub struct TurnView {
    pub number: u64,
    pub kind: JobKind,
    pub title: String,
    #[schemars(with = "String")]
    pub began_at: Timestamp,
    #[schemars(with = "Option<String>")]
    pub ended_at: Option<Timestamp>,
    pub outcome: Option<Outcome>,
    pub reason: String,
    pub answer: String,
    pub commit: Option<String>,
    #[serde(flatten)]
    pub spend: Spend,
    pub refusals: Vec<tendle_policy::Violation>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "AutopilotChange")]
pub struct ChangeView {
    pub number: u64,
    pub stage: Stage,
    pub title: String,
    pub branch: String,
    pub commit: String,
    pub url: Option<String>,
    pub note: String,
    pub problem: Option<Error>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "Epic")]
pub struct EpicView {
    pub number: u64,
    pub title: String,
    pub steps: Vec<Step>,
    pub done: usize,
}

impl From<Turn> for TurnView {
    fn from(turn: Turn) -> Self {
        let Turn {
            number,
            job,
            began_at,
            ended_at,
            outcome,
            reason,
            answer,
            commit,
            spend,
            refusals,
            ..
        } = turn;
        Self {
            number,
            kind: job.kind,
            title: job.title,
            began_at,
            ended_at,
            outcome,
            reason,
            answer,
            commit,
            spend,
            refusals,
        }
    }
}

impl From<Change> for ChangeView {
    fn from(change: Change) -> Self {
        let Change { number, stage, title, branch, commit, pull, note, problem, .. } = change;
        Self { number, stage, title, branch, commit, url: pull.map(|it| it.url), note, problem }
    }
}

impl Autopilot {
    pub fn status(&self) -> Result<Status> {
        // The session first: once it has ended, the book has all that it wrote.
        let own = self.daemon.show(&self.session())?;
        let (orders, standing) = (self.orders()?, self.book.only::<Standing>()?);
        let state = match own.as_ref().map(|it| it.state) {
            _ if standing.halted.is_some() => State::Halted,
            None | Some(StateName::Registered | StateName::Stopped) => State::Stopped,
            Some(StateName::Failed) => State::Failed,
            Some(StateName::Paused | StateName::Parked) => State::Paused,
            Some(_) if orders.stop => State::Stopping,
            Some(_) => State::Running,
        };
        let mut turns = self.book.last::<Turn>(2)?;
        let mut turn = turns.pop_if(|turn| turn.outcome.is_none());
        let (mut today, mut limit) = (standing.today(), None);
        if let Some(turn) = &mut turn
            && let Some(conversation) = &turn.conversation
            && let Some(agent) = self.daemon.show(&Target::Id(conversation.session))?
        {
            let counted =
                std::mem::replace(&mut turn.spend, conversation.spent_before.plus(&agent.usage));
            today.dollars += turn.spend.dollars.saturating_sub(counted.dollars);
            limit = pace::for_limits(Pace::Steady, agent.rate_limits.as_ref(), Timestamp::now());
        }
        let whole = Whole { scope: self.scope()? };
        // Asking would make the database.
        let (stm, ltm) = match self.daemon.remote.home.0.join(tendle_memory::DATABASE).exists() {
            true => self
                .daemon
                .call(async |client| client.memory_stats(&whole).await)
                .map(|it| (it.stm, it.ltm))?,
            false => (0, 0),
        };
        let drafts = self.book.open_ones::<Dream>()?.into_iter().flat_map(|dream| dream.drafts);
        let is_live = matches!(state, State::Running | State::Stopping);
        let mut changes = self.book.open_ones::<Change>()?;
        // One that has just been denied or refused is news too.
        let last = self.book.last::<Change>(1)?.pop();
        changes.extend(last.filter(|it| it.stage > Stage::Broken));
        let gates = found(
            self.daemon.call(async |client| client.gates(&self.session(), &Watch::default()).await),
        )?;
        for (id, decision) in
            gates.into_iter().flat_map(|it| it.gates).filter_map(|(id, it)| Some((id, it?)))
        {
            for change in changes.iter_mut().filter(|it| it.note.contains(&id)) {
                change.note = format!("{id} is {decision}, which the loop has yet to act on");
            }
        }
        // A loop that runs reads the policy itself.
        let problem = match is_live {
            true => standing.problem,
            false => {
                let policy = in_checkout(&orders.checkout)
                    .and_then(|own| guide(&orders.checkout, own.as_ref()));
                policy.err().or(standing.problem)
            }
        };
        let epic =
            |Epic { number, title, steps, done, .. }| EpicView { number, title, steps, done };
        Ok(Status {
            schema_version: Version,
            session: self.name.clone(),
            checkout: orders.checkout,
            state,
            activity: Some(standing.activity).filter(|it| is_live && !it.is_empty()),
            next_turn_at: standing.next_turn_at.filter(|_| is_live),
            problem: standing
                .halted
                .or(problem)
                .or(limit.and_then(|it| it.cause))
                .or(own.and_then(trouble)),
            turn: turn.map(Into::into),
            last_turn: turns.pop().map(Into::into),
            today: Today {
                turns: today.turns,
                max_turns: standing.max_turns_per_day,
                dollars: today.dollars,
                max_dollars: standing.max_dollars_per_day,
            },
            tasks: self.book.open_ones()?,
            changes: changes.into_iter().map(Into::into).collect(),
            epics: self.book.open_ones()?.into_iter().map(epic).collect(),
            notes: standing.notes,
            memory: Memory {
                stm,
                ltm,
                staged: drafts.filter(|it| it.state == Review::Proposed).count(),
            },
            commits: self.folder.join("repository/.git"),
        })
    }
}

fn trouble(Instance { name, state, failed_cause, .. }: Instance) -> Option<Error> {
    let failed = failed_cause.map(|cause| {
        let hint = "see `tendle autopilot watch`, then run `tendle autopilot start`";
        Error::new(Code::ProgramLost, format!("its loop has failed: {cause}"), hint)
    });
    let paused = || {
        Error::new(Code::WrongState, "its loop is paused", format!("run `tendle resume {name}`"))
    };
    failed.or(state.is_suspended().then(paused))
}
