mod dream;
mod host;
mod setup;
mod start;
mod status;

use std::path::{Path, PathBuf};

use tendle_autopilot::{Autopilot, MAX_TASK_BYTES, Pinned, eval::Evaluation};
use tendle_client::server::Server;
use tendle_core::{Code, Context, Error, Name, Result};

use self::host::Machine;
use super::memory::Place;
use crate::{
    cli,
    home::Home,
    output::{Printer, brief, safe},
};

#[derive(clap::Args)]
pub struct Args {
    /// The repository [default: the one around the current folder]
    #[arg(long, short = 'C', global = true, value_name = "PATH")]
    repository: Option<PathBuf>,
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Write .tendle.toml, and prove its check in a sandbox
    Setup(setup::Args),
    /// Start the loop in the background
    Start(start::Args),
    /// Stop it once its turn is over
    Stop {
        /// Stop the turn too. The next start goes on with it
        #[arg(long)]
        now: bool,
    },
    /// Show its state, its work, its spend, and what needs you
    Status,
    /// Follow what it and its agent do
    Watch {
        /// Start with the last N lines
        #[arg(long, value_name = "N", default_value = "40")]
        tail: u64,
    },
    /// Pin a task, which comes before all other work
    Task {
        /// `-` reads it from stdin
        #[arg(required_unless_present = "drop")]
        text: Option<String>,
        /// Unpin that task instead
        #[arg(long, value_name = "N", conflicts_with = "text")]
        drop: Option<u64>,
    },
    /// See what the turns have cost and brought
    #[command(subcommand)]
    Eval(Eval),
    /// Consolidate memory, and decide what comes of it
    #[command(subcommand)]
    Dream(dream::Verb),
    /// The loop itself, which `start` runs as a session
    #[command(hide = true)]
    Loop { name: Name },
}

#[derive(clap::Subcommand)]
enum Eval {
    /// Evaluate the last days, without a model call
    Run {
        #[arg(long, value_name = "N", default_value = "7", value_parser = clap::value_parser!(u16).range(1..=400))]
        window_days: u16,
    },
    /// Print the last evaluation again
    Report,
}

/// The top of the checkout around `start`.
fn checkout(start: Option<&Path>) -> Result<PathBuf> {
    let given = start.unwrap_or(".".as_ref());
    let here = given.canonicalize().doing(format_args!("find {}", given.display()))?;
    let top = tendle_workspace::top_of(&here).ok_or_else(|| {
        let message = format!("{} is not in a git repository", here.display());
        Error::new(Code::NotFound, message, "run this in one, or name it with -C PATH")
    })?;
    super::run::text_of(top.into()).map(Into::into)
}

fn of_checkout(top: &Path, home: &Home) -> Result<Autopilot> {
    Autopilot::of(home, top, Place::of(Some(top), None)?.scope)
}

/// Outside a repository, the only one that there is.
fn find(start: Option<&Path>, home: &Home) -> Result<Autopilot> {
    match (checkout(start), &Autopilot::names(home)[..]) {
        (Err(_), [only]) if start.is_none() => Autopilot::open(home, only.clone()),
        (top, _) => of_checkout(&top?, home),
    }
}

pub fn execute(
    Args { repository, verb }: Args,
    server: Option<&str>,
    home: &Home,
    out: Printer,
) -> Result<()> {
    if !matches!(verb, Verb::Loop { .. }) {
        stay_local(server, home, out)?;
    }
    let own = || find(repository.as_deref(), home);
    let evaluated = |it: Evaluation| out.print(&it, Evaluation::markdown);
    match verb {
        Verb::Setup(args) => setup::execute(args, repository, home, out),
        Verb::Start(args) => start::execute(args, repository, home, out),
        Verb::Stop { now } => start::stop(&own()?, now, out),
        Verb::Status => out.print(&own()?.status()?, status::describe),
        Verb::Watch { tail } => start::watch(&own()?, tail, out),
        Verb::Task { text, drop } => task(&own()?, text, drop, out),
        Verb::Eval(Eval::Run { window_days }) => evaluated(own()?.evaluate(window_days)?),
        Verb::Eval(Eval::Report) => evaluated(own()?.last_evaluation()?),
        Verb::Dream(verb) => dream::execute(verb, &own()?, home, out),
        Verb::Loop { name } => Autopilot::open(home, name)?.fly(&Machine::for_loop(home)),
    }
}

/// The loop holds the checkout and the forge's token, and its sessions stay beside it.
fn stay_local(flag: Option<&str>, home: &Home, out: Printer) -> Result<()> {
    let Some(server) = Server::chosen(home, flag)? else { return Ok(()) };
    let text = format!("the autopilot runs on this machine, and not on {}", server.address());
    if flag.is_some() {
        return Err(Error::new(Code::Unsupported, text, "leave out --server"));
    }
    if !out.json {
        crate::output::notice(&format!(
            "{text}; add `--server local` to the commands for its keys, sessions and approvals"
        ));
    }
    Ok(())
}

fn task(
    autopilot: &Autopilot,
    text: Option<String>,
    drop: Option<u64>,
    out: Printer,
) -> Result<()> {
    let (task, done) = match drop {
        Some(number) => (autopilot.drop_task(number)?, "unpinned"),
        None => {
            let text =
                cli::text_or_stdin(text.unwrap_or_default(), MAX_TASK_BYTES, "read the task")?;
            (autopilot.add_task(text)?, "pinned")
        }
    };
    let is_waiting = drop.is_none() && autopilot.running()?.is_none();
    let rest = if is_waiting { "\nIt waits for `tendle autopilot start`." } else { "" };
    out.print(&Pinned::from(task), |Pinned { task, .. }| {
        format!("{done} task {}: {}{rest}\n", task.number, safe(&brief(&task.text)))
    })
}
