//! Saves the init and all below it with CRIU, and brings them back.
//!
//! The engine reads the upper layer while CRIU still holds them frozen, so files and memory are of
//! one moment.

use std::{
    fs::{self, File},
    io::{self, Read, Seek},
    os::{
        fd::{AsFd, AsRawFd, OwnedFd},
        unix::fs::OpenOptionsExt,
    },
    path::Path,
    process::Stdio,
    time::{Duration, Instant},
};

use rustix::{
    event::{PollFd, PollFlags},
    fs::MemfdFlags,
    process::{Pid, Signal, WaitOptions, WaitStatus, kill_process, waitpid},
    thread::CapabilitySet,
};
use serde::{Deserialize, Serialize};

use super::{
    Clocks, INIT_PID, Init, Sandbox, child_known_as,
    databases::{self, Database},
    identity::Entry,
    pipes,
    probes::{self, Notebook, Probes},
};
use crate::{
    process::{self, own_path},
    protocol::Image,
    tree,
    wire::sleep,
};

const HOOK: &str = "/.tendle/hook";
const SHIM: &str = "/.tendle/shim.so";
/// The hook stops CRIU while it still holds everything frozen, so that the files can be saved too.
pub const HELPERS: [(&str, &[u8]); 2] = [
    (HOOK, b"#!/bin/sh\n[ \"$CRTOOLS_SCRIPT_ACTION\" != post-dump ] || kill -STOP $PPID\n"),
    (SHIM, include_bytes!(concat!(env!("OUT_DIR"), "/shim.so"))),
];

/// None that overrides a file's permissions: CRIU opens paths that the session has chosen.
const CAPABILITIES: CapabilitySet = CapabilitySet::CHECKPOINT_RESTORE
    .union(CapabilitySet::SYS_ADMIN)
    .union(CapabilitySet::SYS_PTRACE)
    .union(CapabilitySet::SETPCAP)
    .union(CapabilitySet::NET_ADMIN)
    .union(CapabilitySet::NET_RAW);
const COMMON: [&str; 8] = [
    "--no-default-config",
    "--unprivileged",
    "--manage-cgroups=ignore",
    "--tcp-established",
    "--file-locks",
    "--link-remap",
    "--network-lock=skip",
    "-v1",
];
/// On a busy machine, CRIU often miscounts the stops of a stopped process. It gives up early then, and does no harm.
const LOST_RACE: &str = "task interruption";
const DUMP_ATTEMPTS: u32 = 30;
const PATIENCE: Duration = Duration::from_secs(600);

/// What a restore needs besides CRIU's images.
#[derive(Serialize, Deserialize)]
pub struct Dump {
    pub clocks: Clocks,
    /// Ids above it are free for CRIU's helpers.
    highest_pid: u32,
    /// The inodes of the init's stdin and stdout.
    pipes: [u64; 2],
    /// What was on its way to the init, and from it.
    unsent: Vec<u8>,
    received: Vec<u8>,
    databases: Vec<Database>,
    /// The id of the program and the number of its terminal, if it has one.
    terminal: Option<[u32; 2]>,
    probes: Option<Probes>,
}

/// A running CRIU.
pub struct Criu {
    pid: Pid,
    log: File,
    notebook: Option<Notebook>,
}

impl Criu {
    /// Waits until it has stopped or ended.
    fn wait(&self) -> io::Result<WaitStatus> {
        let (mut signals, deadline) = (process::child_signals()?, Instant::now() + PATIENCE);
        loop {
            if let Some((_, status)) =
                waitpid(Some(self.pid), WaitOptions::UNTRACED | WaitOptions::NOHANG)?
            {
                return Ok(status);
            }
            if Instant::now() > deadline {
                kill_process(self.pid, Signal::KILL)?;
            }
            sleep([PollFd::new(&signals, PollFlags::IN)], Some(deadline))?;
            let _ = signals.read(&mut [0; 256]);
        }
    }

    /// Lets the processes go on, and returns when they have.
    pub fn finish(self) {
        while kill_process(self.pid, Signal::CONT).is_ok()
            && self.wait().is_ok_and(WaitStatus::stopped)
        {}
    }

    /// Its first error is the cause, and the others follow from it.
    fn failure(mut self) -> io::Error {
        let mut log = Vec::new();
        let _ = self.log.rewind().and_then(|()| self.log.take(64 << 10).read_to_end(&mut log));
        let log = String::from_utf8_lossy(&log);
        let errors =
            log.lines().filter_map(|line| Some(line.split_once("Error (")?.1.split_once("): ")?.1));
        let cause = errors.filter(|line| !line.contains("RLIMIT_NOFILE")).chain(log.lines()).next();
        io::Error::other(format!("CRIU failed: {:.300}", cause.unwrap_or("it gave no reason")))
    }
}

impl Sandbox {
    fn criu(
        &self,
        image: &Image,
        arguments: &[String],
        mut entry: Entry,
        terminal: Option<[u32; 2]>,
    ) -> io::Result<Criu> {
        let (program, directory) = (File::open(&image.criu)?, File::open(&image.directory)?);
        self.identity.give(&directory)?;
        let log = File::from(rustix::fs::memfd_create("criu", MemfdFlags::CLOEXEC)?);
        let (program_path, directory_path) = (own_path(&program), own_path(&directory));

        let status = fs::read_to_string("/proc/self/status")?;
        let filters = status.lines().find_map(|line| line.strip_prefix("Seccomp_filters:\t"));
        let filters: u32 = filters.and_then(|count| count.parse().ok()).unwrap_or(0);
        let conditions = probes::conditions(&program, filters)?;
        entry.kept.extend([program.into(), directory.into()]);
        entry.is_filtered = !self.identity.is_root || filters > 0;
        let inherited = format!("\nSeccomp:\t2\nSeccomp_filters:\t{}\n", filters + 1);
        let inherited = entry.is_filtered.then_some(("TENDLE_INHERITED_SECCOMP", inherited));

        let mut command = self.command(&program_path, entry)?;
        command.args(arguments).args(COMMON).args(["--images-dir", &directory_path]);
        command.env("LD_PRELOAD", SHIM).envs(inherited);
        command.envs(terminal.into_iter().flat_map(|ids| {
            ["TENDLE_LEADER", "TENDLE_TERMINAL"].into_iter().zip(ids.map(|id| id.to_string()))
        }));
        let notebook = match self.probes.as_ref().filter(|it| it.hold_under(&conditions)) {
            Some(known) => {
                known.put_in(&image.directory, &self.identity)?;
                command.env(probes::VARIABLE, &directory_path);
                None
            }
            None => Some(Notebook::give_to(&mut command, conditions)?),
        };
        let child = command
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?)
            .spawn()?;
        Ok(Criu { pid: Pid::from_child(&child), log, notebook })
    }

    /// Everything stays frozen until the returned CRIU is finished.
    pub fn dump(&mut self, image: &Image) -> io::Result<Criu> {
        let init = self.init.as_ref().ok_or_else(|| io::Error::other("the program has ended"))?;
        let inner = tree::inner_id(Path::new(&format!("/proc/{}", init.pid)));
        if inner != Some(INIT_PID) {
            return Err(io::Error::other(
                "the sandbox's init was replaced, or the kernel cannot restore",
            ));
        }
        let mut arguments =
            vec!["dump".into(), format!("--tree={INIT_PID}"), format!("--action-script={HOOK}")];
        arguments.extend(["--leave-running", "--ghost-limit=1G"].map(String::from));
        // Where to look for the files that inotify watches.
        let watched = [&self.enclosure.workspace, &self.enclosure.home, "/tmp"];
        arguments.extend(watched.map(|path| format!("--irmap-scan-path={path}")));
        let mut attempts = 1..DUMP_ATTEMPTS;
        let mut criu = loop {
            let criu = self.criu(image, &arguments, Entry::with(CAPABILITIES), None)?;
            if criu.wait()?.stopped() {
                break criu;
            }
            let failure = criu.failure();
            if !failure.to_string().contains(LOST_RACE) || attempts.next().is_none() {
                return Err(failure);
            }
        };
        if let Some(notebook) = criu.notebook.take() {
            self.probes = notebook.read(criu.pid);
        }
        match self.left_out(image, criu.pid) {
            None => Ok(criu),
            Some(reason) => {
                criu.finish();
                Err(io::Error::other(reason))
            }
        }
    }

    /// What CRIU has passed over without a word.
    fn left_out(&self, image: &Image, criu: Pid) -> Option<&'static str> {
        let has_entries = |kind| {
            fs::read_to_string(format!("/proc/sysvipc/{kind}"))
                .is_ok_and(|table| table.lines().count() > 1)
        };
        let is_stray = |pid: Pid| pid != criu && !self.staff().contains(&pid);
        if !image.directory.join("inventory.img").exists() {
            Some("CRIU was stopped before it had finished")
        } else if tree::children(self.warden.pid).any(is_stray) {
            Some("a process has left the tree that CRIU saves")
        } else {
            ["shm", "sem", "msg"].into_iter().any(has_entries).then_some("System V IPC is in use")
        }
    }

    /// While a dump holds the init still, and once its reports have been read.
    pub fn describe_dump(&mut self, leader: u32) -> io::Result<Dump> {
        let terminal =
            self.host_pid(leader).and_then(tree::terminal_number).map(|number| [leader, number]);
        let Init { pid, wire } = self.init.as_mut().ok_or(io::ErrorKind::NotFound)?;
        // Orders that it has not read would go with the pipe, so they are taken back.
        let mut options = File::options();
        let mut pipe =
            options.read(true).custom_flags(libc::O_NONBLOCK).open(own_path(&wire.sink()))?;
        let mut unread = vec![0; rustix::io::ioctl_fionread(&pipe)? as usize];
        pipe.read_exact(&mut unread)?;
        wire.unsent.splice(..0, unread);
        let processes = tree::family([*pid]);
        let threads = processes.iter().copied().flat_map(tree::threads);
        Ok(Dump {
            clocks: self.offsets.now(),
            highest_pid: threads
                .filter_map(|thread| tree::inner_id(&thread))
                .max()
                .unwrap_or(INIT_PID),
            pipes: [rustix::fs::fstat(pipe)?.st_ino, rustix::fs::fstat(wire.source())?.st_ino],
            unsent: wire.unsent.clone(),
            received: wire.received.clone(),
            databases: databases::open_in(&processes),
            terminal,
            probes: self.probes.clone(),
        })
    }

    pub fn restore(&mut self, image: &Image, dump: Dump) -> io::Result<()> {
        let (mut wire, theirs) = pipes(&self.identity)?;
        let inherit = |(pipe, inode): (&OwnedFd, u64)| {
            format!("--inherit-fd=fd[{}]:pipe:[{inode}]", pipe.as_fd().as_raw_fd())
        };
        let mut arguments = vec!["restore".into(), "--restore-detached".into()];
        arguments.extend(theirs.iter().zip(dump.pipes).map(inherit));
        let entry = Entry {
            entrances: self.entrances()?,
            last_pid: Some(dump.highest_pid),
            kept: theirs.into(),
            ..Entry::with(CAPABILITIES)
        };
        self.probes = dump.probes;
        databases::renumber(&dump.databases, &self.warden.inside("/"), &image.directory)?;
        let criu = self.criu(image, &arguments, entry, dump.terminal)?;
        if criu.wait()?.exit_status() != Some(0) {
            return Err(criu.failure());
        }
        let pid = child_known_as(self.warden.pid, INIT_PID).ok_or_else(|| criu.failure())?;
        (wire.unsent, wire.received) = (dump.unsent, dump.received);
        self.init = Some(Init { pid, wire });
        Ok(())
    }
}
