//! Signals to all the processes of a session.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, getpid, kill_process, kill_process_group};

/// Holds the session's id in its program's environment, and so in its descendants'.
pub const MARKER_VARIABLE: &str = "TENDLE_SESSION_ID";

/// A parent that waits for its child in vfork(2) does not stop.
const STOP_PATIENCE: Duration = Duration::from_secs(2);
const SHELL_PATIENCE: Duration = Duration::from_millis(100);

pub(crate) const KEEPER_NAME: &std::ffi::CStr = c"tendle-keeper";

pub fn children(parent: Pid) -> impl Iterator<Item = Pid> {
    threads(parent).flat_map(|thread| {
        let list = fs::read_to_string(thread.join("children")).unwrap_or_default();
        list.split_whitespace()
            .filter_map(|pid| Pid::from_raw(pid.parse().ok()?))
            .collect::<Vec<_>>()
    })
}

/// `roots` and their descendants, parents first.
pub(crate) fn family(roots: impl IntoIterator<Item = Pid>) -> Vec<Pid> {
    let mut found: Vec<_> = roots.into_iter().collect();
    let mut next = 0;
    while let Some(parent) = found.get(next).copied() {
        found.extend(children(parent));
        next += 1;
    }
    found
}

/// Stops what `find` returns, again and again until none of them has forked meanwhile.
fn halt(find: impl Fn() -> Vec<Pid>) -> HashSet<Pid> {
    let mut stopped = HashSet::new();
    loop {
        let mut any_new = false;
        for pid in find() {
            if stopped.insert(pid) {
                // A shell that saw its job stop would take the terminal back.
                job_controller(pid)
                    .filter(|shell| stopped.contains(shell))
                    .inspect(|shell| await_still(&[*shell], SHELL_PATIENCE));
                any_new |= kill_process(pid, Signal::STOP).is_ok();
            }
        }
        if !any_new {
            return stopped;
        }
    }
}

/// The parent, if it has given this process a group of its own at a terminal.
fn job_controller(pid: Pid) -> Option<Pid> {
    let fields = stat(format!("/proc/{pid}/stat"));
    let [_, parent, group, session, terminal, ..] = &fields[..] else { return None };
    Pid::from_raw(parent.parse().ok().filter(|_| group != session && terminal != "0")?)
}

/// The kernel does not announce that to us.
fn await_still(processes: &[Pid], patience: Duration) {
    let deadline = Instant::now() + patience;
    while !processes.iter().all(|pid| is_still(*pid)) && Instant::now() < deadline {
        thread::sleep(Duration::from_micros(200));
    }
}

/// N, if its controlling terminal is /dev/pts/N.
pub(crate) fn terminal_number(pid: Pid) -> Option<u32> {
    let device = stat(format!("/proc/{pid}/stat")).get(4)?.parse().ok().filter(|it| *it != 0)?;
    Some(rustix::fs::minor(device))
}

/// Everything below this process but its own helpers. Orphans are adopted, so no double fork escapes.
pub(crate) struct Tree {
    pub leader: Option<Pid>,
    pub spared: Vec<Pid>,
}

impl Tree {
    pub fn members(&self) -> Vec<Pid> {
        family(children(getpid())).into_iter().filter(|pid| !self.spared.contains(pid)).collect()
    }

    pub fn freeze(&self) {
        // The group takes one call, and usually is everything.
        if let Some(leader) = self.leader {
            let _ = kill_process_group(leader, Signal::STOP);
        }
        halt(|| self.members());
    }

    /// Returns once nothing runs, with those to [`resume`]: not what had been stopped before.
    pub fn hold_still(&self) -> Vec<Pid> {
        let before: Vec<_> = self.members().into_iter().filter(|pid| is_still(*pid)).collect();
        self.freeze();
        let (members, deadline) = (self.members(), Instant::now() + STOP_PATIENCE);
        let mut released = Vec::new();
        // A write that is under way ends first, and so does a vfork.
        while !members.iter().all(|pid| is_still(*pid)) && Instant::now() < deadline {
            let holding: Vec<_> = members.iter().copied().filter(holds_up_its_parent).collect();
            released.retain(|pid| !holding.contains(pid));
            signal_each(&released, Signal::STOP);
            signal_each(&holding, Signal::CONT);
            released = holding;
            thread::sleep(Duration::from_micros(200));
        }
        self.freeze();
        let members = self.members();
        await_still(&members, deadline.saturating_duration_since(Instant::now()));
        members.into_iter().filter(|pid| !before.contains(pid)).collect()
    }

    pub fn signal(&self, signal: Signal) {
        let all = self.members();
        signal_each(&all, signal);
        // A kernel may be built without lists of children.
        if let Some(leader) = self.leader.filter(|leader| !all.contains(leader)) {
            let _ = kill_process_group(leader, signal);
        }
    }

    pub fn kill(&self) {
        self.freeze();
        self.signal(Signal::KILL);
    }

    /// In hundredths of a second, with that of the processes that have ended.
    pub fn processor_time(&self) -> u64 {
        // utime, stime, cutime and cstime of proc_pid_stat(5).
        let ticks = |pid| stat(format!("/proc/{pid}/stat")).into_iter().skip(11).take(4);
        let all = self.members().into_iter().chain(self.spared.iter().copied());
        all.flat_map(ticks).filter_map(|field| field.parse::<u64>().ok()).sum()
    }
}

pub(crate) fn resume(stopped: &[Pid]) {
    signal_each(stopped, Signal::CONT);
}

/// Children come first, so that no parent wakes to find its child stopped.
fn signal_each(parents_first: &[Pid], signal: Signal) {
    parents_first.iter().rev().for_each(|pid| _ = kill_process(*pid, signal));
}

/// The fields that follow the name.
fn stat(path: impl AsRef<Path>) -> Vec<String> {
    let text = String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
    text.rsplit_once(") ").map_or("", |(_, rest)| rest).split_whitespace().map(Into::into).collect()
}

/// As the child of a vfork(2) does until it calls exec.
fn holds_up_its_parent(pid: &Pid) -> bool {
    const PF_FORKNOEXEC: u32 = 0x40;
    let flags = stat(format!("/proc/{pid}/stat")).get(6).and_then(|it| it.parse::<u32>().ok());
    let is_waiting =
        |thread: PathBuf| stat(thread.join("stat")).first().is_some_and(|it| it == "D");
    flags.is_some_and(|flags| flags & PF_FORKNOEXEC != 0)
        && parent(pid).is_some_and(|parent| threads(parent).any(is_waiting))
}

fn is_still(pid: Pid) -> bool {
    let is_active = |state: &String| matches!(state.as_str(), "R" | "S" | "D");
    !threads(pid).any(|thread| stat(thread.join("stat")).first().is_some_and(is_active))
}

pub(crate) fn threads(pid: Pid) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten().map(|it| it.path())
}

/// The id that the process or thread at this path has in its own namespace.
pub(crate) fn inner_id(directory: &Path) -> Option<u32> {
    let status = String::from_utf8_lossy(&fs::read(directory.join("status")).ok()?).into_owned();
    let ids = status.lines().find_map(|line| line.strip_prefix("NSpid:"))?;
    ids.split_whitespace().last()?.parse().ok()
}

/// Kills what a dead keeper left behind: processes whose environment holds the session's id, those
/// in the Unix session of `leader`, and all their descendants. `leader` must be known to have
/// lived until now, since process ids are used again.
pub fn sweep(session: tendle_core::Id, leader: Option<u32>) {
    let marker = format!("{MARKER_VARIABLE}={session}");
    let leader = leader.and_then(|pid| Pid::from_raw(pid.try_into().ok()?));
    let belongs = |pid: &Pid| {
        (leader.is_some() && session_of(*pid) == leader) || has_variable(*pid, marker.as_bytes())
    };
    let find = || {
        let all = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = all.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
        family(pids.filter(belongs)).into_iter().filter(|pid| *pid != getpid()).collect()
    };
    for pid in halt(find) {
        let _ = kill_process(pid, Signal::KILL);
    }
}

fn session_of(pid: Pid) -> Option<Pid> {
    // SAFETY: `getsid` only reads. It gives 0 for kernel threads, which is no `Pid`.
    Pid::from_raw(unsafe { libc::getsid(pid.as_raw_pid()) }.max(0))
}

/// Whether this process runs under a keeper whose own environment has `entry`, such as `A=b`.
pub fn is_under_keeper_with(entry: &[u8]) -> bool {
    let is_keeper = |pid| {
        fs::read(format!("/proc/{pid}/comm"))
            .is_ok_and(|name| name.trim_ascii() == KEEPER_NAME.to_bytes())
    };
    std::iter::successors(rustix::process::getppid(), parent)
        .any(|pid| is_keeper(pid) && has_variable(pid, entry))
}

fn parent(pid: &Pid) -> Option<Pid> {
    Pid::from_raw(stat(format!("/proc/{pid}/stat")).get(1)?.parse().ok()?)
}

/// Whether `process` is part of the session whose program is `leader`.
pub fn is_beside(process: u32, leader: u32) -> bool {
    let [process, leader] = [process, leader].map(|pid| Pid::from_raw(pid.try_into().ok()?));
    let holder = leader.as_ref().and_then(parent);
    std::iter::successors(process, parent).any(|ancestor| Some(ancestor) == holder)
}

fn has_variable(pid: Pid, entry: &[u8]) -> bool {
    let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    environment.split(|byte| *byte == 0).any(|each| each == entry)
}
