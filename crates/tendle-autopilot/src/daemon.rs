//! The daemon's API, for code that blocks.

use std::cell::Cell;

use tendle_api::{
    Client,
    config::Change,
    session::{Instance, Remove, Stop, Target, Wait},
};
use tendle_client::remote::Remote;
use tendle_core::{Code, Context, Result};
use tokio::runtime::{Builder, Runtime};

pub struct Daemon {
    pub remote: Remote,
    runtime: Runtime,
    /// The loop waits for a daemon that the user has stopped, where a command starts it.
    pub is_patient: Cell<bool>,
}

/// `None` for what is not there.
pub fn found<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.code == Code::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl Daemon {
    pub fn new(remote: Remote) -> Result<Self> {
        let runtime =
            Builder::new_current_thread().enable_all().build().doing("start a runtime")?;
        Ok(Self { remote, runtime, is_patient: Cell::new(false) })
    }

    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    /// `action` is repeated if the daemon dies.
    pub async fn ask<T>(&self, action: impl AsyncFnMut(&mut Client) -> Result<T>) -> Result<T> {
        match self.is_patient.get() {
            true => self.remote.carry_on(action).await,
            false => self.remote.persist(action).await,
        }
    }

    pub fn call<T>(&self, action: impl AsyncFnMut(&mut Client) -> Result<T>) -> Result<T> {
        self.block_on(self.ask(action))
    }

    pub fn show(&self, session: &Target) -> Result<Option<Instance>> {
        found(self.call(async |client| Ok(client.show(session).await?.instance)))
    }

    pub fn set(&self, session: &Target, key: &str, value: Option<String>) -> Result<()> {
        let change = Change { key: key.into(), value };
        self.call(async |client| client.configure(session, &change).await).map(drop)
    }

    /// Returns once it has no program, if it exists.
    pub fn end(&self, session: &Target) -> Result<Option<Instance>> {
        found(self.call(async |client| {
            match client.stop(session, Stop { grace_ms: Some(1000) }).await {
                Err(error) if error.code != Code::WrongState => Err(error),
                _ => Ok(client.wait(session, Wait::default()).await?.instance),
            }
        }))
    }

    pub fn remove(&self, session: &Target) -> Result<()> {
        let remove = Remove { force: true, delete: true };
        found(self.call(async |client| client.remove(session, remove).await)).map(drop)
    }
}
