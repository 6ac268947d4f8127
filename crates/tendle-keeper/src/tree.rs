//! Signals to all the processes of a session.

use std::{collections::HashSet, fs};

use rustix::process::{Pid, Signal, getpid, kill_process, kill_process_group};

/// Holds the session's id in its program's environment, and so in its descendants'.
pub const MARKER_VARIABLE: &str = "TENDLE_SESSION_ID";

pub(crate) const KEEPER_NAME: &std::ffi::CStr = c"tendle-keeper";

fn children(parent: Pid) -> impl Iterator<Item = Pid> {
    let threads = fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten();
    threads.flat_map(|thread| {
        let list = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        list.split_whitespace()
            .filter_map(|pid| Pid::from_raw(pid.parse().ok()?))
            .collect::<Vec<_>>()
    })
}

/// `roots` and their descendants, parents first.
fn family(roots: impl IntoIterator<Item = Pid>) -> Vec<Pid> {
    let mut found: Vec<_> = roots.into_iter().collect();
    let mut next = 0;
    while let Some(parent) = found.get(next).copied() {
        found.extend(children(parent));
        next += 1;
    }
    found
}

/// Everything below this process. A keeper adopts orphans, so no double fork escapes it.
fn descendants() -> Vec<Pid> {
    family(children(getpid()))
}

/// Stops what `find` returns, again and again until none of them has forked meanwhile.
fn halt(find: impl Fn() -> Vec<Pid>) -> HashSet<Pid> {
    let mut stopped = HashSet::new();
    loop {
        let mut any_new = false;
        for pid in find() {
            any_new |= stopped.insert(pid) && kill_process(pid, Signal::STOP).is_ok();
        }
        if !any_new {
            return stopped;
        }
    }
}

pub(crate) fn freeze(leader: Option<Pid>) {
    // The group takes one call, and usually is everything.
    if let Some(leader) = leader {
        let _ = kill_process_group(leader, Signal::STOP);
    }
    halt(descendants);
}

/// Children come first, so that no parent wakes to find its child stopped.
pub(crate) fn signal(leader: Option<Pid>, signal: Signal) {
    let all = descendants();
    for pid in all.iter().rev() {
        let _ = kill_process(*pid, signal);
    }
    // A kernel may be built without lists of children.
    if let Some(leader) = leader.filter(|leader| !all.contains(leader)) {
        let _ = kill_process_group(leader, signal);
    }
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
    let parent = |pid: &Pid| {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        Pid::from_raw(stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()?)
    };
    let is_keeper = |pid| {
        fs::read(format!("/proc/{pid}/comm"))
            .is_ok_and(|name| name.trim_ascii() == KEEPER_NAME.to_bytes())
    };
    std::iter::successors(rustix::process::getppid(), parent)
        .any(|pid| is_keeper(pid) && has_variable(pid, entry))
}

fn has_variable(pid: Pid, entry: &[u8]) -> bool {
    let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    environment.split(|byte| *byte == 0).any(|each| each == entry)
}
