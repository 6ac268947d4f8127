//! The daemon, as a command sees it.

use std::{env, os::unix::net::UnixStream, time::Duration};

use tendle_api::Client;
use tendle_core::{Code, Context, Result};

use crate::{home::Home, launcher};

/// How often a command that is waiting looks whether a stopped daemon is back.
const STOPPED_POLL: Duration = Duration::from_millis(250);

pub struct Remote {
    pub home: Home,
}

async fn client_over(stream: UnixStream) -> Result<Client> {
    let stream =
        stream.set_nonblocking(true).and_then(|()| tokio::net::UnixStream::from_std(stream));
    Client::over(stream.doing("connect to the daemon")?).await
}

impl Remote {
    /// Starts the daemon if there is none.
    pub async fn connect(&self) -> Result<Client> {
        let program = || env::current_exe().doing("find the tendle binary");
        let stream = launcher::connect(&self.home)
            .map_or_else(|| launcher::connect_or_start(&self.home, &program()?), Ok);
        client_over(stream?).await
    }

    pub async fn connect_if_running(&self) -> Result<Option<Client>> {
        let Some(stream) = launcher::connect(&self.home) else { return Ok(None) };
        client_over(stream).await.map(Some)
    }

    /// For a request that changes something, and so must not be sent twice. A dying daemon can still
    /// take a connection, so it is asked a harmless question first.
    pub async fn live(&self) -> Result<Client> {
        loop {
            let mut client = self.connect().await?;
            match client.daemon().await {
                Err(error) if error.code == Code::Unreachable => {}
                outcome => return outcome.map(|_| client),
            }
        }
    }

    /// Does something that is safe to repeat, and again with the next daemon if this one dies.
    pub async fn persist<T>(&self, action: impl AsyncFnMut(&mut Client) -> Result<T>) -> Result<T> {
        self.repeat(Some(self.connect().await?), action).await
    }

    /// The same for a command that is under way, which leaves a stopped daemon stopped.
    pub async fn carry_on<T>(
        &self,
        action: impl AsyncFnMut(&mut Client) -> Result<T>,
    ) -> Result<T> {
        self.repeat(self.connect_if_running().await?, action).await
    }

    async fn repeat<T>(
        &self,
        mut client: Option<Client>,
        mut action: impl AsyncFnMut(&mut Client) -> Result<T>,
    ) -> Result<T> {
        loop {
            if let Some(client) = &mut client {
                match action(client).await {
                    Err(error) if error.code == Code::Unreachable => {
                        tokio::time::sleep(Duration::from_millis(5)).await
                    }
                    outcome => return outcome,
                }
            }
            while !self.home.socket().exists() && self.home.0.exists() {
                tokio::time::sleep(STOPPED_POLL).await;
            }
            if !self.home.0.exists() {
                return Err(std::io::ErrorKind::NotFound)
                    .doing("find the state directory any more");
            }
            client = Some(self.connect().await?);
        }
    }
}
