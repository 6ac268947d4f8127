//! Passes stdin on to a session. It is a process of its own, so that a program that a budget has
//! paused still gets the rest of its input after `run` has gone.

use std::{
    io::{self, IsTerminal, Read},
    thread,
    time::Duration,
};

use rustix::event::{PollFd, PollFlags, poll};

use tendle_api::{
    run::Position,
    session::{Target, Wait},
};
use tendle_core::{Context, Id, Result};
use tendle_keeper::process::{SIGINT, SIGTTIN, die_with_parent, ignore_signal};

use crate::remote::Remote;

const CTRL_D: u8 = 4;
const BACKGROUND_POLL: Duration = Duration::from_millis(200);
const CHUNK_BYTES: usize = 64 << 10;

pub async fn execute(session: Id, remote: &Remote) -> Result<()> {
    // Ctrl-C is for the program. And in the background, reading the terminal must fail, not stop the job.
    [SIGINT, SIGTTIN].into_iter().for_each(ignore_signal);
    if io::stdin().is_terminal() {
        // What is typed after `run` has gone is meant for the shell.
        die_with_parent().doing("watch the command")?;
    }
    let target = Target::Id(session);
    tokio::select! {
        outcome = pass_on(&target, remote) => outcome,
        ended = remote.carry_on(async |client| client.wait(&target, Wait::default()).await) => ended.map(drop),
    }
}

async fn pass_on(target: &Target, remote: &Remote) -> Result<()> {
    let mut offset = 0;
    loop {
        let bytes = tokio::task::spawn_blocking(read).await.doing("read stdin")?;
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

/// The next bytes, or none at the end.
fn read() -> Vec<u8> {
    let (mut stdin, mut bytes) = (io::stdin(), vec![0; CHUNK_BYTES]);
    let length = loop {
        match stdin.read(&mut bytes) {
            // Another program has left a shared stdin non-blocking.
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                _ = poll(&mut [PollFd::new(&stdin, PollFlags::IN)], None)
            }
            // The job is in the background, and may come back.
            Err(_) if stdin.is_terminal() => thread::sleep(BACKGROUND_POLL),
            outcome => break outcome.unwrap_or(0),
        }
    };
    bytes.truncate(length);
    // At a terminal, Ctrl-D ends one read and not the input. The program's terminal does the same.
    if !bytes.ends_with(b"\n") && stdin.is_terminal() {
        bytes.push(CTRL_D);
    }
    bytes
}
