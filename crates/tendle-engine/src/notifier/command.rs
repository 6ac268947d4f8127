//! Runs the user's command, and leaves nothing of it behind.

use std::{
    collections::BTreeMap,
    io,
    path::Path,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use tendle_api::notify::Notification;
use tendle_core::{Code, Error, Name, Result, provider::Secret};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{Child, ChildStderr, Command},
    time::timeout,
};

use super::wording::plain_line;

const TIMEOUT: Duration = Duration::from_secs(10);
/// A process that has left the group may keep stderr open.
const STDERR_PATIENCE: Duration = Duration::from_millis(500);
const MAX_STDERR_BYTES: u64 = 4096;
/// Leads the command's process group, and kills it when its stdin closes, as that does even when
/// the daemon is killed.
const GUARD: &str = "read -r _; kill -s KILL 0";

fn bare_shell(script: &str) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", script]).env_clear().current_dir("/");
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    shell
}

pub fn shell(
    script: &str,
    environment: &BTreeMap<String, Secret>,
    state_directory: &Path,
    notification: &Notification,
) -> Command {
    // The `echo` of sh would make an escape character of `\033`.
    let inert = |text: &str| text.replace('\\', "\u{29f5}");
    let mut shell = bare_shell(script);
    shell
        .envs(environment.iter().map(|(name, value)| (name, &value.0)))
        .env("TENDLE_HOME", state_directory)
        .env("TENDLE_NOTIFICATION", &notification.id)
        .env("TENDLE_KIND", &notification.kind)
        .env("TENDLE_SESSION", notification.session.as_ref().map_or("", Name::as_str))
        .env("TENDLE_MESSAGE", inert(&notification.message))
        .env("TENDLE_HINT", inert(&notification.hint));
    if let Some(home) = environment.get("HOME").filter(|home| Path::new(&home.0).is_dir()) {
        shell.current_dir(&home.0);
    }
    shell
}

/// Its stderr may have a secret, so that is quoted only on request.
pub async fn run(mut shell: Command, input: &[u8], quotes_stderr: bool) -> Result<()> {
    if quotes_stderr {
        shell.stderr(Stdio::piped());
    }
    let (mut guard, mut child) = spawn(shell).map_err(failed)?;
    let stderr = child.stderr.take().map(|stderr| tokio::spawn(beginning(stderr)));
    let ended = timeout(TIMEOUT, feed_and_wait(&mut child, input)).await;
    // Waiting closes its stdin.
    let _ = guard.wait().await;
    let _ = child.kill().await;
    let mut cause = match ended {
        Ok(Ok(status)) if status.success() => return Ok(()),
        Ok(Ok(status)) => status.to_string(),
        Ok(Err(error)) => error.to_string(),
        Err(_) => format!("it was killed after {} s", TIMEOUT.as_secs()),
    };
    if let Some(stderr) = stderr
        && let Ok(Ok(said)) = timeout(STDERR_PATIENCE, stderr).await
        && !said.is_empty()
    {
        cause += &format!(", and it said: {said}");
    }
    Err(failed(cause))
}

fn spawn(mut shell: Command) -> io::Result<(Child, Child)> {
    let guard = bare_shell(GUARD).process_group(0).spawn()?;
    let group = guard.id().expect("nothing has waited for it").cast_signed();
    Ok((guard, shell.process_group(group).kill_on_drop(true).spawn()?))
}

async fn feed_and_wait(child: &mut Child, input: &[u8]) -> io::Result<ExitStatus> {
    if let Some(mut stdin) = child.stdin.take() {
        // It need not read this.
        let _ = stdin.write_all(input).await;
    }
    child.wait().await
}

async fn beginning(mut stderr: ChildStderr) -> String {
    let mut bytes = Vec::new();
    let _ = (&mut stderr).take(MAX_STDERR_BYTES).read_to_end(&mut bytes).await;
    let _ = tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await;
    plain_line(&String::from_utf8_lossy(&bytes))
}

fn failed(cause: impl std::fmt::Display) -> Error {
    let hint = "see why with `tendle notify test`, or change it with `tendle notify set`";
    Error::new(Code::NotifyFailed, format!("the command failed: {cause}"), hint)
}
