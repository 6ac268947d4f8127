//! A command's stdin.

use std::{
    fs::File,
    io::{self, Write},
    os::fd::OwnedFd,
};

use rustix::event::{PollFd, PollFlags};

const END_OF_FILE: u8 = 4;

#[derive(Default)]
pub struct Input {
    sink: Option<File>,
    is_terminal: bool,
    backlog: Vec<u8>,
    ended: bool,
    /// Someone waits to hear that the backlog is gone.
    is_awaited: bool,
}

impl Input {
    pub fn new(sink: OwnedFd, is_terminal: bool) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&sink, true)?;
        Ok(Self { sink: Some(sink.into()), is_terminal, ..Self::default() })
    }

    /// What a pipe holds that the command has not read.
    pub fn unread(&self) -> u64 {
        let pipe = self.sink.as_ref().filter(|_| !self.is_terminal);
        let in_pipe = pipe.and_then(|sink| rustix::io::ioctl_fionread(sink).ok());
        in_pipe.unwrap_or(0) + self.backlog.len() as u64
    }

    pub fn is_closed(&self) -> bool {
        self.sink.is_none()
    }

    pub fn interest(&self) -> Option<PollFd<'_>> {
        let sink = self.sink.as_ref().filter(|_| !self.backlog.is_empty())?;
        Some(PollFd::new(sink, PollFlags::OUT))
    }

    pub fn offer(&mut self, bytes: &[u8], last: bool) {
        (self.is_awaited, self.ended) = (true, self.ended || last);
        if !self.is_closed() {
            self.backlog.extend(bytes);
            self.backlog.extend((last && self.is_terminal).then_some(END_OF_FILE));
        }
    }

    /// Returns true once, when what was offered is gone.
    pub fn deliver(&mut self) -> bool {
        while let Some(sink) = self.sink.as_mut().filter(|_| !self.backlog.is_empty()) {
            match sink.write(&self.backlog) {
                Ok(length) => self.backlog = self.backlog.split_off(length),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock && !hung_up(sink) => {
                    return false;
                }
                Err(_) => (self.sink, self.backlog) = (None, Vec::new()),
            }
        }
        // Closing a terminal would discard what the command has not read yet.
        if self.ended && !self.is_terminal {
            self.sink = None;
        }
        std::mem::take(&mut self.is_awaited)
    }
}

/// A full terminal that nobody holds open still says "try again".
fn hung_up(sink: &File) -> bool {
    let mut poll = [PollFd::new(sink, PollFlags::empty())];
    rustix::event::poll(&mut poll, Some(&Default::default())) == Ok(1)
}
