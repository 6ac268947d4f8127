//! Starts commands, feeds them, reads their output and reaps them.
//!
//! A keeper does this itself for a program on the host. In a sandbox the init does it, and orders
//! and reports cross the wall as messages. An init lives on in checkpoints, so they are a format.

mod input;
mod running;
mod terminal;

use std::{
    fs::File,
    io::{self, Read},
};

use running::Running;
use rustix::{
    event::{PollFd, PollFlags},
    process::{Signal, WaitOptions, getpid, set_child_subreaper, wait},
};
use serde::{Deserialize, Serialize};
use tendle_core::{Error, exec::Size, lifecycle::Exit, manifest::Hook, output::Stream};

use crate::{process, protocol::Spawn};

/// What commands have left running must not use up the descriptors.
const MAX_LEFTOVERS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Program,
    Hook(Hook),
    Exec(u64),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    Spawn(Box<Spawn>),
    /// Comes with raw bytes.
    Input {
        last: bool,
    },
    Resize(Size),
    Redraw,
    Signal(i32),
    /// While this is on, the output is left in its pipes.
    Throttle(bool),
    /// Nobody listens any more.
    HangUp,
    Flush,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    Started(Result<u32, Error>),
    /// Comes with raw bytes. None end the stream.
    Output(Stream),
    /// All input so far has been delivered, or never will be.
    Taken {
        closed: bool,
    },
    Flushed {
        unread_input: u64,
    },
    Ended(Exit),
    /// No process is left, and all output has been reported.
    Empty,
    /// The keeper's own word that the init is gone.
    Lost(Error),
}

pub type Reports = Vec<(Job, Report, Vec<u8>)>;

pub struct Jobs {
    child_signals: File,
    /// Those of the control groups that the program joins.
    pub entrances: Vec<File>,
    running: Vec<Running>,
    reports: Reports,
}

impl Jobs {
    pub fn new() -> io::Result<Self> {
        set_child_subreaper(Some(getpid()))?;
        let child_signals = process::child_signals()?;
        Ok(Self { child_signals, entrances: Vec::new(), running: Vec::new(), reports: Vec::new() })
    }

    pub fn interests(&self) -> impl Iterator<Item = PollFd<'_>> {
        let children = PollFd::new(&self.child_signals, PollFlags::IN);
        self.running.iter().flat_map(Running::interests).chain([children])
    }

    pub fn has_reports(&self) -> bool {
        !self.reports.is_empty()
    }

    pub fn obey(&mut self, job: Job, order: Order, raw: &[u8]) {
        let running = self.running.iter_mut().rfind(|each| each.job == job);
        match (order, running) {
            (Order::Spawn(spawn), _) => self.spawn(job, &spawn),
            (Order::Input { last }, Some(running)) => {
                running.input.offer(raw, last);
                running.deliver(&mut self.reports);
            }
            (Order::Input { .. }, None) => self.report(job, Report::Taken { closed: true }),
            (Order::Resize(size), Some(running)) => running.resize(size),
            (Order::Redraw, Some(running)) => running.redraw(&mut self.reports),
            (Order::Signal(number), Some(running)) => {
                Signal::from_named_raw(number).into_iter().for_each(|each| running.signal(each))
            }
            (Order::Throttle(is_on), Some(running)) => running.is_throttled = is_on,
            (Order::HangUp, Some(running)) => running.hang_up(),
            (Order::Flush, running) => {
                let unread_input = running.map_or(0, |running| {
                    running.read(&mut self.reports);
                    running.input.unread()
                });
                self.report(job, Report::Flushed { unread_input });
            }
            (_, None) => {}
        }
    }

    fn report(&mut self, job: Job, report: Report) {
        self.reports.push((job, report, Vec::new()));
    }

    fn spawn(&mut self, job: Job, spawn: &Spawn) {
        let is_leftover = |each: &Running| each.leader.is_none() && each.job != Job::Program;
        if self.running.iter().filter(|each| is_leftover(each)).count() > MAX_LEFTOVERS {
            self.running.iter().position(is_leftover).map(|oldest| self.running.remove(oldest));
        }
        let entrances = if matches!(job, Job::Hook(_)) { &[][..] } else { &self.entrances };
        let started = Running::start(job, spawn, entrances).map(|(running, pid)| {
            self.running.push(running);
            pid
        });
        self.report(job, Report::Started(started));
    }

    /// Does what can be done without waiting.
    pub fn work(&mut self) -> Reports {
        for running in &mut self.running {
            running.deliver(&mut self.reports);
            if !running.is_throttled {
                running.read(&mut self.reports);
            }
        }
        if self.child_signals.read(&mut [0; 256]).is_ok() {
            self.reap();
        }
        self.running.retain(|each| !each.is_done());
        std::mem::take(&mut self.reports)
    }

    fn reap(&mut self) {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) => {
                    let code = || Exit::Code(status.exit_status().unwrap_or(0) as u8);
                    let exit =
                        status.terminating_signal().map_or_else(code, |n| Exit::Signal(n as u8));
                    if let Some(running) = self.running.iter_mut().find(|it| it.leader == Some(pid))
                    {
                        running.ended(exit, &mut self.reports);
                    }
                }
                Ok(None) => return,
                Err(_) => {
                    self.running.drain(..).for_each(|each| each.close(&mut self.reports));
                    return self.report(Job::Program, Report::Empty);
                }
            }
        }
    }
}
