//! Connections that each run one command in the session, or fetch a socket of its network.

use std::{
    collections::BTreeMap,
    io,
    os::{fd::OwnedFd, unix::net::UnixListener},
};

use rustix::{
    event::{PollFd, PollFlags},
    net::{AddressFamily, SocketType},
};
use tendle_core::{
    Error,
    exec::{Reply, Request},
};

use crate::{
    jobs::{Job, Order, Report},
    place::Place,
    protocol::{Hello, Launch},
    socket,
    wire::Wire,
};

/// More wait in the kernel's queue.
const MAX_OPEN: usize = 256;
/// A command waits while its client has this much left to read.
const WINDOW_BYTES: usize = 256 << 10;
/// An init that ignores a throttle is not let fill the memory.
const MAX_UNSENT_BYTES: usize = 16 << 20;

pub struct Channels {
    listener: UnixListener,
    open: BTreeMap<u64, Channel>,
    /// How many there have been.
    pub count: u64,
}

struct Channel {
    wire: Wire,
    stage: Stage,
    is_throttled: bool,
    has_input_pending: bool,
}

#[derive(PartialEq)]
enum Stage {
    New,
    Running,
    /// It closes once all is sent.
    Ended,
}

impl Channels {
    pub fn new(listener: UnixListener) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        Ok(Self { listener, open: BTreeMap::new(), count: 0 })
    }

    pub fn numbers(&self) -> impl Iterator<Item = u64> {
        self.open.keys().copied()
    }

    pub fn interests(&self) -> impl Iterator<Item = PollFd<'_>> {
        let accepting =
            (self.open.len() < MAX_OPEN).then(|| PollFd::new(&self.listener, PollFlags::IN));
        self.open.values().flat_map(|channel| channel.wire.interests()).chain(accepting)
    }

    pub fn serve(&mut self, place: &mut Place, launch: Option<&Launch>, listeners: &[OwnedFd]) {
        while self.open.len() < MAX_OPEN
            && let Ok(wire) = self.listener.accept().and_then(|(it, _)| Wire::new(it.into(), None))
        {
            self.count += 1;
            let channel =
                Channel { wire, stage: Stage::New, is_throttled: false, has_input_pending: false };
            self.open.insert(self.count, channel);
        }
        self.open.retain(|number, channel| {
            let job = Job::Exec(*number);
            let is_open = channel.serve(job, place, launch, listeners).is_ok();
            if !is_open && channel.stage == Stage::Running {
                place.order(job, Order::HangUp, &[]);
            }
            is_open && (channel.stage != Stage::Ended || !channel.wire.unsent.is_empty())
        });
    }

    pub fn pass_on(&mut self, number: u64, report: Report, raw: &[u8]) {
        let Some(channel) = self.open.get_mut(&number) else { return };
        let reply = match report {
            Report::Output(stream) => Reply::Output(stream),
            Report::Taken { closed } => Reply::Taken { closed },
            Report::Ended(exit) => Reply::Ended(exit),
            Report::Started(Err(error)) => Reply::Failed(error),
            _ => return,
        };
        channel.reply(&reply, raw);
    }

    pub fn fail_all(&mut self, error: &Error) {
        self.open
            .values_mut()
            .for_each(|channel| channel.reply(&Reply::Failed(error.clone()), &[]));
    }
}

impl Channel {
    fn reply(&mut self, reply: &Reply, raw: &[u8]) {
        match reply {
            Reply::Output(_) => {}
            Reply::Taken { .. } => self.has_input_pending = false,
            Reply::Ended(_) | Reply::Failed(_) => self.stage = Stage::Ended,
        }
        self.wire.send(reply, raw);
    }

    fn lend(&mut self, descriptors: &[OwnedFd]) -> io::Result<()> {
        self.stage = Stage::Ended;
        socket::send_with(self.wire.sink(), &[0], descriptors)
    }

    /// An error closes it.
    fn serve(
        &mut self,
        job: Job,
        place: &mut Place,
        launch: Option<&Launch>,
        listeners: &[OwnedFd],
    ) -> io::Result<()> {
        self.wire.flush();
        if self.stage == Stage::New {
            match self.wire.next()? {
                None => return Ok(()),
                Some((Hello::Socket { is_ipv6 }, _)) => {
                    let family = if is_ipv6 { AddressFamily::INET6 } else { AddressFamily::INET };
                    return self.lend(&[rustix::net::socket(family, SocketType::STREAM, None)?]);
                }
                Some((Hello::Listeners, _)) => return self.lend(listeners),
                Some((Hello::Exec(mut spawn), _)) => {
                    if let Some(launch) = launch {
                        *spawn = launch.beside(spawn.invocation, spawn.wiring);
                    }
                    place.order(job, Order::Spawn(spawn), &[]);
                    self.stage = Stage::Running;
                }
            }
        }
        while let Some((request, raw)) = self.wire.next()? {
            let order = match request {
                Request::Input { .. } if std::mem::replace(&mut self.has_input_pending, true) => {
                    return Err(io::ErrorKind::InvalidData.into());
                }
                Request::Input { last } => Order::Input { last },
                Request::Resize(size) => Order::Resize(size),
                Request::Signal(number) => Order::Signal(number.into()),
            };
            place.order(job, order, &raw);
        }
        let is_behind = self.wire.unsent.len() > WINDOW_BYTES;
        if std::mem::replace(&mut self.is_throttled, is_behind) != is_behind {
            place.order(job, Order::Throttle(is_behind), &[]);
        }
        match self.wire.unsent.len() > MAX_UNSENT_BYTES {
            true => Err(io::ErrorKind::OutOfMemory.into()),
            false => Ok(()),
        }
    }
}
