//! A sandbox, as its keeper holds it.
//!
//! ```text
//! keeper               in the sandbox's network, with the host's files
//! ├── warden, pid 1    builds the root and then only waits; everything dies with it
//! ├── init, pid 100    unprivileged, and the root of what a checkpoint holds
//! │   └── the program, its hooks, and `exec` commands
//! └── criu             now and then: the same user and files as the init, with capabilities
//! ```
//!
//! No image holds a namespace or a mount. Each wake builds a new sandbox and restores into it, in
//! the same way for root and for an ordinary user.

mod criu;
mod databases;
mod identity;
mod mounts;
mod namespaces;
mod probes;
mod root;
mod warden;

use std::{
    fs::File,
    io,
    os::{fd::OwnedFd, unix::process::CommandExt},
    path::Path,
    process::{Command, Stdio},
};

pub(crate) use criu::{Criu, Dump};
pub use identity::file_owner;
use identity::{Entry, Identity};
use namespaces::Clocks;
pub use root::INIT;
use rustix::{
    event::PollFd,
    process::{Pid, Signal, WaitOptions, kill_process, waitpid},
    thread::CapabilitySet,
};
use tendle_core::{Code, Context, Error, Result, lifecycle::Exit, message};
use warden::Warden;

use crate::{
    init,
    jobs::{Job, Order, Report, Reports},
    protocol::Enclosure,
    tree,
    wire::Wire,
};

/// Leaves the ids below it to CRIU. The shim knows it too.
const INIT_PID: u32 = 100;

pub(crate) struct Sandbox {
    init: Option<Init>,
    warden: Warden,
    identity: Identity,
    enclosure: Enclosure,
    /// How far its clocks are ahead of the host's.
    offsets: Clocks,
    pub entrances: Vec<File>,
    /// Made up here, when the init cannot speak for itself.
    reports: Reports,
    probes: Option<probes::Probes>,
}

struct Init {
    pid: Pid,
    wire: Wire,
}

/// Changes when the machine restarts.
pub fn boot_id() -> io::Result<String> {
    std::fs::read_to_string("/proc/sys/kernel/random/boot_id")
}

/// Returns our end, and the init's stdin and stdout.
fn pipes(identity: &Identity) -> io::Result<(Wire, [OwnedFd; 2])> {
    let ((stdin, orders), (reports, stdout)) = (io::pipe()?, io::pipe()?);
    let theirs = [OwnedFd::from(stdin), stdout.into()];
    // CRIU opens them anew, as the sandbox's user.
    theirs.iter().try_for_each(|pipe| identity.give(pipe))?;
    Ok((Wire::new(reports.into(), Some(orders.into()))?, theirs))
}

impl Sandbox {
    /// Moves this process into the sandbox's network, and its later children into the sandbox. That
    /// can be done once. Returns the listeners of the gateway and the egress proxy too.
    pub fn build(enclosure: Enclosure, clocks: Option<Clocks>) -> Result<(Self, Vec<OwnedFd>)> {
        let identity = Identity::find()?;
        let views = mounts::views(&enclosure.mounts, &identity)?;
        namespaces::enter(&identity)?;
        let offsets = namespaces::set_clocks(clocks).doing("set the sandbox's clocks")?;
        let listeners = namespaces::listen().doing("set up the sandbox's network")?;
        let warden = Warden::start(|| root::build(&enclosure, &identity, views))?;
        let (entrances, reports) = (Vec::new(), Vec::new());
        Ok((
            Self {
                init: None,
                warden,
                identity,
                enclosure,
                offsets,
                entrances,
                reports,
                probes: None,
            },
            listeners,
        ))
    }

    pub fn enclosure(&self) -> &Enclosure {
        &self.enclosure
    }

    /// A command that starts inside, as the sandbox's user.
    fn command(&self, program: &str, entry: Entry) -> io::Result<Command> {
        let mut command = Command::new(program);
        let enter = self.identity.entering(self.warden.mounts.try_clone()?, entry)?;
        // SAFETY: this process has one thread.
        unsafe { crate::process::detach(command.env_clear()).pre_exec(enter) };
        Ok(command)
    }

    fn entrances(&self) -> io::Result<Vec<File>> {
        self.entrances.iter().map(File::try_clone).collect()
    }

    fn start_init(&self) -> io::Result<Init> {
        let (wire, [stdin, stdout]) = pipes(&self.identity)?;
        let entry = Entry { entrances: self.entrances()?, ..Entry::with(CapabilitySet::empty()) };
        let mut command = self.command(root::INIT, entry)?;
        command.args(&self.enclosure.init_arguments).env(init::VARIABLE, "1");
        // The host's /dev/null is on a mount that no image can name.
        let stderr = File::options().write(true).open(self.warden.inside("/dev/null"))?;
        let child = command.stdin(stdin).stdout(stdout).stderr(Stdio::from(stderr)).spawn()?;
        Ok(Init { pid: Pid::from_child(&child), wire })
    }

    pub fn order(&mut self, job: Job, order: Order, raw: &[u8]) {
        if self.init.is_none() && matches!(order, Order::Spawn(_)) {
            let started = self.start_init().map(|init| self.init = Some(init));
            if let Err(error) = started.doing("start the sandbox's init") {
                self.reports.push((job, Report::Started(Err(error)), Vec::new()));
            }
        }
        self.init.iter_mut().for_each(|init| init.wire.send(&(job, &order), raw));
    }

    pub fn interests(&self) -> impl Iterator<Item = PollFd<'_>> {
        self.init.iter().flat_map(|init| init.wire.interests())
    }

    pub fn has_reports(&self) -> bool {
        !self.reports.is_empty()
    }

    pub fn reports(&mut self) -> Reports {
        let mut reports = std::mem::take(&mut self.reports);
        let Some(Init { wire, .. }) = &mut self.init else { return reports };
        wire.flush();
        // Once, so that a flood of output does not keep the keeper from its other work.
        let outcome = wire.receive().and_then(|_| {
            while let Some(((job, report), raw)) = message::decode(&mut wire.received)? {
                reports.push((job, report, raw));
            }
            Ok(())
        });
        if outcome.is_err() {
            self.abandon_init();
        }
        reports
    }

    /// Ends everything inside. The next command gets a new init.
    pub fn abandon_init(&mut self) {
        let Some(Init { pid, .. }) = self.init.take() else { return };
        tree::Tree { leader: None, spared: vec![self.warden.pid] }.kill();
        let _ = waitpid(Some(pid), WaitOptions::empty());
        let lost = Error::new(Code::StartFailed, "the sandbox's init has died", "start it again");
        let last_words = [Report::Ended(Exit::Signal(9)), Report::Lost(lost), Report::Empty];
        self.reports.extend(last_words.map(|report| (Job::Program, report, Vec::new())));
    }

    /// Ours, as opposed to the session's.
    pub fn staff(&self) -> Vec<Pid> {
        self.init.iter().map(|init| init.pid).chain([self.warden.pid]).collect()
    }

    pub fn is_job(&self, pid: Pid) -> bool {
        self.init.iter().flat_map(|init| tree::children(init.pid)).any(|child| child == pid)
    }

    /// Of a child of the init.
    pub fn host_pid(&self, pid: u32) -> Option<Pid> {
        child_known_as(self.init.as_ref()?.pid, pid)
    }
}

fn child_known_as(parent: Pid, inner: u32) -> Option<Pid> {
    tree::children(parent)
        .find(|pid| tree::inner_id(Path::new(&format!("/proc/{pid}"))) == Some(inner))
}

impl Drop for Sandbox {
    /// Returns once no process is left.
    fn drop(&mut self) {
        let _ = kill_process(self.warden.pid, Signal::KILL);
        while rustix::process::wait(WaitOptions::empty()).is_ok() {}
    }
}
