//! Runs `tendle` itself, so that a command does here exactly what it does in a shell.

use std::{
    io,
    process::{ExitStatus, Stdio},
};

use rustix::process::{self, Pid, Signal};
use tendle_client::launcher::{self, detach};
use tendle_core::{Code, Context, Error, Result, provider::Secret};
use tokio::{
    io::AsyncWriteExt,
    net::unix::pipe,
    process::{Child, Command},
    runtime::Handle,
};

use crate::{app::App, slash::Plan};

const STARTING: &str = "start tendle";

/// It reaches the place that the app shows, even if another login has become the default since.
pub fn command(app: &App, plan: &Plan) -> Result<Command> {
    let mut command = Command::new(launcher::program()?);
    match plan.changes_login() {
        true => command.args(app.server.iter().map(|server| format!("--server={server}"))),
        false => command.envs(app.remote.environment()),
    };
    command.args(&plan.words);
    Ok(command)
}

pub fn at_terminal(mut command: Command) -> Result<Child> {
    command.spawn().doing(STARTING)
}

fn pid(child: &Child) -> Option<Pid> {
    Pid::from_raw(child.id()?.try_into().ok()?)
}

pub fn signal(child: &Child, signal: Signal) {
    let _ = pid(child).map(|pid| process::kill_process(pid, signal));
}

/// A command without a terminal. Dropping it cancels it.
pub struct Job {
    child: Option<Child>,
    /// Both of its streams, in the order in which it wrote them.
    pub output: pipe::Receiver,
}

impl Job {
    pub fn start(mut command: Command) -> Result<Self> {
        let (reader, writer) = io::pipe().doing(STARTING)?;
        command.stdin(Stdio::null()).stdout(writer.try_clone().doing(STARTING)?).stderr(writer);
        detach(command.as_std_mut());
        let output = pipe::Receiver::from_owned_fd(reader.into()).doing(STARTING)?;
        Ok(Self { child: Some(command.spawn().doing(STARTING)?), output })
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.as_mut().ok_or(io::ErrorKind::NotFound)?.wait().await
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let Some(mut child) = self.child.take() else { return };
        let _ = pid(&child).map(|group| process::kill_process_group(group, Signal::TERM));
        // Or it would stay as a zombie.
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn(async move { child.wait().await });
        }
    }
}

/// What a command that has succeeded has printed.
pub struct Said {
    pub answer: String,
    pub notices: String,
}

/// For a command that prints a few lines. It runs to its end, even if the app does not.
pub async fn ask(mut command: Command, secret: Option<Secret>) -> Result<Said> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    detach(command.as_std_mut());
    let mut child = command.spawn().doing(STARTING)?;
    if let Some((mut stdin, secret)) = child.stdin.take().zip(secret) {
        // A command that has stopped reading says why.
        let _ = stdin.write_all(secret.0.as_bytes()).await;
    }
    let output = child.wait_with_output().await.doing("wait for tendle")?;
    let [answer, notices] =
        [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).trim().to_owned());
    if output.status.success() {
        return Ok(Said { answer, notices: notices.replace("tendle: ", "") });
    }
    let error = notices.split_once("error: ").map_or(notices.as_str(), |(_, error)| error);
    let (message, hint) = match error.split_once("\nhint: ") {
        Some(both) => both,
        None => (error.split("\n\n").next().unwrap_or_default(), ""),
    };
    let message = if message.is_empty() { &output.status.to_string() } else { message };
    Err(Error::new(Code::CheckFailed, message, hint))
}
