//! A keeper's connection to the daemon of the moment. It never blocks.

use std::{
    io::{self, Read, Write},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::net::UnixStream,
    },
};

use rustix::event::{PollFd, PollFlags};

use crate::{
    protocol::{self, Command, Status},
    socket,
};

pub struct Link {
    stream: UnixStream,
    received: Vec<u8>,
    unsent: Vec<u8>,
    /// The last status queued. A daemon that lags gets the newest one, not a backlog.
    told: Option<Status>,
    handled: u64,
}

impl Link {
    pub fn open(stream: UnixStream, gateway: BorrowedFd) -> io::Result<Self> {
        // A daemon that has died since it connected may still have left commands to read.
        let _ = socket::send_with(&stream, &[protocol::VERSION], &[gateway]);
        stream.set_nonblocking(true)?;
        Ok(Self { stream, received: Vec::new(), unsent: Vec::new(), told: None, handled: 0 })
    }

    pub fn interest(&self) -> PollFd<'_> {
        let writing = if self.unsent.is_empty() { PollFlags::empty() } else { PollFlags::OUT };
        PollFd::from_borrowed_fd(self.stream.as_fd(), PollFlags::IN | writing)
    }

    /// The next whole command, if there is one. An error means that the daemon has gone.
    pub fn next(&mut self) -> io::Result<Option<(Command, Vec<u8>)>> {
        loop {
            if let Some(command) = protocol::decode(&mut self.received)? {
                self.handled += 1;
                return Ok(Some(command));
            }
            let mut part = [0; 4096];
            match self.stream.read(&mut part) {
                Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
                Ok(length) => self.received.extend(&part[..length]),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(None),
                Err(error) => return Err(error),
            }
        }
    }

    pub fn tell(&mut self, status: Status) {
        let status = Some(Status { handled: self.handled, ..status });
        self.send();
        if self.unsent.is_empty() && self.told != status {
            self.unsent = protocol::encode(&status, &[]);
            self.told = status;
            self.send();
        }
    }

    fn send(&mut self) {
        // Reading is what notices a broken connection.
        if !self.unsent.is_empty()
            && let Ok(length) = self.stream.write(&self.unsent)
        {
            self.unsent.drain(..length);
        }
    }
}
