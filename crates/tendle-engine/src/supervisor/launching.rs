//! Gets a keeper, its sandbox if the session has one, and the program in it.

use std::{fs, io, os::fd::OwnedFd};

use tendle_core::{Code, Context, Digest, Error, Result, output::Stream};
use tendle_keeper::protocol::{Command, Enclosure, Hello, Image};

use super::{Link, Supervisor};
use crate::{
    channel,
    launch::Secrets,
    listener::{Held, Listener},
};

impl Supervisor {
    /// With `memory`, an image and its init, the program goes on where it was.
    pub(super) async fn launch(
        &mut self,
        secrets: &Secrets,
        memory: Option<(Image, Digest)>,
    ) -> Result<()> {
        // One that is leaving has the same socket and spool.
        self.dismiss_keeper().await;
        let (engine, session) = (self.engine.clone(), self.session.clone());
        let is_waking = memory.is_some();
        let enclosure = match session.record().sandbox {
            Some(_) => Some(engine.enclosure(&session, false, memory).await?),
            None => fs::create_dir_all(session.home())
                .doing("make the session's home")
                .map(|()| None)?,
        };
        if session.is_agent {
            // The spool is not synced, so a power cut can leave it shorter than what was read.
            let spool = tendle_keeper::spool::Writer::open(&session.keepers_spool());
            let offset = &mut self.lines.cursor.offset;
            *offset = spool.doing("open the session's log")?.end().min(*offset);
        }
        let gateway =
            engine.spawner.spawn(&session.control_socket(), &session.keepers_spool()).await;
        let gateway = gateway.doing("start a keeper")?;
        self.connect().await.doing("reach the new keeper")?;
        let held = match enclosure {
            Some(enclosure) => self.enclose(enclosure).await?,
            None => Held::default(),
        };
        self.command(&Command::Launch(engine.plan(&session, secrets, gateway)?.into())).await;
        if !self.has_launched()? && (session.record().state.is_parked() || self.never_ran()) {
            return Err(keeper_lost());
        }
        if let Some(listener) = self.listener.as_mut().filter(|_| is_waking) {
            listener.take_up(held);
            self.reopen_forwards().await;
        }
        Ok(())
    }

    fn has_launched(&self) -> Result<bool> {
        let launched = self.link.as_ref().and_then(|link| link.status.launched.clone());
        launched.transpose().map(|pid| pid.is_some())
    }

    /// Returns the calls that an image has waiting.
    async fn enclose(&mut self, enclosure: Enclosure) -> Result<Held> {
        let (image, channels) = (enclosure.image.clone(), self.session.channels());
        self.command(&Command::Enclose(enclosure.into())).await;
        self.has_launched()?;
        let sockets =
            channel::borrow(&channels, &Hello::Listeners).await.map_err(|_| keeper_lost())?;
        self.listen(sockets).doing("listen in the sandbox")?;
        // A connection that is about to be restored needs its port to itself.
        self.update_forwards(image.is_none()).await?;
        match image {
            Some(image) => Held::restore(&image.directory, &channels)
                .await
                .doing("bring back the calls that wait"),
            None => Ok(Held::default()),
        }
    }

    pub(super) async fn connect(&mut self) -> io::Result<()> {
        if let Some((link, sockets)) = Link::connect(&self.session.control_socket()).await? {
            // A sandbox that is yet to be made will have listeners of its own.
            if self.session.record().sandbox.is_none() || sockets.len() > 1 {
                self.listen(sockets)?;
            }
            (self.link, self.released) = (Some(link), 0);
        }
        Ok(())
    }

    fn listen(&mut self, sockets: Vec<OwnedFd>) -> io::Result<()> {
        self.listener = Some(Listener::start(&self.engine, &self.session, sockets)?);
        Ok(())
    }

    pub(super) async fn update_forwards(&mut self, inside: bool) -> Result<()> {
        match self.listener.as_mut().filter(|_| self.session.record().sandbox.is_some()) {
            Some(listener) => listener.forwards.update(&self.engine, &self.session, inside).await,
            None => Ok(()),
        }
    }

    /// For a program that runs already, and is better off without a port than ended.
    pub(super) async fn reopen_forwards(&mut self) {
        if let Err(error) = self.update_forwards(true).await {
            self.note(&error.to_string(), Stream::Notice).await;
        }
    }
}

fn keeper_lost() -> Error {
    let hint = "look for the cause in daemon.log in the state directory";
    Error::new(Code::StartFailed, "the session's keeper ended before the program started", hint)
}
