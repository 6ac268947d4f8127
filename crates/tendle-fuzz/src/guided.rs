//! Hands a target over to libFuzzer.

use std::{
    cell::Cell,
    env,
    ffi::{CString, c_char, c_int},
    fs, slice,
};

type Target<'a> = &'a dyn Fn(&[u8]);

unsafe extern "C" {
    fn LLVMFuzzerRunDriver(
        count: *mut c_int,
        arguments: *mut *const *const c_char,
        test: extern "C" fn(*const u8, usize) -> c_int,
    ) -> c_int;
}

thread_local! {
    /// Points to a `Target`, since libFuzzer's callback has no argument for one.
    static TARGET: Cell<*const ()> = const { Cell::new(std::ptr::null()) };
}

extern "C" fn test(bytes: *const u8, length: usize) -> c_int {
    // SAFETY: libFuzzer calls this within `run_if_asked`, on its thread, with that many bytes.
    unsafe { (*TARGET.get().cast::<Target>())(slice::from_raw_parts(bytes, length)) };
    0
}

/// The variable holds libFuzzer's arguments, of which the last is the corpus.
pub fn run_if_asked(seeds: &[&[u8]], target: Target) {
    let Ok(line) = env::var("TENDLE_FUZZ") else { return };
    let corpus = line.rsplit(' ').next().unwrap_or_default();
    for (number, seed) in seeds.iter().enumerate() {
        fs::write(format!("{corpus}/seed-{number}"), seed).expect("the corpus is a folder");
    }
    let words: Vec<_> =
        ["fuzz"].into_iter().chain(line.split(' ')).flat_map(CString::new).collect();
    let pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
    TARGET.set((&raw const target).cast());
    // SAFETY: the count is that of the strings, which outlive the call.
    let status =
        unsafe { LLVMFuzzerRunDriver(&mut (words.len() as c_int), &mut pointers.as_ptr(), test) };
    std::process::exit(status);
}
