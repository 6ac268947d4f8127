//! A keeper's connection to the daemon of the moment.

use std::{
    io,
    os::{fd::OwnedFd, unix::net::UnixStream},
};

use crate::{
    protocol::{self, Command, Status},
    socket,
    wire::Wire,
};

pub struct Link {
    pub wire: Wire,
    /// The last status queued. A daemon that lags gets the newest one, not a backlog.
    told: Option<Status>,
    handled: u64,
}

impl Link {
    pub fn open(stream: UnixStream, listeners: &[OwnedFd]) -> io::Result<Self> {
        // A daemon that has died since it connected may still have left commands to read.
        let _ = socket::send_with(&stream, &[protocol::VERSION], listeners);
        Ok(Self { wire: Wire::new(stream.into(), None)?, told: None, handled: 0 })
    }

    /// The next whole command, if there is one. An error means that the daemon has gone.
    pub fn next(&mut self) -> io::Result<Option<(Command, Vec<u8>)>> {
        self.wire.next().inspect(|command| self.handled += u64::from(command.is_some()))
    }

    pub fn tell(&mut self, status: Status) {
        let status = Some(Status { handled: self.handled, ..status });
        self.wire.flush();
        if self.wire.unsent.is_empty() && self.told != status {
            self.wire.send(&status, &[]);
            self.told = status;
        }
    }
}
