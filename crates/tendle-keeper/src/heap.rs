//! Makes glibc's allocator give back what a burst of work has used. Others do so by themselves.

/// Each thread would get a heap of its own, which stays as large as it has ever been.
pub fn share_among_threads() {
    #[cfg(target_env = "gnu")]
    {
        // One for each worker of a save, and one for the main thread.
        let heaps = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(8)) + 1;
        // SAFETY: this only sets a number that the allocator reads.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, heaps as i32) };
    }
}

pub fn give_back_free_pages() {
    // SAFETY: it takes the allocator's locks, and touches nothing that is in use.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0)
    };
}
