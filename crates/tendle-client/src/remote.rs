//! The daemon or a team's server, as a command sees it.

use std::{ffi::OsString, os::unix::net::UnixStream, time::Duration};

use tendle_api::Client;
use tendle_core::{Code, Context, Error, Result};

use crate::{
    home::Home,
    launcher,
    server::{self, Server},
};

/// How often a command that is waiting looks whether a stopped daemon is back.
const STOPPED_POLL: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Remote {
    pub home: Home,
    /// `None` for the daemon of this machine.
    pub server: Option<Server>,
}

async fn client_over(stream: UnixStream) -> Result<Client> {
    let stream =
        stream.set_nonblocking(true).and_then(|()| tokio::net::UnixStream::from_std(stream));
    Client::over(stream.doing("connect to the daemon")?).await
}

impl Remote {
    pub fn local(home: Home) -> Self {
        Self { home, server: None }
    }

    /// What `--server`, the environment or the last login says.
    pub fn chosen(home: Home, flag: Option<&str>) -> Result<Self> {
        Ok(Self { server: Server::chosen(&home, flag)?, home })
    }

    /// With these variables alone, another tendle command reaches the same place as the same user.
    pub fn environment(&self) -> Vec<(OsString, OsString)> {
        let local = || vec![(server::VARIABLE, server::LOCAL.into())];
        let choice = self.server.as_ref().map_or_else(local, Server::variables);
        let choice = choice.into_iter().map(|(name, value)| (name.into(), value.into()));
        launcher::environment(&self.home).into_iter().chain(choice).collect()
    }

    /// Says an error in terms of the server, if it is about the way there.
    pub fn explain(&self, error: Error) -> Error {
        match &self.server {
            Some(server) => server.explain(error),
            None => error,
        }
    }

    /// Starts the daemon if there is none.
    pub async fn connect(&self) -> Result<Client> {
        if let Some(server) = &self.server {
            return server.connect().await;
        }
        let stream = launcher::connect(&self.home)
            .map_or_else(|| launcher::connect_or_start(&self.home, launcher::program()?), Ok);
        client_over(stream?).await
    }

    pub async fn connect_if_running(&self) -> Result<Option<Client>> {
        if let Some(server) = &self.server {
            return server.connect().await.map(Some);
        }
        let Some(stream) = launcher::connect(&self.home) else { return Ok(None) };
        client_over(stream).await.map(Some)
    }

    /// For a request that changes something, and so must not be sent twice. A dying daemon can still
    /// take a connection, so it is asked a harmless question first.
    pub async fn live(&self) -> Result<Client> {
        if let Some(server) = &self.server {
            return server.live().await;
        }
        loop {
            let mut client = self.connect().await?;
            match client.daemon().await {
                Err(error) if error.code == Code::Unreachable => {}
                outcome => return outcome.map(|_| client),
            }
        }
    }

    /// Makes sure of a connection that has lain idle. A question would double a network's delay.
    pub async fn renew(&self, client: &mut Client) -> Result<()> {
        let is_gone = match self.server {
            Some(_) => client.is_closed(),
            None => client.daemon().await.is_err(),
        };
        if is_gone {
            *client = self.live().await?;
        }
        Ok(())
    }

    /// Does something that is safe to repeat, and again with the next daemon if this one dies.
    pub async fn persist<T>(&self, action: impl AsyncFnMut(&mut Client) -> Result<T>) -> Result<T> {
        match &self.server {
            Some(server) => server.persist(action).await,
            None => self.repeat(Some(self.connect().await?), action).await,
        }
    }

    /// The same for a command that is under way, which leaves a stopped daemon stopped.
    pub async fn carry_on<T>(
        &self,
        action: impl AsyncFnMut(&mut Client) -> Result<T>,
    ) -> Result<T> {
        match &self.server {
            Some(server) => server.carry_on(action).await,
            None => self.repeat(self.connect_if_running().await?, action).await,
        }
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
