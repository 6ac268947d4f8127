mod adapter;
mod agent;
mod disk;
mod http;
mod provider;
mod puppet;
mod tendle;

use std::{
    fs,
    thread::sleep,
    time::{Duration, Instant},
};

pub use adapter::manifest;
pub use agent::Agent;
pub use disk::SmallDisk;
pub use http::{Gateway, Message, chat};
pub use provider::{Latch, Provider, Wire, usage};
pub use puppet::{Puppet, each_user, install};
use rustix::process::{Pid, Signal, kill_process};
pub use tendle::{SECRET, Tendle, text};

/// Waits for a condition, and fails the test if it does not come.
#[track_caller]
pub fn until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !condition() {
        assert!(Instant::now() < deadline, "the condition never held");
        sleep(Duration::from_millis(5));
    }
}

pub fn signal(pid: u64, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

/// A field of /proc/PID/stat, counted from the one after the name.
fn stat(pid: u64, field: usize) -> Option<String> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    stat.rsplit_once(") ")?.1.split(' ').nth(field).map(Into::into)
}

pub fn is_alive(pid: u64) -> bool {
    stat(pid, 0).is_some_and(|state| state != "Z")
}

/// Without the pages of its binary, of which the kernel maps as many as suits its cache.
pub fn peak_own_kib(pid: u64) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let kib = |field| -> u64 {
        status.split(field).nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
    };
    kib("VmHWM:") - kib("RssFile:")
}

pub fn is_frozen(pid: u64) -> bool {
    stat(pid, 0).is_some_and(|state| state == "T")
}

/// Those of the host with this in their command line.
pub fn processes_with(word: &str) -> Vec<u64> {
    let pids = fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    pids.filter(|pid| {
        fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| text(&line).contains(word))
    })
    .collect()
}

/// The topmost of that name, since a sandbox's warden has it too.
pub fn keeper_of(pid: u64) -> u64 {
    let ancestors = std::iter::successors(Some(pid), |pid| Some(parent(*pid)).filter(|it| *it > 1));
    let is_keeper =
        |pid: &u64| fs::read_to_string(format!("/proc/{pid}/comm")).unwrap() == "tendle-keeper\n";
    ancestors.skip_while(|pid| !is_keeper(pid)).take_while(is_keeper).last().unwrap()
}

pub fn parent(pid: u64) -> u64 {
    stat(pid, 1).unwrap().parse().unwrap()
}

/// A shell command that prints a usage line. `sequence` may be a shell expression.
pub fn usage_line(sequence: &str, input: u64, output: u64) -> String {
    format!(
        r#"echo "KTESIO_USAGE {{\"sequence\":{sequence},\"input_tokens\":{input},\"output_tokens\":{output}}}""#
    )
}
