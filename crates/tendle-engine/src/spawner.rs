//! Keeps a spawner process running.

use std::{
    ffi::OsString,
    io,
    net::SocketAddr,
    path::{Path, PathBuf},
    process::Stdio,
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use tendle_core::{Context, Result};
use tendle_keeper::{process::detach, spawner::Requests};
use tokio::process::{Child, Command};

use crate::Options;

const RESTART_DELAY: Duration = Duration::from_millis(100);

pub struct Spawner {
    command: Vec<OsString>,
    environment: Vec<(OsString, OsString)>,
    /// With the process id of the one that reads them.
    requests: Mutex<Option<(Requests, u32)>>,
}

impl Spawner {
    pub fn start(options: &Options) -> Result<Arc<Self>> {
        let (command, environment) = (options.spawner.clone(), options.spawner_environment.clone());
        let spawner = Arc::new(Self { command, environment, requests: Mutex::default() });
        let child = spawner.launch().doing("start the spawner")?;
        tokio::spawn(keep_running(Arc::downgrade(&spawner), child));
        Ok(spawner)
    }

    fn launch(&self) -> io::Result<Child> {
        let (program, arguments) = self.command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let (requests, stdin) = Requests::channel()?;
        let mut command = Command::new(program);
        command.args(arguments).env_clear().envs(self.environment.iter().cloned());
        detach(command.current_dir("/").stdin(stdin).stdout(Stdio::null()).as_std_mut());
        let child = command.spawn()?;
        *self.requests.lock() = child.id().map(|pid| (requests, pid));
        Ok(child)
    }

    /// The file that it runs from, also once an upgrade has replaced that.
    pub fn program(&self) -> PathBuf {
        let pid = self.requests.lock().as_ref().map_or(0, |(_, pid)| *pid);
        tendle_keeper::process::program_of(pid)
    }

    /// Returns the address of the new keeper's gateway.
    pub async fn spawn(&self, control: &Path, spool: &Path) -> io::Result<SocketAddr> {
        let attempt = || {
            self.requests.lock().as_ref().ok_or(io::ErrorKind::BrokenPipe)?.0.spawn(control, spool)
        };
        match attempt() {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                tokio::time::sleep(2 * RESTART_DELAY).await;
                attempt()
            }
            outcome => outcome,
        }
    }
}

async fn keep_running(spawner: Weak<Spawner>, mut child: Child) {
    loop {
        let _ = child.wait().await;
        tokio::time::sleep(RESTART_DELAY).await;
        match spawner.upgrade().map(|spawner| spawner.launch()) {
            None => return,
            Some(Ok(next)) => child = next,
            Some(Err(error)) => {
                tracing::error!("cannot start the spawner again: {error}");
                tokio::time::sleep(100 * RESTART_DELAY).await;
            }
        }
    }
}
