//! The first process of a sandbox's work. It is saved and restored with everything else, and only
//! its stdin and stdout, two pipes, lead outside.

use std::io;

use rustix::stdio;

use crate::{
    jobs::{Job, Jobs, Order},
    process,
    wire::{Wire, sleep},
};

/// In its environment, this makes the spawner's program an init.
pub const VARIABLE: &str = "TENDLE_INIT";

/// Commands wait while the keeper has this much left to read.
const MAX_UNSENT_BYTES: usize = 128 << 10;

/// Returns when the keeper has gone.
pub fn serve() -> io::Result<()> {
    let mut jobs = Jobs::new()?;
    // A broad `pkill` in the sandbox is not meant for us.
    process::block_signals();
    // SAFETY: nothing else in this process uses its stdin or stdout.
    let mut wire = unsafe { Wire::new(stdio::take_stdin(), Some(stdio::take_stdout()))? };
    loop {
        while let Some(((job, order), raw)) = wire.next::<(Job, Order)>()? {
            jobs.obey(job, order, &raw);
        }
        wire.flush();
        if wire.unsent.len() < MAX_UNSENT_BYTES {
            jobs.work().into_iter().for_each(|(job, report, raw)| wire.send(&(job, report), &raw));
        }
        let has_room = wire.unsent.len() < MAX_UNSENT_BYTES;
        sleep(wire.interests().chain(jobs.interests().filter(|_| has_room)), None)?;
    }
}
