//! The engine's connection to a keeper.

use std::{io, os::fd::OwnedFd, path::Path};

use tendle_core::message;
use tendle_keeper::protocol::{self, Command, Status};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::UnixStream,
};

use crate::channel;

/// No method fails. A connection that breaks stays broken, and the supervisor deals with it once.
pub struct Link {
    stream: Option<UnixStream>,
    received: Vec<u8>,
    sent: u64,
    pub status: Status,
}

impl Link {
    /// Returns the listeners too, or `None` if the keeper is gone.
    pub async fn connect(path: &Path) -> io::Result<Option<(Self, Vec<OwnedFd>)>> {
        use io::ErrorKind::{ConnectionRefused, ConnectionReset, NotFound};
        match Self::greet(path).await {
            Err(error)
                if [NotFound, ConnectionRefused, ConnectionReset].contains(&error.kind()) =>
            {
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    async fn greet(path: &Path) -> io::Result<(Self, Vec<OwnedFd>)> {
        let stream = channel::connect(path)?;
        let (version, listeners) = channel::receive(&stream).await?;
        if version != protocol::VERSION || listeners.is_empty() {
            return Err(io::Error::other("its greeting is of another version, or incomplete"));
        }
        let mut link =
            Self { stream: Some(stream), received: Vec::new(), sent: 0, status: Status::default() };
        link.listen().await;
        Ok((link, listeners))
    }

    pub fn is_broken(&self) -> bool {
        self.stream.is_none()
    }

    /// Waits for a new status, or for the connection to break. Safe to cancel.
    pub async fn listen(&mut self) {
        let mut heard = false;
        while let Some(stream) = &mut self.stream {
            match message::decode(&mut self.received) {
                Ok(Some((status, _))) => (self.status, heard) = (status, true),
                Ok(None) if heard => return,
                Ok(None) if stream.readable().await.is_ok() => {
                    self.received.reserve(1024);
                    match stream.try_read_buf(&mut self.received) {
                        Ok(1..) => {}
                        Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                        _ => self.stream = None,
                    }
                }
                _ => self.stream = None,
            }
        }
    }

    pub async fn send(&mut self, command: &Command, raw: &[u8]) {
        self.sent += 1;
        if let Some(stream) = &mut self.stream {
            // Reading is what notices a broken connection, once it has had the last status.
            let _ = stream.write_all(&message::encode(command, raw)).await;
        }
    }

    /// Sends a command, and waits until it has taken effect.
    pub async fn ask(&mut self, command: &Command, raw: &[u8]) {
        self.send(command, raw).await;
        while !self.is_broken() && self.status.handled < self.sent {
            self.listen().await;
        }
    }

    /// Returns once the keeper has gone, and so has stopped writing to the spool.
    pub async fn dismiss(mut self) {
        self.send(&Command::Dismiss, &[]).await;
        if let Some(stream) = &mut self.stream {
            let _ = stream.read_to_end(&mut self.received).await;
        }
    }
}
