//! The daemon's spawner. It forks keepers, and so is the first to know when the daemon dies.

use std::{
    io::{Read, Write},
    os::unix::net::UnixStream,
    thread,
    time::{Duration, Instant},
};

use tendle_core::{Context, Result};
use tendle_engine::has_keepers;
use tendle_server::{has_console, is_serving};

use crate::{home::Home, launcher, output::notice};

/// A daemon that dies as soon as it starts must not take all of a processor.
const SHORTEST_LIFE: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_secs(2);

pub fn execute(revive: bool) -> Result<()> {
    let (program, began) = (launcher::program()?, Instant::now());
    tendle_keeper::spawner::serve().doing("serve the daemon")?;

    if !revive {
        return Ok(());
    }
    let home = Home::find()?;
    thread::sleep(SHORTEST_LIFE.saturating_sub(began.elapsed()));
    let mut last_error = None;
    let is_needed = || [has_keepers, is_serving, has_console].iter().any(|test| test(&home.0));
    while home.socket().exists() && is_needed() {
        match launcher::connect_or_start(&home, program) {
            Ok(stream) if answers(&stream) => break,
            Ok(_) => thread::sleep(Duration::from_millis(1)),
            Err(error) => {
                if last_error.as_ref() != Some(&error) {
                    notice(&format!("cannot replace the daemon: {error}"));
                }
                last_error = Some(error);
                thread::sleep(RETRY);
            }
        }
    }
    Ok(())
}

/// The socket of the dying daemon may still have taken the connection.
fn answers(mut stream: &UnixStream) -> bool {
    stream
        .write_all(b"GET /v1/daemon HTTP/1.0\r\n\r\n")
        .and_then(|()| stream.read_exact(&mut [0]))
        .is_ok()
}
