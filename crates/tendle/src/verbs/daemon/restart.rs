//! The daemon becomes the binary that is now at its path, by `exec`.
//!
//! It keeps its process id, its arguments and its lock. So a service manager sees nothing, a server
//! listens where it did, and no command can start a daemon of its own in between.

use std::{
    env, fs::File, io, os::unix::process::CommandExt, process::Command, thread, time::Duration,
};

use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, waitpid};
use tendle_api::{Client, daemon::Status};
use tendle_core::{Code, Context, Error, Result};
use tendle_keeper::{process, tree};
use tokio::{net::UnixStream, time::timeout};

use crate::{home::Home, launcher};

/// Asks a daemon to restart.
pub const SIGNAL: Signal = Signal::USR2;
/// For its open calls to end, and for the next one to start.
const PATIENCE: Duration = Duration::from_secs(90);

/// Restarts a running daemon unless it `is_fine`. Returns the one that runs then, and starts none.
pub async fn unless(home: &Home, is_fine: impl Fn(&Status) -> bool) -> Result<Option<Status>> {
    let restart = async {
        let Some(stream) = launcher::connect(home) else { return Ok(None) };
        let (mut client, pid) = greet(stream).await?;
        match client.daemon().await {
            Ok(status) if is_fine(&status) => return Ok(Some(status)),
            Ok(_) => {
                pid.and_then(|pid| Ok(kill_process(pid, SIGNAL)?)).doing("signal the daemon")?;
                client.closed().await;
            }
            Err(error) if error.code == Code::Unreachable => {}
            Err(error) => return Err(error),
        }
        // If the new daemon has failed, starting another one brings its error here.
        while home.socket().exists() {
            let (mut client, _) =
                greet(launcher::connect_or_start(home, launcher::program()?)?).await?;
            match client.daemon().await {
                Err(error) if error.code == Code::Unreachable => {}
                outcome => return outcome.map(Some),
            }
        }
        Ok(None)
    };
    timeout(PATIENCE, restart).await.unwrap_or_else(|_| {
        let hint = format!("look for the cause in {}", home.0.join("daemon.log").display());
        Err(Error::new(Code::TimedOut, "the daemon does not restart", hint))
    })
}

/// The process id is the kernel's word: the daemon's own may be from another namespace.
async fn greet(stream: std::os::unix::net::UnixStream) -> Result<(Client, io::Result<Pid>)> {
    let stream = stream.set_nonblocking(true).and_then(|()| UnixStream::from_std(stream));
    let stream = stream.doing("connect to the daemon")?;
    let pid = stream.peer_cred().and_then(|peer| {
        peer.pid().and_then(Pid::from_raw).ok_or(io::Error::other("it is in another container"))
    });
    Ok((Client::over(stream).await?, pid))
}

/// The daemon's side. Its socket stays, so that it is revived if the new binary dies.
/// `open_files` is the limit that it was started with, which the next one hands on to programs.
pub fn become_next(open_files: Option<u64>) -> Result<()> {
    let program = launcher::program()?;
    process::set_open_files_limit(open_files).doing("lower the limit on open files")?;
    // A second request must not kill the next one before that has its handler.
    process::ignore_signal(SIGNAL.as_raw());
    Err(Command::new(program).args(env::args_os().skip(1)).exec())
        .doing(format_args!("start {}", program.display()))
}

/// Takes the lock, unless it is on stdin already, and keeps it there: open until the process is
/// gone, also through a restart. False if another daemon has it.
pub fn hold_lock(home: &Home) -> Result<bool> {
    let stdin = rustix::io::dup(io::stdin()).map(File::from).doing("look at stdin")?;
    if home.is_lock(&stdin) {
        return Ok(stdin.try_lock().is_ok());
    }
    let Some(lock) = home.lock()? else { return Ok(false) };
    rustix::stdio::dup2_stdin(lock).doing("keep the lock").map(|()| true)
}

/// For the start of a daemon: the last one's spawner is still a child of this process.
pub fn reap_inherited() {
    for child in tree::children(getpid()) {
        thread::spawn(move || waitpid(Some(child), WaitOptions::empty()));
    }
}
