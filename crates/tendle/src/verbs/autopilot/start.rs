//! Starting the loop, staying with it, and stopping it.

use std::{path::PathBuf, time::SystemTime};

use tendle_api::{
    Client,
    logs::{Line, Query, Source},
    session::Wait,
};
use tendle_autopilot::{
    Autopilot, Launch,
    records::{Mode, Pace},
    status::Status,
};
use tendle_core::{Code, Context, Error, Name, Result};
use tokio::signal::unix::{SignalKind, signal};

use super::{checkout, host::Machine, of_checkout, status};
use crate::{
    home::Home,
    output::{Printer, notice, safe, to_stderr},
    verbs::{memory, run::text_of},
};

#[derive(clap::Args)]
#[group(id = "start-flags")]
pub struct Args {
    /// The checkout [default: the one around the current folder]
    path: Option<PathBuf>,
    /// Drop an unfinished turn, the notes of the last turns and the installed dependencies
    #[arg(long)]
    fresh: bool,
    /// Slow down as the provider's rate limits fill up
    #[arg(long, conflicts_with = "turbo")]
    pace: bool,
    /// Do not sleep between turns
    #[arg(long)]
    turbo: bool,
    /// Take at most one turn, and stay until it is over
    #[arg(long)]
    once: bool,
    /// The stored key to use, where there are several
    #[arg(long, value_name = "KEY")]
    key: Vec<Name>,
    /// Install the agent's ACP bridge with npm if it is missing, without asking
    #[arg(long)]
    install_bridge: bool,
}

pub fn execute(args: Args, repository: Option<PathBuf>, home: &Home, out: Printer) -> Result<()> {
    let checkout = checkout(args.path.or(repository).as_deref())?;
    let (autopilot, machine) =
        (of_checkout(&checkout, home)?, Machine::new(home, args.install_bridge, out));
    let pace = match (args.pace, args.turbo) {
        (true, _) => Pace::ByLimits,
        (_, true) => Pace::Turbo,
        _ => Pace::Steady,
    };
    let mode = if args.once { Mode::Once } else { Mode::Loop };
    let launch = Launch {
        checkout,
        mode,
        pace,
        keys: args.key,
        fresh: args.fresh,
        command: command(&autopilot)?,
    };
    let status = start(&autopilot, &machine, launch, out)?;
    out.print(&status, |status| match mode {
        Mode::Loop => {
            format!("{} is running; see `tendle autopilot status` or `watch`\n", status.session)
        }
        _ => status::describe(status),
    })
}

pub fn command(autopilot: &Autopilot) -> Result<Vec<String>> {
    let program = text_of(crate::launcher::program()?.to_owned())?;
    Ok(vec![program, "autopilot".into(), "loop".into(), autopilot.name.to_string()])
}

/// Unless it is to loop, this returns when it has ended, and fails with whatever stood in its way.
pub fn start(
    autopilot: &Autopilot,
    machine: &Machine,
    launch: Launch,
    out: Printer,
) -> Result<Status> {
    let (mode, since) = (launch.mode, SystemTime::now().into());
    // A command that was killed has left its turn running, and this one takes its place.
    let is_under_way =
        mode != Mode::Loop && autopilot.orders()?.mode == mode && autopilot.running()?.is_some();
    if !is_under_way {
        autopilot.with_daemon(async |remote| memory::model::provide(remote, out).await)?;
        autopilot.start(machine, launch)?.iter().filter(|_| !out.json).for_each(|it| notice(it));
    }
    if mode == Mode::Loop {
        return autopilot.status();
    }
    let show = |lines: &[Line]| {
        let own = lines.iter().filter(|it| !out.json && it.stream != Source::Engine);
        own.for_each(|line| to_stderr(&(safe(&line.text) + "\n")));
        Ok(())
    };
    let has_ended = autopilot.with_daemon(async |remote| {
        let catch = |kind| signal(kind).doing("catch signals");
        let (mut interrupted, mut terminated) =
            (catch(SignalKind::interrupt())?, catch(SignalKind::terminate())?);
        let mut query = Query { since: Some(since), follow: true, ..Query::default() };
        let follow = remote.carry_on(async |client| {
            relay(client, autopilot, &mut query, show).await?;
            client.wait(&autopilot.session(), Wait::default()).await
        });
        tokio::select! {
            ended = follow => ended.map(|_| true),
            _ = interrupted.recv() => Ok(false),
            _ = terminated.recv() => Ok(false),
        }
    })?;
    if !has_ended {
        autopilot.stop(true)?;
        let hint = "`tendle autopilot start` goes on where it was";
        return Err(Error::new(Code::Halted, "it was interrupted", hint));
    }
    let status = autopilot.status()?;
    status.problem.clone().map_or(Ok(status), Err)
}

async fn relay(
    client: &mut Client,
    autopilot: &Autopilot,
    query: &mut Query,
    show: impl Fn(&[Line]) -> Result<()>,
) -> Result<()> {
    let mut stream = client.logs(&autopilot.session(), *query).await?;
    while let Some(lines) = stream.next().await? {
        show(&lines)?;
        if let Some(last) = lines.last() {
            (query.after, query.tail) = (Some(last.position), None);
        }
    }
    Ok(())
}

pub fn watch(autopilot: &Autopilot, tail: u64, out: Printer) -> Result<()> {
    let mut query = Query { tail: Some(tail), follow: true, ..Query::default() };
    let show =
        |lines: &[Line]| out.print_each(lines, |line| format!("{:.19}Z  {}", line.at, line.text));
    let watch = async |client: &mut Client| relay(client, autopilot, &mut query, show).await;
    autopilot.with_daemon(async |remote| remote.persist(watch).await).map_err(|error| {
        match error.code {
            Code::NotFound => Error::new(
                Code::NotFound,
                "the autopilot has not run here",
                "run `tendle autopilot start`",
            ),
            _ => error,
        }
    })
}

pub fn stop(autopilot: &Autopilot, now: bool, out: Printer) -> Result<()> {
    let is_resting = autopilot.status()?.next_turn_at.is_some();
    if (autopilot.stop(now)?.is_none() || is_resting) && autopilot.running()?.is_some() {
        // It may be in an install or a call to the forge, which is no reason to keep the user waiting.
        autopilot.with_daemon(async |remote| {
            let wait = remote
                .persist(async |client| client.wait(&autopilot.session(), Wait::default()).await);
            drop(tokio::time::timeout(std::time::Duration::from_secs(3), wait).await)
        });
    }
    let is_running = autopilot.running()?.is_some();
    out.print(&autopilot.status()?, |status| match (&status.turn, is_running) {
        (Some(turn), true) => format!(
            "it stops after turn {}; `tendle autopilot stop --now` does not wait\n",
            turn.number
        ),
        (Some(turn), false) => {
            format!("it is stopped; the next start goes on with turn {}\n", turn.number)
        }
        (None, true) => "it stops after the step that it is at\n".into(),
        (None, false) => "it is stopped\n".into(),
    })
}
