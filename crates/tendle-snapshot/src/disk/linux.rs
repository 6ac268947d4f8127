//! The calls that rustix lacks.

use std::{
    fs::{self, File},
    io,
    ops::Range,
    os::fd::AsRawFd,
    sync::LazyLock,
    time::SystemTime,
};

/// Differs after every power cut. Where the kernel does not say, it differs in every process.
pub static BOOT: LazyLock<String> = LazyLock::new(|| {
    let id = fs::read_to_string("/proc/sys/kernel/random/boot_id");
    id.unwrap_or_else(|_| format!("{:?}", SystemTime::now()))
});

/// Asks for a part of a file to be written out, without waiting.
pub fn start_writing(file: &File, range: Range<u64>) {
    let (start, length) = (range.start as _, (range.end - range.start) as _);
    // SAFETY: the call takes only numbers, and the descriptor is open.
    unsafe { libc::sync_file_range(file.as_raw_fd(), start, length, libc::SYNC_FILE_RANGE_WRITE) };
}

/// Whether anyone has the file open or mapped for writing, if that can be told.
///
/// Stores into a mapped page that is already dirty move none of the file's times. The kernel
/// refuses a read lease on exactly the files that have a writer.
pub fn has_writer(file: &File) -> Option<bool> {
    const F_SETSIG: i32 = 10;
    let control = |command, argument: i32| {
        // SAFETY: these commands take only a number, and the descriptor is open.
        let failed = unsafe { libc::fcntl(file.as_raw_fd(), command, argument) } == -1;
        if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
    };
    // A writer that arrives during the lease signals us. SIGIO would kill; SIGURG is ignored.
    control(F_SETSIG, libc::SIGURG).ok()?;
    match control(libc::F_SETLEASE, libc::F_RDLCK) {
        Ok(()) => control(libc::F_SETLEASE, libc::F_UNLCK).ok().map(|()| false),
        Err(error) => (error.kind() == io::ErrorKind::WouldBlock).then_some(true),
    }
}
