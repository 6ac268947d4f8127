//! How long a command waits for a server, and how it finds out that one is gone.

use std::{
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant},
};

use tendle_api::Client;
use tendle_core::{Code, Error, Result};
use tokio::time::{sleep, timeout};

use super::{Server, dial::dial};

/// For a server that has not answered this command yet: it may just as well be switched off.
const AT_FIRST: Duration = Duration::from_secs(3);
/// Longer than a stopping server waits for its open calls.
pub const UNDER_WAY: Duration = Duration::from_secs(60);
const QUIET: Duration = Duration::from_secs(5);
const TO_ANSWER: Duration = Duration::from_secs(10);
/// A request that is cut off this often in a row, by a server that is up, will not get through.
const MAX_QUICK_FAILURES: u32 = 8;

impl Server {
    /// A connection on which the server has just answered.
    pub async fn live(&self) -> Result<Client> {
        let greet = async || {
            let mut client = self.connect().await?;
            client.ping().await.map(|()| client)
        };
        self.outlast(greet).await.inspect(|_| self.0.has_served.store(true, Relaxed))
    }

    pub async fn carry_on<T>(
        &self,
        action: impl AsyncFnMut(&mut Client) -> Result<T>,
    ) -> Result<T> {
        self.0.has_served.store(true, Relaxed);
        self.persist(action).await
    }

    /// When all goes well, it costs nothing but the action's own requests.
    pub async fn persist<T>(
        &self,
        mut action: impl AsyncFnMut(&mut Client) -> Result<T>,
    ) -> Result<T> {
        let mut quick_failures = 0;
        loop {
            let began = Instant::now();
            let attempt = async {
                let mut client = self.connect().await?;
                let outcome = action(&mut client).await;
                self.0.has_served.fetch_or(client.was_served(), Relaxed);
                outcome
            };
            let error = match attempt.await {
                Err(error) if error.code == Code::Unreachable => error,
                outcome => return outcome,
            };
            let is_quick = began.elapsed() < QUIET;
            quick_failures = if is_quick { quick_failures + 1 } else { 0 };
            let is_stranger = !self.0.has_served.load(Relaxed);
            if quick_failures > MAX_QUICK_FAILURES || (is_stranger && self.is_silent()) {
                return Err(Self::give_up(error));
            }
            sleep(Duration::from_millis(10 << quick_failures)).await;
            self.outlast(async || self.probe().await).await?;
        }
    }

    async fn outlast<T>(&self, mut attempt: impl AsyncFnMut() -> Result<T>) -> Result<T> {
        let (since, patience) = (Instant::now(), self.0.patience);
        let patience =
            if self.0.has_served.load(Relaxed) { patience } else { patience.min(AT_FIRST) };
        let mut pause = Duration::from_millis(50);
        loop {
            match attempt().await {
                Err(error) if error.code != Code::Unreachable => return Err(error),
                Err(error) if since.elapsed() + pause > patience => {
                    return Err(Self::give_up(error));
                }
                Err(_) => sleep(pause).await,
                Ok(done) => return Ok(done),
            }
            pause = (pause * 2).min(Duration::from_secs(1));
        }
    }

    /// For a caller that keeps its own pace. Fails if the server has been away for too long.
    pub(crate) fn wait_longer(&self, answered: Instant, error: Error) -> Result<()> {
        if answered.elapsed() > self.0.patience { Err(Self::give_up(error)) } else { Ok(()) }
    }

    fn give_up(error: Error) -> Error {
        let hint = "run `tendle doctor`; `--server local` uses this machine";
        Error::new(Code::ServerUnreachable, error.message, hint)
    }

    /// A refusal is a sign of life too.
    async fn probe(&self) -> Result<()> {
        let ask = async {
            Client::over(dial(self.address()).await?).await?.at(self.origin()).ping().await
        };
        let late = || {
            let message = format!("no answer within {} s", TO_ANSWER.as_secs());
            Error::new(Code::Unreachable, message, "try again")
        };
        match timeout(TO_ANSWER, ask).await.unwrap_or_else(|_| Err(late())) {
            Err(error) if matches!(error.code, Code::Unreachable | Code::ServerUnreachable) => {
                Err(error)
            }
            outcome => {
                self.0.has_served.fetch_or(outcome.is_ok(), Relaxed);
                self.hear();
                Ok(())
            }
        }
    }

    pub(super) fn hear(&self) {
        *self.0.heard.lock().expect("no holder panics") = Instant::now();
    }

    fn quiet_for(&self) -> Duration {
        self.0.heard.lock().expect("no holder panics").elapsed()
    }

    fn is_silent(&self) -> bool {
        self.quiet_for() >= TO_ANSWER
    }

    /// Returns the cause. What any connection hears counts for all, so a busy command never probes.
    pub(super) async fn until_silent(self) -> String {
        sleep(QUIET).await;
        loop {
            match QUIET.checked_sub(self.quiet_for()) {
                Some(rest) => sleep(rest).await,
                None => match self.probe().await {
                    // A full line can starve the probe, and a stopping server still finishes its answers.
                    Err(error) if self.is_silent() => return error.message,
                    Err(_) => sleep(QUIET / 5).await,
                    Ok(()) => {}
                },
            }
        }
    }
}
