//! Runs another command in a session.

use std::{fs, net::SocketAddr, sync::Arc, time::Duration};

use tendle_api::{
    exec::{Access, Exec},
    session::Target,
};
use tendle_core::{Code, Context, Error, Owner, Result, lifecycle::State, manifest::Invocation};
use tendle_keeper::protocol::{CHANNELS, Command, Hello, Spawn, Wiring};
use tokio::{
    io::{AsyncRead, AsyncWrite, BufReader, copy, copy_buf, sink, split},
    net::UnixStream,
    sync::OwnedMutexGuard,
};

use crate::{
    Engine, channel,
    listener::Listener,
    session::{CONTROL_SOCKET, Order, Session},
    supervisor::Link,
    team::Claim,
};

const BUFFER_BYTES: usize = 128 << 10;
/// Without a program, commands take turns.
const QUEUE_PATIENCE: Duration = Duration::from_secs(10);

/// A command that has been started.
pub struct Channel {
    stream: UnixStream,
    session: Arc<Session>,
    /// The keeper of a sandbox that was made for it alone.
    visit: Option<(Link, Listener, OwnedMutexGuard<()>, Claim)>,
}

impl Channel {
    /// Passes the messages of [`tendle_core::exec`] both ways, until the command or the client has gone.
    pub async fn join(mut self, client: impl AsyncRead + AsyncWrite) {
        let ((mut requests, mut to_client), (replies, mut to_keeper)) =
            (split(client), self.stream.split());
        let pass_requests = async {
            // The keeper may have closed already, and its last replies are still to be passed on.
            let _ = copy(&mut requests, &mut to_keeper).await;
            copy(&mut requests, &mut sink()).await
        };
        let mut replies = BufReader::with_capacity(BUFFER_BYTES, replies);
        tokio::select! {
            _ = copy_buf(&mut replies, &mut to_client) => {}
            _ = pass_requests => {}
            () = self.session.is_overgrown.notified() => {}
        }
        if let Some((link, _listener, _guard, _claim)) = self.visit {
            link.dismiss().await;
        }
    }
}

impl Engine {
    pub async fn exec(
        self: &Arc<Self>,
        caller: Owner,
        target: &Target,
        exec: Exec,
    ) -> Result<Channel> {
        let session = self.find(caller, target)?;
        if exec.command.is_empty() {
            return Err(Error::new(
                Code::Usage,
                "there is no command",
                "run `tendle exec NAME -- COMMAND`",
            ));
        }
        let record = session.record();
        let invocation = Invocation { command: exec.command, environment: exec.environment };
        let wiring = exec.terminal.map_or(Wiring::Pipes, Wiring::Terminal);
        let mut guard = None;
        match (exec.access, &record.state) {
            (Access::Live, State::Running) => {}
            (Access::Live, _) => return Err(session.wrong_state("run a command in")),
            (_, state) => {
                session.sandbox(&record)?;
                if !state.has_keeper() {
                    guard = Some(session.lock_files(QUEUE_PATIENCE).await?);
                    session.ask(Order::UnpackFiles).await?;
                }
            }
        }
        let state = session.record().state.clone();
        match guard.filter(|_| !state.has_keeper()) {
            Some(_) if state.is_parked() && exec.access == Access::Write => {
                Err(session.wrong_state("change the files of"))
            }
            Some(guard) => self.visit(&session, invocation, wiring, exec.access, guard).await,
            None => {
                // The keeper knows the rest.
                let spawn = Spawn {
                    invocation,
                    wiring,
                    directory: String::new(),
                    umask: 0,
                    open_files: None,
                    files: Default::default(),
                };
                let stream = channel::open(&session.channels(), &Hello::Exec(spawn.into())).await;
                Ok(Channel {
                    stream: stream.doing("reach the session's keeper")?,
                    session,
                    visit: None,
                })
            }
        }
    }

    async fn visit(
        self: &Arc<Self>,
        session: &Arc<Session>,
        invocation: Invocation,
        wiring: Wiring,
        access: Access,
        guard: OwnedMutexGuard<()>,
    ) -> Result<Channel> {
        let (claim, directory) = (self.claim_room(session)?, session.directory.join("visit"));
        let (control, spool) = (directory.join(CONTROL_SOCKET), directory.join("spool"));
        let enclosure = self.enclosure(session, access == Access::Read, None).await?;
        fs::create_dir_all(&spool).doing("make a folder for the keeper")?;
        let address: SocketAddr =
            self.spawner.spawn(&control, &spool).await.doing("start a keeper")?;
        let connected = Link::connect(&control)
            .await
            .and_then(|it| it.ok_or(std::io::ErrorKind::NotFound.into()));
        let (mut link, _) = connected.doing("reach the new keeper")?;
        link.ask(&Command::Enclose(enclosure.into()), &[]).await;
        link.status.launched.take().transpose()?;
        let sockets = channel::borrow(&directory.join(CHANNELS), &Hello::Listeners).await;
        let listener = sockets
            .and_then(|sockets| Listener::start(self, session, sockets))
            .doing("listen in the sandbox")?;
        let launch = self.plan(session, &self.sealed_secrets(&session.record())?, address)?;
        link.ask(&Command::Confine(launch.limits.clone()), &[]).await;
        link.status.launched.take().transpose()?;
        let hello = Hello::Exec(launch.beside(invocation, wiring).into());
        let stream =
            channel::open(&directory.join(CHANNELS), &hello).await.doing("reach the new keeper")?;
        Ok(Channel {
            stream,
            session: session.clone(),
            visit: Some((link, listener, guard, claim)),
        })
    }
}
