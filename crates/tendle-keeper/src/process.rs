//! What a process inherits, and how to shed it.

use std::{
    fs::File,
    io,
    mem::MaybeUninit,
    os::{
        fd::{AsRawFd, FromRawFd},
        unix::process::CommandExt,
    },
    process::Command,
    ptr,
};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

pub use libc::{SIGINT, SIGTTIN};

pub fn ignore_signal(signal: i32) {
    // SAFETY: no handler is installed.
    unsafe { libc::signal(signal, libc::SIG_IGN) };
}

/// Gives every signal its default action and unblocks it. Safe between fork and exec.
pub fn reset_signals() {
    let mut none = MaybeUninit::uninit();
    // SAFETY: no handler is installed, and `sigemptyset` fills the set before it is read.
    unsafe {
        for signal in 1..32 {
            libc::signal(signal, libc::SIG_DFL);
        }
        libc::sigemptyset(none.as_mut_ptr());
        libc::sigprocmask(libc::SIG_SETMASK, none.as_ptr(), ptr::null_mut());
    }
}

pub(crate) fn block_signals() {
    let mut all = MaybeUninit::uninit();
    // SAFETY: `sigfillset` fills the set before it is read.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::sigprocmask(libc::SIG_BLOCK, all.as_ptr(), ptr::null_mut());
    }
}

/// A descriptor that is readable when a child has ended or stopped.
pub(crate) fn child_signals() -> io::Result<File> {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` fills the set before it is read, and the new descriptor has no other owner.
    unsafe {
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::sigemptyset(set.as_mut_ptr());
        libc::sigaddset(set.as_mut_ptr(), libc::SIGCHLD);
        libc::sigprocmask(libc::SIG_BLOCK, set.as_ptr(), ptr::null_mut());
        let flags = libc::SFD_CLOEXEC | libc::SFD_NONBLOCK;
        Ok(File::from_raw_fd(checked(libc::signalfd(-1, set.as_ptr(), flags))?))
    }
}

/// The result of a C function that fails with -1.
pub(crate) fn checked<T: PartialEq + From<i8>>(result: T) -> io::Result<T> {
    if result == T::from(-1) { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Cuts `command` off from our terminal, our ignored signals and any descriptor leaked to us.
/// A daemon that kept a script's pipe open would hang that script.
pub fn detach(command: &mut Command) -> &mut Command {
    let prepare = || {
        rustix::process::setsid()?;
        reset_signals();
        // SAFETY: this only marks descriptors, to be closed by the exec that follows.
        unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) };
        Ok(())
    };
    // SAFETY: `prepare` makes only system calls.
    unsafe { command.pre_exec(prepare) }
}

pub fn open_files_limit() -> Option<u64> {
    getrlimit(Resource::Nofile).current
}

/// Sets the soft limit, as far as the hard one allows. `None` is as many as possible.
pub fn set_open_files_limit(wanted: Option<u64>) -> io::Result<()> {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let current = wanted.into_iter().chain(maximum).min();
    Ok(setrlimit(Resource::Nofile, Rlimit { current, maximum })?)
}

pub fn die_with_parent() -> io::Result<()> {
    Ok(rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?)
}

/// A path to what is open already, however long its own is and wherever it is mounted.
pub(crate) fn own_path(file: &impl AsRawFd) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

pub fn program_of(pid: u32) -> std::path::PathBuf {
    format!("/proc/{pid}/exe").into()
}
