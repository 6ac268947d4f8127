//! Messages over descriptors that never block.

use std::{
    io,
    os::fd::{AsFd, BorrowedFd, OwnedFd},
    time::Instant,
};

use rustix::{
    buffer::spare_capacity,
    event::{PollFd, PollFlags, poll},
    io::Errno,
};
use serde::{Serialize, de::DeserializeOwned};
use tendle_core::message;

pub struct Wire {
    source: OwnedFd,
    /// `None` for a socket, which is both.
    sink: Option<OwnedFd>,
    pub received: Vec<u8>,
    pub unsent: Vec<u8>,
}

impl Wire {
    pub fn new(source: OwnedFd, sink: Option<OwnedFd>) -> io::Result<Self> {
        sink.iter().chain([&source]).try_for_each(|end| rustix::io::ioctl_fionbio(end, true))?;
        Ok(Self { source, sink, received: Vec::new(), unsent: Vec::new() })
    }

    pub fn source(&self) -> BorrowedFd<'_> {
        self.source.as_fd()
    }

    pub fn sink(&self) -> BorrowedFd<'_> {
        self.sink.as_ref().unwrap_or(&self.source).as_fd()
    }

    pub fn interests(&self) -> impl Iterator<Item = PollFd<'_>> {
        let writing = PollFd::from_borrowed_fd(self.sink(), PollFlags::OUT);
        let reading = PollFd::new(&self.source, PollFlags::IN);
        (!self.unsent.is_empty()).then_some(writing).into_iter().chain([reading])
    }

    /// The next whole message, if there is one. An error means that the other end has gone.
    pub fn next<T: DeserializeOwned>(&mut self) -> io::Result<Option<(T, Vec<u8>)>> {
        loop {
            if let Some(message) = message::decode(&mut self.received)? {
                return Ok(Some(message));
            }
            if !self.receive()? {
                return Ok(None);
            }
        }
    }

    /// Returns whether anything had arrived.
    pub fn receive(&mut self) -> io::Result<bool> {
        // As much as is there, so that an idle keeper touches no large buffer.
        self.received.reserve(rustix::io::ioctl_fionread(&self.source)?.max(1) as usize);
        match rustix::io::read(&self.source, spare_capacity(&mut self.received)) {
            Ok(0) => Err(io::ErrorKind::UnexpectedEof.into()),
            Ok(_) => Ok(true),
            Err(Errno::AGAIN) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    pub fn send(&mut self, message: &impl Serialize, raw: &[u8]) {
        self.unsent.extend(message::encode(message, raw));
        self.flush();
    }

    pub fn flush(&mut self) {
        if !self.unsent.is_empty() {
            // Reading is what notices a broken connection.
            let length = match rustix::io::write(self.sink(), &self.unsent) {
                Ok(length) => length,
                Err(Errno::AGAIN) => return,
                Err(_) => self.unsent.len(),
            };
            self.unsent = self.unsent.split_off(length);
        }
    }
}

/// Waits until one of `interests` is ready, or until `deadline`.
pub fn sleep<'a>(
    interests: impl IntoIterator<Item = PollFd<'a>>,
    deadline: Option<Instant>,
) -> io::Result<()> {
    let wait = deadline.and_then(|at| at.saturating_duration_since(Instant::now()).try_into().ok());
    match poll(&mut Vec::from_iter(interests), wait.as_ref()) {
        Ok(_) | Err(Errno::INTR) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
