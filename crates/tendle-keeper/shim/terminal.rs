//! Gives the program's descendants their controlling terminal back.
//!
//! It can only be inherited, and CRIU gives it to the session's leader after forking the others. So
//! the terminal is made before anything is restored, the leader takes it at once, and the init is
//! handed it when it asks for a new one.

use core::{
    ffi::{CStr, c_char, c_int, c_long, c_uint, c_ulong, c_void},
    mem::transmute,
    sync::atomic::{AtomicI32, Ordering::Relaxed},
};

use super::{INIT_PID, RTLD_NEXT, dlsym, getenv, getpid};

// The same on x86-64, Arm and RISC-V.
const READ_WRITE: c_int = 0o2 | 0o400 /* O_NOCTTY */ | 0o2000000 /* O_CLOEXEC */;
const F_SETFL: c_int = 4;
const TIOCSCTTY: c_ulong = 0x540e;
const TIOCGPTPEER: c_ulong = 0x5441;
const TIOCGPTN: c_ulong = 0x8004_5430;
const SYS_PIDFD_OPEN: c_long = 434;
const SYS_PIDFD_GETFD: c_long = 438;

unsafe extern "C" {
    safe fn close(descriptor: c_int) -> c_int;
    safe fn posix_openpt(flags: c_int) -> c_int;
    safe fn unlockpt(descriptor: c_int) -> c_int;
    fn atoi(text: *const c_char) -> c_int;
    fn fcntl(descriptor: c_int, request: c_int, ...) -> c_int;
    fn ioctl(descriptor: c_int, request: c_ulong, ...) -> c_int;
    fn syscall(number: c_long, ...) -> c_long;
}

/// CRIU's first process, and its descriptor of the terminal. What it forks closes all descriptors.
static HOLDER: AtomicI32 = AtomicI32::new(0);
static MASTER: AtomicI32 = AtomicI32::new(-1);
/// The descriptor that this process was last handed.
static HANDED: AtomicI32 = AtomicI32::new(-1);

#[used]
#[unsafe(link_section = ".init_array")]
static AT_START: extern "C" fn() = make;

fn setting(name: &CStr) -> Option<c_int> {
    // SAFETY: both take C strings.
    unsafe { getenv(name.as_ptr()).as_ref().map(|text| atoi(text)) }
}

fn number_of(master: c_int) -> Option<c_int> {
    let mut number: c_int = 0;
    // SAFETY: the request fills one number.
    (unsafe { ioctl(master, TIOCGPTN, &raw mut number) } == 0).then_some(number)
}

extern "C" fn make() {
    /// The kernel gives out the lowest free number.
    fn open_until(wanted: c_int) -> c_int {
        let master = posix_openpt(READ_WRITE);
        if number_of(master).is_none_or(|number| number >= wanted) {
            return master;
        }
        (open_until(wanted), close(master)).0
    }
    if let Some(master) = setting(c"TENDLE_TERMINAL").map(open_until) {
        unlockpt(master);
        MASTER.store(master, Relaxed);
        HOLDER.store(getpid(), Relaxed);
    }
}

fn fetch() -> c_int {
    // SAFETY: both take only numbers.
    unsafe {
        let holder = syscall(SYS_PIDFD_OPEN, HOLDER.load(Relaxed), 0) as c_int;
        (syscall(SYS_PIDFD_GETFD, holder, MASTER.load(Relaxed), 0) as c_int, close(holder)).0
    }
}

pub fn take_if_leader() {
    if setting(c"TENDLE_LEADER") == Some(getpid()) {
        let master = fetch();
        // SAFETY: both requests take only a number.
        unsafe {
            let slave = ioctl(master, TIOCGPTPEER, READ_WRITE);
            ioctl(slave, TIOCSCTTY, 0);
            close(slave);
        }
        close(master);
    }
}

/// CRIU opens terminals until it gets the number that it wants, so ours has to come in its turn.
///
/// # Safety
/// As for openat(2).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn openat64(
    at: c_int,
    path: *const c_char,
    flags: c_int,
    mode: c_uint,
) -> c_int {
    type Open = unsafe extern "C" fn(c_int, *const c_char, c_int, ...) -> c_int;
    // SAFETY: the next `openat64` has this signature, and has read `path` if it succeeded.
    unsafe {
        let opened = transmute::<*mut c_void, Open>(dlsym(RTLD_NEXT, c"openat64".as_ptr()))(
            at, path, flags, mode,
        );
        let is_due = opened >= 0
            && MASTER.load(Relaxed) >= 0
            && getpid() == INIT_PID
            && CStr::from_ptr(path).to_bytes().ends_with(b"ptmx");
        let ours = setting(c"TENDLE_TERMINAL").filter(|_| is_due);
        if ours.is_none() || number_of(opened) < ours || number_of(HANDED.load(Relaxed)) == ours {
            return opened;
        }
        close(opened);
        HANDED.store(fetch(), Relaxed);
        fcntl(HANDED.load(Relaxed), F_SETFL, flags);
        HANDED.load(Relaxed)
    }
}
