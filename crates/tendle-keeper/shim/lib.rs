//! Preloaded into CRIU, and into nothing else, to close some gaps without a patched CRIU.

#![no_std]

mod terminal;

use core::{
    ffi::{CStr, c_char, c_int, c_ulong, c_void},
    mem::transmute,
    slice,
};

const RTLD_NEXT: *mut c_void = -1_isize as _;
const PR_SET_CHILD_SUBREAPER: c_int = 36;
const INIT_PID: c_int = 100;

unsafe extern "C" {
    safe fn abort() -> !;
    safe fn getpid() -> c_int;
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
    fn getenv(name: *const c_char) -> *const c_char;
    fn prctl(option: c_int, ...) -> c_int;
}

/// CRIU restores an orphan through a helper that exits at once, and makes the init a subreaper only
/// afterwards. The orphan would leave the tree, and be missing from the next image. This is the
/// first call that the restored init makes.
#[unsafe(no_mangle)]
pub extern "C" fn setsid() -> c_int {
    // SAFETY: the option takes a number, and the next `setsid` has this signature.
    unsafe {
        if getpid() == INIT_PID {
            prctl(PR_SET_CHILD_SUBREAPER, 1 as c_ulong);
        }
        let next = transmute::<*mut c_void, extern "C" fn() -> c_int>(dlsym(
            RTLD_NEXT,
            c"setsid".as_ptr(),
        ));
        let session = next();
        terminal::take_if_leader();
        session
    }
}

/// Only real root can dump a process that has a seccomp filter. For anyone else, CRIU is put under
/// the sandbox's filter itself, so that what it restores inherits it, and is kept from seeing it in
/// /proc/PID/status. A process that has added a filter of its own does not match, and is refused.
///
/// # Safety
/// As for read(2).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn read(descriptor: c_int, buffer: *mut u8, size: usize) -> isize {
    type Read = unsafe extern "C" fn(c_int, *mut u8, usize) -> isize;
    // SAFETY: the next `read` has this signature, and has filled `length` bytes.
    unsafe {
        let next = transmute::<*mut c_void, Read>(dlsym(RTLD_NEXT, c"read".as_ptr()));
        let length = next(descriptor, buffer, size);
        let inherited = getenv(c"TENDLE_INHERITED_SECCOMP".as_ptr());
        if length > 0 && !inherited.is_null() {
            hide(slice::from_raw_parts_mut(buffer, length as usize), CStr::from_ptr(inherited));
        }
        length
    }
}

/// `lines` begin with the mode, which is their first 2.
fn hide(status: &mut [u8], lines: &CStr) {
    let lines = lines.to_bytes();
    if status.starts_with(b"Name:\t")
        && !lines.is_empty()
        && let Some(at) = status.windows(lines.len()).position(|each| each == lines)
        && let Some(mode) = status.iter_mut().skip(at).find(|byte| **byte == b'2')
    {
        *mode = b'0';
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    abort()
}
