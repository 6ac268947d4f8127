//! Passes stdin on to a session. It is a process of its own, so that a program that a budget has
//! paused still gets the rest of its input after `run` has gone.

use std::io::{self, Read};

use tendle_api::{
    run::Position,
    session::{Target, Wait},
};
use tendle_core::{Context, Id, Result};
use tendle_keeper::process::{SIGINT, SIGTTIN, ignore_signal};

use crate::remote::Remote;

const CHUNK_BYTES: usize = 64 << 10;

pub async fn execute(session: Id, remote: &Remote) -> Result<()> {
    // Ctrl-C is for the program. And in the background, reading the terminal must fail, not stop the job.
    [SIGINT, SIGTTIN].into_iter().for_each(ignore_signal);
    let target = Target::Id(session);
    tokio::select! {
        outcome = pass_on(&target, remote) => outcome,
        ended = remote.carry_on(async |client| client.wait(&target, Wait::default()).await) => ended.map(drop),
    }
}

async fn pass_on(target: &Target, remote: &Remote) -> Result<()> {
    let mut offset = 0;
    loop {
        let read = tokio::task::spawn_blocking(|| {
            let mut bytes = vec![0; CHUNK_BYTES];
            let length = loop {
                match io::stdin().read(&mut bytes) {
                    // Another program has left a shared stdin non-blocking.
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => wait_for_stdin(),
                    outcome => break outcome.unwrap_or(0),
                }
            };
            bytes.truncate(length);
            bytes
        });
        let bytes = read.await.doing("read stdin")?;
        let position = Position { offset, last: bytes.is_empty() };
        let taken = remote
            .carry_on(async |client| client.input(target, position, bytes.clone()).await)
            .await?;
        if position.last || taken.closed {
            return Ok(());
        }
        offset += bytes.len() as u64;
    }
}

fn wait_for_stdin() {
    use rustix::event::{PollFd, PollFlags, poll};
    let _ = poll(&mut [PollFd::new(&io::stdin(), PollFlags::IN)], None);
}
