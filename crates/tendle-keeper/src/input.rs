//! A program's stdin. Bytes are numbered, so a client may send them again after a daemon dies.

use std::{
    fs::File,
    io::{self, Write},
    os::fd::OwnedFd,
};

use rustix::{
    event::{PollFd, PollFlags},
    pty::{self, OpenptFlags},
    termios::{self, LocalModes, OptionalActions},
};

use crate::protocol::InputKind;

const END_OF_FILE: u8 = 4;

#[derive(Default)]
pub struct Input {
    sink: Option<File>,
    is_terminal: bool,
    taken: u64,
    backlog: Vec<u8>,
    ended: bool,
}

impl Input {
    /// Starts afresh for a new life of the program, and returns the program's end.
    pub fn open(&mut self, kind: InputKind) -> io::Result<OwnedFd> {
        let (ours, theirs) = if kind == InputKind::Pipe {
            let (reader, writer) = io::pipe()?;
            (writer.into(), reader.into())
        } else {
            terminal(kind)?
        };
        rustix::io::ioctl_fionbio(&ours, true)?;
        (self.sink, self.is_terminal, self.backlog) =
            (Some(ours.into()), kind != InputKind::Pipe, Vec::new());
        Ok(theirs)
    }

    /// What a pipe holds that the program has not read.
    pub fn unread(&self) -> u64 {
        let in_pipe = self.sink.as_ref().and_then(|sink| rustix::io::ioctl_fionread(sink).ok());
        in_pipe.unwrap_or(0) + self.backlog.len() as u64
    }

    pub fn has_backlog(&self) -> bool {
        !self.backlog.is_empty()
    }

    pub fn is_closed(&self) -> bool {
        self.sink.is_none()
    }

    pub fn interest(&self) -> Option<PollFd<'_>> {
        let sink = self.sink.as_ref().filter(|_| self.has_backlog())?;
        Some(PollFd::new(sink, PollFlags::OUT))
    }

    pub fn offer(&mut self, offset: Option<u64>, bytes: &[u8], last: bool) {
        let Some(offset) = offset else {
            return self.backlog.extend(bytes.iter().filter(|_| self.sink.is_some()));
        };
        let repeated = self.taken.checked_sub(offset).and_then(|count| usize::try_from(count).ok());
        let Some(fresh) = repeated.and_then(|count| bytes.get(count..)) else { return };
        if self.ended || self.is_closed() {
            return;
        }
        self.taken += fresh.len() as u64;
        self.backlog.extend(fresh);
        self.ended = last;
        if last && self.is_terminal {
            self.backlog.push(END_OF_FILE);
        }
    }

    pub fn deliver(&mut self) {
        while let Some(sink) = self.sink.as_mut().filter(|_| !self.backlog.is_empty()) {
            match sink.write(&self.backlog) {
                Ok(length) => self.backlog = self.backlog.split_off(length),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock && !hung_up(sink) => return,
                Err(_) => (self.sink, self.backlog) = (None, Vec::new()),
            }
        }
        // Closing a terminal would discard what the program has not read yet.
        if self.ended && !self.is_terminal {
            self.sink = None;
        }
    }
}

/// A full terminal that nobody holds open still says "try again".
fn hung_up(sink: &File) -> bool {
    let mut poll = [PollFd::new(sink, PollFlags::empty())];
    rustix::event::poll(&mut poll, Some(&Default::default())) == Ok(1)
}

fn terminal(kind: InputKind) -> io::Result<(OwnedFd, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let ours = pty::openpt(flags)?;
    pty::unlockpt(&ours)?;
    let theirs = pty::ioctl_tiocgptpeer(&ours, flags)?;
    // The user's own terminal has already echoed what was typed.
    let mut modes = termios::tcgetattr(&theirs)?;
    modes.local_modes.remove(LocalModes::ECHO);
    if kind == InputKind::RawTerminal {
        modes.make_raw();
    }
    termios::tcsetattr(&theirs, OptionalActions::Now, &modes)?;
    Ok((ours, theirs))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_sent_twice_arrive_once() {
        let mut input = Input::default();
        let theirs = input.open(InputKind::Pipe).unwrap();
        for (offset, bytes, last) in
            [(0, "ab", false), (0, "ab", false), (1, "bcd", true), (4, "x", true)]
        {
            input.offer(Some(offset), bytes.as_bytes(), last);
            input.deliver();
        }
        assert_eq!(io::read_to_string(File::from(theirs)).unwrap(), "abcd");
    }
}
