mod install;
pub mod restart;
mod serve;

use std::time::Duration;

use tendle_api::daemon::Status;
use tendle_core::{Code, Context, Error, Result};
use tendle_engine::has_keepers;
use tokio::time::sleep;

use super::version::VERSION;
use crate::{home::Home, output::Printer, remote::Remote};

#[derive(clap::Subcommand)]
pub enum Args {
    /// Start it, unless it is running
    Start,
    /// Stop it. Programs keep running, and their model calls wait for the next daemon
    Stop,
    /// Have it go on as the binary that is installed now. Programs keep running
    Restart,
    /// Say whether it is running, without starting it
    Status,
    /// Write a systemd unit that starts it at boot, and with it the sessions that should run
    Install(install::Args),
    /// Be the daemon, in the foreground
    Run {
        /// The lock is on stdin, and a launcher listens on stdout
        #[arg(long, hide = true)]
        launched: bool,
        /// A service manager starts it again if it dies, so it must not be replaced otherwise
        #[arg(long)]
        supervised: bool,
    },
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    let stopped = Status { home: remote.home.0.to_string_lossy().into(), ..Status::default() };
    let status = match args {
        Args::Run { launched, supervised } => {
            return serve::execute(&remote.home, launched, supervised).await;
        }
        Args::Install(args) => return install::execute(args, &remote.home, out),
        Args::Start => remote.persist(async |client| client.daemon().await).await?,
        Args::Restart => match restart::unless(&remote.home, |_| false).await? {
            Some(status) if status.version.as_deref() == Some(VERSION) => status,
            Some(status) => {
                let other = status.version.unwrap_or_default();
                let message =
                    format!("the daemon is still {other}, since it runs from another file");
                let hint = "update that file, or run `tendle daemon stop` to change to this one";
                return Err(Error::new(Code::DaemonMismatch, message, hint));
            }
            None => remote.persist(async |client| client.daemon().await).await?,
        },
        Args::Status => match remote.connect_if_running().await? {
            None => stopped,
            Some(mut client) => match client.daemon().await {
                Err(error) if error.code == Code::Unreachable => stopped,
                outcome => outcome?,
            },
        },
        Args::Stop => {
            stop(remote).await?;
            let waiting = if has_keepers(&remote.home.0) {
                "; sessions run on, and their model calls wait for the next one"
            } else {
                ""
            };
            return out.print(&stopped, |_| format!("the daemon is stopped{waiting}\n"));
        }
    };
    out.print(&status, |status| match status.pid {
        Some(pid) => format!("the daemon is running, with pid {pid}\n"),
        None => "the daemon is not running\n".into(),
    })
}

async fn stop(remote: &Remote) -> Result<()> {
    loop {
        if let Some(mut client) = remote.connect_if_running().await? {
            if client.stop_daemon().await.is_ok() {
                client.closed().await;
                return until_gone(&remote.home).await;
            }
        } else if !remote.home.socket().exists() {
            return Ok(());
        } else if let Some(_lock) = remote.home.lock()? {
            // It has died. Without the socket, its spawner knows not to replace it.
            return std::fs::remove_file(remote.home.socket()).doing("remove the socket");
        }
        sleep(Duration::from_millis(10)).await;
    }
}

/// A daemon keeps its lock for a moment after its last connection. A socket is its successor's.
async fn until_gone(home: &Home) -> Result<()> {
    while !home.socket().exists() && home.lock()?.is_none() {
        sleep(Duration::from_millis(1)).await;
    }
    Ok(())
}
