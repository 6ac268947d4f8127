//! Where a session's commands run.

use std::{fs::File, time::Instant};

use rustix::{event::PollFd, process::Pid};

use crate::{
    jobs::{Job, Jobs, Order, Reports},
    sandbox::Sandbox,
    tree::Tree,
};

pub enum Place {
    Host(Jobs),
    Sandbox(Box<Sandbox>),
}

impl Place {
    pub fn sandbox(&mut self) -> Option<&mut Sandbox> {
        if let Self::Sandbox(sandbox) = self { Some(sandbox) } else { None }
    }

    /// What starts from now on joins these control groups.
    pub fn confine(&mut self, entrances: Vec<File>) {
        match self {
            Self::Host(jobs) => jobs.entrances = entrances,
            Self::Sandbox(sandbox) => sandbox.entrances = entrances,
        }
    }

    pub fn order(&mut self, job: Job, order: Order, raw: &[u8]) {
        match self {
            Self::Host(jobs) => jobs.obey(job, order, raw),
            Self::Sandbox(sandbox) => sandbox.order(job, order, raw),
        }
    }

    pub fn interests(&self) -> Vec<PollFd<'_>> {
        match self {
            Self::Host(jobs) => jobs.interests().collect(),
            Self::Sandbox(sandbox) => sandbox.interests().collect(),
        }
    }

    /// Now, if there are reports that no descriptor will announce.
    pub fn deadline(&self) -> Option<Instant> {
        match self {
            Self::Host(jobs) => jobs.has_reports(),
            Self::Sandbox(sandbox) => sandbox.has_reports(),
        }
        .then(Instant::now)
    }

    pub fn reports(&mut self) -> Reports {
        match self {
            Self::Host(jobs) => jobs.work(),
            Self::Sandbox(sandbox) => sandbox.reports(),
        }
    }

    /// The host's id for a process that a report names.
    pub fn host_pid(&self, pid: u32) -> Option<Pid> {
        match self {
            Self::Host(_) => Pid::from_raw(pid.try_into().ok()?),
            Self::Sandbox(sandbox) => sandbox.host_pid(pid),
        }
    }

    /// The session's processes.
    pub fn tree(&self, leader: Option<Pid>) -> Tree {
        match self {
            Self::Host(_) => Tree { leader, spared: Vec::new() },
            // Its end may have gone unreported, and its id to a process of the host.
            Self::Sandbox(sandbox) => {
                Tree { leader: leader.filter(|pid| sandbox.is_job(*pid)), spared: sandbox.staff() }
            }
        }
    }
}
