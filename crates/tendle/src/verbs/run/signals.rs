//! What the keys of a terminal do to a foreground `run`.

use std::{
    io::{self, IsTerminal},
    time::Duration,
};

use rustix::process::{self, getpid, kill_process};
use tendle_api::session::{Instance, Target};
use tendle_core::{Code, Context, Error, Name, Result};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::{
    output::{INTERRUPTED, notice},
    remote::Remote,
};

const TO_DELIVER: Duration = Duration::from_secs(3);

pub struct Signals {
    interrupts: Signal,
    suspensions: Signal,
    pub was_interrupted: bool,
}

impl Signals {
    pub fn catch() -> Result<Self> {
        let catch = |kind| signal(kind).doing("catch signals");
        let suspend = SignalKind::from_raw(process::Signal::TSTP.as_raw());
        Ok(Self {
            interrupts: catch(SignalKind::interrupt())?,
            suspensions: catch(suspend)?,
            was_interrupted: false,
        })
    }

    /// Returns only if the user gives up on a server that does not answer.
    pub async fn forward(&mut self, instance: &Instance, remote: &Remote) -> Error {
        let (target, name) = (Target::Id(instance.id), &instance.name);
        loop {
            tokio::select! {
                _ = self.interrupts.recv() => {
                    if std::mem::replace(&mut self.was_interrupted, true) {
                        notice(&format!("if the program ignores Ctrl-C, run `tendle stop {name}`"));
                    }
                    tokio::select! {
                        _ = remote.persist(async |client| client.interrupt(&target).await) => {}
                        error = self.impatience(name), if remote.server.is_some() => return error,
                    }
                }
                _ = self.suspensions.recv() => {
                    notice(&format!("session '{name}' keeps running; `tendle stop {name}` ends it"));
                    let _ = kill_process(getpid(), process::Signal::STOP);
                }
            }
        }
    }

    async fn impatience(&mut self, name: &Name) -> Error {
        tokio::time::sleep(TO_DELIVER).await;
        notice("the server has not taken the Ctrl-C yet; another one leaves without waiting");
        self.interrupts.recv().await;
        let hint = format!("session '{name}' may still run; `tendle stop {name}` ends it");
        Error::new(Code::ServerUnreachable, "it did not take the Ctrl-C", hint)
    }

    /// A shell leaves a loop on Ctrl-C only if its command died of the signal. Otherwise it would
    /// start the next agent.
    pub fn share_fate(&self, exit_code: Option<u8>) {
        let is_at_terminal = io::stdin().is_terminal() || io::stderr().is_terminal();
        if self.was_interrupted && exit_code == Some(INTERRUPTED) && is_at_terminal {
            tendle_keeper::process::reset_signals();
            let _ = kill_process(getpid(), process::Signal::INT);
        }
    }
}
