mod redact;
mod report;
mod server;
mod trial;

use std::{io, process::Stdio, time::Duration};

use futures_util::future::join_all;
use tendle_api::{
    session::Target,
    status::{Check, Verdict},
};
use tendle_core::{Context, Result};
use tendle_engine::secrets;
use tokio::{process::Command, time::timeout};

pub use self::trial::canary;
use super::{run::toolbox::AGENTS, version::VERSION};
use crate::{cli, home::Home, output::Printer, remote::Remote};

const LOW_SPACE_MIB: u64 = 256;
const ANSWER_PATIENCE: Duration = Duration::from_secs(10);
/// Checking a large database takes a while.
const CHECK_PATIENCE: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub struct Args {
    /// Write a file for a bug report, about that session if one is named. Secrets are left out
    #[arg(long, value_name = "NAME", num_args = 0..=1, value_parser = cli::session)]
    report: Option<Option<Target>>,
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    let checks = match &remote.server {
        Some(server) => server::checks(server, remote).await,
        None => local_checks(remote).await,
    };
    match args.report {
        Some(session) => report::write(checks, session, remote, out).await,
        None => super::checks::report(checks, out),
    }
}

async fn local_checks(remote: &Remote) -> Vec<Check> {
    let home = &remote.home;
    let (daemon, agents) = match home.check() {
        Ok(()) => tokio::join!(ask_daemon(remote), agents()),
        Err(_) => (
            not_run(
                &["daemon", "version", "database", "keys", "sandbox", "checkpoints"],
                "the state directory is not safe to use",
            ),
            agents().await,
        ),
    };
    let account = Check::new("account", Verdict::Ok, "local: this machine needs no sign-in");
    let checks = [account, state_directory(home)].into_iter().chain(daemon);
    checks.chain([secrets_file(home)]).chain(agents).collect()
}

fn secrets_file(home: &Home) -> Check {
    let table = secrets::read(&home.0);
    Check::of("secrets", table.map(|table| format!("{} in {}", table.len(), secrets::FILE)))
}

fn not_run(names: &[&str], why: &str) -> Vec<Check> {
    names
        .iter()
        .map(|name| Check::new(name, Verdict::Unknown, format!("not checked, since {why}")))
        .collect()
}

fn state_directory(home: &Home) -> Check {
    let (name, shown) = ("state directory", home.0.display());
    let space = home
        .check()
        .and_then(|()| rustix::fs::statvfs(&home.0).doing(format_args!("look at {shown}")));
    match space.map(|space| (space.f_bavail * space.f_frsize) >> 20) {
        Ok(free @ ..LOW_SPACE_MIB) => {
            Check::new(name, Verdict::Warning, format!("{shown} has only {free} MiB free"))
                .with_hint("free some space: a full disk refuses model calls")
        }
        free => Check::of(
            name,
            free.map(|free| format!("{shown} is yours alone, with {free} MiB free")),
        ),
    }
}

async fn ask_daemon(remote: &Remote) -> Vec<Check> {
    let status = match timeout(
        ANSWER_PATIENCE,
        remote.persist(async |client| client.daemon().await),
    )
    .await
    {
        Ok(Ok(status)) => status,
        failure => {
            let silent = || {
                let hint = "end the process `tendle daemon run`; sessions keep running, and a new daemon takes over";
                Check::new("daemon", Verdict::Failed, "it takes connections, and does not answer")
                    .with_hint(hint)
            };
            let daemon = failure
                .map_or_else(|_| silent(), |outcome| Check::of("daemon", outcome.map(|_| "")));
            return [daemon]
                .into_iter()
                .chain(not_run(
                    &["version", "database", "keys", "sandbox", "checkpoints"],
                    "there is no daemon to ask",
                ))
                .collect();
        }
    };
    let daemon = Check::new(
        "daemon",
        Verdict::Ok,
        format!("running, with pid {}", status.pid.unwrap_or_default()),
    );
    let version = match status.version.unwrap_or_default() {
        same if same == VERSION => {
            Check::new("version", Verdict::Ok, format!("{VERSION}, the daemon too"))
        }
        other => Check::new(
            "version",
            Verdict::Warning,
            format!("this is {VERSION}, and the daemon is {other}"),
        )
        .with_hint("run `tendle daemon restart`; sessions keep running"),
    };
    [daemon, version].into_iter().chain(inner_checks(remote).await).collect()
}

/// Those that need a daemon or server that answers.
async fn inner_checks(remote: &Remote) -> Vec<Check> {
    let own =
        match timeout(CHECK_PATIENCE, remote.persist(async |client| client.checks().await)).await {
            Ok(Ok(own)) => own.checks,
            Ok(Err(error)) => not_run(&["database", "keys"], &error.message),
            Err(_) => not_run(&["database", "keys"], "the daemon took too long"),
        };
    own.into_iter().chain(trial::checks(remote).await).collect()
}

async fn agents() -> Vec<Check> {
    let found: Vec<_> = join_all(AGENTS.map(agent)).await.into_iter().flatten().collect();
    if found.is_empty() {
        let none = Check::new(
            "agents",
            Verdict::Warning,
            format!("none of {} is on PATH", AGENTS.join(", ")),
        );
        return vec![none.with_hint("install one, unless you run a program of your own")];
    }
    found
}

/// `None` if it is not installed.
async fn agent(name: &str) -> Option<Check> {
    let mut command = Command::new(name);
    let output = timeout(
        ANSWER_PATIENCE,
        command.arg("--version").stdin(Stdio::null()).kill_on_drop(true).output(),
    )
    .await;
    let cause = match output {
        Ok(Err(error)) if error.kind() == io::ErrorKind::NotFound => return None,
        Ok(Ok(output)) if output.status.success() => {
            let text = String::from_utf8_lossy(&output.stdout);
            return Some(Check::new(
                name,
                Verdict::Ok,
                format!("{:.100}", text.trim().lines().next().unwrap_or("on PATH")),
            ));
        }
        Ok(Ok(output)) => output.status.to_string(),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "it took too long".into(),
    };
    Some(
        Check::new(
            name,
            Verdict::Warning,
            format!("on PATH, but does not give its version: {cause}"),
        )
        .with_hint(format!("run `{name} --version`")),
    )
}
