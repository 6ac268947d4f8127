//! The first process of a sandbox's pid namespace. It keeps its capabilities, which is what stops
//! the others from tracing it.

use std::{
    fs::File,
    io::{self, PipeWriter},
    mem::ManuallyDrop,
    path::PathBuf,
};

use rustix::process::Pid;
use tendle_core::{Context, Result};

use crate::process::{self, checked};

pub struct Warden {
    pub pid: Pid,
    /// Its mount namespace. Unmounting an overlay syncs the whole disk, so that is left to the
    /// keeper's exit, for which nobody waits.
    pub mounts: ManuallyDrop<File>,
}

impl Warden {
    /// Returns once `build` has run in it.
    pub fn start(build: impl FnOnce() -> Result<()>) -> Result<Self> {
        let (outcome, writer) = io::pipe().doing("make a pipe")?;
        // SAFETY: there is no other thread, so the child may go on running any code.
        let forked = checked(unsafe { libc::fork() }).doing("start the sandbox")?;
        let Some(pid) = Pid::from_raw(forked) else { serve(build, writer) };
        drop(writer);
        serde_json::from_reader::<_, Result<()>>(io::BufReader::new(outcome))
            .doing("hear from the sandbox")??;
        let mounts = File::open(format!("/proc/{pid}/ns/mnt")).doing("reach the sandbox")?;
        Ok(Self { pid, mounts: ManuallyDrop::new(mounts) })
    }

    /// For our own files only, since a link that the session made would lead out from here.
    pub fn inside(&self, path: &str) -> PathBuf {
        format!("/proc/{}/root{path}", self.pid).into()
    }
}

fn serve(build: impl FnOnce() -> Result<()>, outcome: PipeWriter) -> ! {
    let built = process::die_with_parent().doing("watch the keeper").and_then(|()| build());
    let report = serde_json::to_vec(&built).unwrap_or_default();
    process::ignore_signal(libc::SIGCHLD);
    let _ = rustix::thread::set_name(c"tendle-warden");
    // Writing fails if the keeper died before it was watched.
    let is_heard = rustix::io::write(&outcome, &report).is_ok();
    // SAFETY: no code that owns a descriptor runs after this.
    unsafe {
        libc::syscall(libc::SYS_close_range, 0, u32::MAX, 0);
        if !is_heard || built.is_err() {
            libc::_exit(1);
        }
        loop {
            libc::pause();
        }
    }
}
