//! Makes glibc's allocator give back what a burst of work has used. Others do so by themselves.

/// Otherwise each thread gets a heap of its own, and each heap keeps up to 64 MiB free at its top,
/// where [`give_back_free_pages`] does not reach. See mallopt(3).
pub fn keep_small() {
    #[cfg(target_env = "gnu")]
    {
        // One for each worker of a save, and one for the main thread.
        let heaps = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(8)) + 1;
        let settings = [
            (libc::M_ARENA_MAX, heaps as i32),
            (libc::M_TRIM_THRESHOLD, 2 << 20),
            (libc::M_MMAP_THRESHOLD, 4 << 20),
        ];
        for (setting, value) in settings {
            // SAFETY: this only sets a number that the allocator reads.
            unsafe { libc::mallopt(setting, value) };
        }
    }
}

pub fn give_back_free_pages() {
    // SAFETY: it takes the allocator's locks, and touches nothing that is in use.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0)
    };
}
