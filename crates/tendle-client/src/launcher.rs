//! Reaches the daemon, and starts it if there is none.
//!
//! Whoever wins the lock starts the daemon and hands the lock over as its stdin, so of any number
//! of racing commands only one ever starts a process.

use std::{
    env,
    ffi::OsString,
    fs::File,
    io,
    os::unix::net::UnixStream,
    path::Path,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use tendle_core::{Code, Context, Error, Result};
pub use tendle_keeper::process::detach;
use tendle_keeper::{socket, tree};

use crate::home::{self, Home};

/// Longer than a stopping daemon waits for its open calls.
const PATIENCE: Duration = Duration::from_secs(40);
const MAX_STARTS: u32 = 5;

/// All of our environment that the daemon gets: where its state and the system's certificates are.
pub fn environment(home: &Home) -> Vec<(OsString, OsString)> {
    let passed = ["SSL_CERT_FILE", "SSL_CERT_DIR"]
        .into_iter()
        .filter_map(|name| Some((name.into(), env::var_os(name)?)));
    passed.chain([(home::VARIABLE.into(), home.0.clone().into())]).collect()
}

pub fn connect(home: &Home) -> Option<UnixStream> {
    socket::connect(&home.socket()).ok()
}

/// Where this binary is installed. Never ask `current_exe`, whose answer an upgrade spoils.
pub fn program() -> Result<&'static Path> {
    tendle_keeper::program::path().doing("find the tendle binary")
}

/// `program` is this binary.
pub fn connect_or_start(home: &Home, program: &Path) -> Result<UnixStream> {
    let (began, mut pause, mut starts) = (Instant::now(), Duration::from_millis(1), 0);
    let entry = [home::VARIABLE.as_bytes(), b"=", home.0.as_os_str().as_encoded_bytes()].concat();
    let is_inside = tree::is_under_keeper_with(&entry);
    while began.elapsed() < PATIENCE && starts < MAX_STARTS {
        if let Some(stream) = connect(home) {
            return Ok(stream);
        }
        if is_inside && !home.socket().exists() {
            let message = "the daemon is stopped, and one started inside a session would be paused and ended with it";
            return Err(Error::new(
                Code::Unreachable,
                message,
                "run `tendle daemon start` outside the session",
            ));
        }
        if !is_inside && let Some(lock) = home.lock()? {
            starts += 1;
            start(home, program, lock)?;
        } else {
            thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(20));
        }
    }
    let hint = format!("look for the cause in {}", home.0.join("daemon.log").display());
    Err(Error::new(Code::Unreachable, "the daemon does not start", hint))
}

/// Returns when the daemon is ready or dead. It closes its stdout then, or writes its error there.
fn start(home: &Home, program: &Path, lock: File) -> Result<()> {
    let mut command = Command::new(program);
    command
        .args(["daemon", "run", "--launched"])
        .env_clear()
        .envs(environment(home))
        .current_dir("/");
    command.stdin(lock).stdout(Stdio::piped()).stderr(home.log()?);
    let mut child = detach(&mut command).spawn().doing("start the daemon")?;
    drop(command);
    let said = child.stdout.take().map(io::read_to_string);
    // A command that runs for long must not keep a dead daemon as a zombie.
    thread::spawn(move || child.wait());
    said.and_then(|said| serde_json::from_str(&said.ok()?).ok()).map_or(Ok(()), Err)
}
