//! The command line: its verbs, and the parsers that they share.

use std::{
    ffi::OsString,
    fmt::Write,
    io::{self, Read},
    time::Duration,
};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tendle_api::session::Target;
use tendle_core::{Context, Id, Name};

use crate::verbs;

const GROUPS: [(&str, &[&str]); 8] = [
    (
        "Run",
        &[
            "run", "register", "start", "stop", "restart", "pause", "resume", "wait", "send",
            "attach", "exec", "remove",
        ],
    ),
    ("Look", &["list", "show", "usage", "logs", "events", "status", "doctor"]),
    ("Configure", &["config", "key", "budget", "allow", "notify", "adapter"]),
    (
        "Save",
        &[
            "save",
            "park",
            "wake",
            "checkpoints",
            "restore",
            "fork",
            "diff",
            "apply",
            "cp",
            "verify",
            "gc",
            "backup",
        ],
    ),
    ("Instruct", &["tell", "interrupt", "approvals", "approve", "deny", "queue"]),
    ("Remember", &["memory", "mcp"]),
    ("Autopilot", &["autopilot"]),
    (
        "Serve",
        &[
            "daemon",
            "serve",
            "console",
            "login",
            "logout",
            "token",
            "account",
            "credit",
            "audit",
            "update",
            "install-criu",
            "openapi",
            "version",
            "completions",
        ],
    ),
];

/// Runs AI agents as durable, budgeted services on your own machine.
#[derive(Parser)]
#[command(name = "tendle", version, arg_required_else_help = true)]
pub struct Cli {
    /// Print JSON, for programs
    #[arg(long, global = true)]
    pub json: bool,
    /// Use this team server, or this machine [default: $TENDLE_SERVER, or else your last login]
    #[arg(long, global = true, value_name = "URL|local")]
    pub server: Option<String>,
    #[command(subcommand)]
    pub verb: Verb,
}

#[derive(Subcommand)]
pub enum Verb {
    /// Run a command or an agent in a sandbox, with its model calls metered
    Run(Box<verbs::run::Args>),
    /// Make a session from an adapter, to start later
    Register(verbs::register::Args),
    /// Start sessions that are registered, stopped or failed
    Start(verbs::start::Args),
    /// Stop sessions if they are running, and start them
    Restart(verbs::stop::Args),
    /// Freeze sessions
    Pause(verbs::batch::Selection),
    /// Write a line to a session's stdin
    Send(verbs::send::Args),
    /// End sessions and all their processes
    Stop(verbs::stop::Args),
    /// Let paused or parked sessions go on
    Resume(verbs::resume::Args),
    /// Join a session's terminal; Ctrl-] detaches
    Attach(verbs::attach::Args),
    /// Run another command in a session
    Exec(verbs::exec::Args),
    /// Queue an instruction for an agent
    Tell(verbs::tell::Args),
    /// Cancel the instruction that an agent is at work on
    Interrupt(verbs::show::Args),
    /// List the requests that wait for you, each with its command or diff
    Approvals(verbs::approval::List),
    /// Allow a request, this once
    Approve(verbs::approval::Decide),
    /// Refuse a request
    Deny(verbs::approval::Decide),
    /// See an agent's instructions, and decide what happens after a failure
    #[command(subcommand)]
    Queue(verbs::queue::Args),
    /// Let a sandbox reach more hosts, at once
    Allow(verbs::allow::Args),
    /// Take a checkpoint of sessions, and let them go on
    Save(verbs::batch::Selection),
    /// Save sessions and end their processes, so that they cost only disk
    Park(verbs::park::Args),
    /// Another name for resume
    Wake(verbs::resume::Args),
    /// List a session's checkpoints
    Checkpoints(verbs::checkpoints::Args),
    /// Take a session back to a checkpoint, after saving it
    Restore(verbs::restore::Args),
    /// Make sessions that go on from another, and spend its budget
    Fork(verbs::fork::Args),
    /// Show what a session has changed in its workspace
    Diff(verbs::diff::Args),
    /// Merge those changes into your files, or make a branch of them
    Apply(verbs::apply::Args),
    /// Copy files into or out of a session
    Cp(verbs::cp::Args),
    /// Check checkpoints against their hashes
    Verify(verbs::verify::Args),
    /// Free the disk space that no checkpoint needs
    Gc,
    /// Copy the whole state into one archive while sessions run, or restore it
    Backup(verbs::backup::Args),
    /// Wait for sessions to end, and exit with the program's code
    Wait(verbs::wait::Args),
    /// Forget sessions and their logs; what they spent stays in the ledger
    Remove(verbs::remove::Args),
    /// List sessions
    List(verbs::batch::Labels),
    /// Show one session
    Show(verbs::show::Args),
    /// Show what has been spent
    Usage(verbs::usage::Args),
    /// Show a session's output
    Logs(verbs::logs::Args),
    /// Show what has happened
    Events(verbs::events::Args),
    /// Show what needs attention, each with its next command
    Status,
    /// Check the installation, or the way to your server
    Doctor(verbs::doctor::Args),
    /// Tools for the authors of adapters
    #[command(subcommand)]
    Adapter(verbs::adapter::Args),
    /// Write, recall and tend long-term memory
    Memory(verbs::memory::Args),
    /// Serve the memory tools to an MCP client, over stdin and stdout
    Mcp(verbs::mcp::Args),
    /// Keep an agent at work on a repository, within a policy that is enforced
    Autopilot(verbs::autopilot::Args),
    /// Print the script that completes commands and session names
    Completions(verbs::completions::Args),
    /// Read and change a session's settings
    #[command(subcommand)]
    Config(verbs::config::Args),
    /// Store provider keys, and bind them to sessions
    #[command(subcommand)]
    Key(verbs::key::Args),
    /// Set, list and raise budgets
    #[command(subcommand)]
    Budget(verbs::budget::Args),
    /// Be told when something needs you, through a command or a webhook
    #[command(subcommand)]
    Notify(verbs::notify::Args),
    /// Control the daemon, which other commands start when they need it
    #[command(subcommand)]
    Daemon(verbs::daemon::Args),
    /// Let a team use this machine, over the network
    Serve(verbs::serve::Args),
    /// Open the web console in a browser, signed in by a link that works once
    Console(verbs::console::Args),
    /// Make, list and revoke tokens for a team's server
    Token(verbs::token::Args),
    /// Show who has done what on a team's server
    Audit(verbs::audit::Args),
    /// Sign in to a team's server, and use it from now on
    Login(verbs::login::Args),
    /// Sign out of a server, and revoke the token
    Logout(verbs::logout::Args),
    /// Manage the accounts of a team's server
    #[command(subcommand)]
    Account(verbs::account::Args),
    /// Grant, show and refund prepaid credit for shared keys
    #[command(subcommand)]
    Credit(verbs::credit::Args),
    /// Replace this binary and its daemon with the latest release
    #[command(alias = "self-update")]
    Update(verbs::update::Args),
    /// Build and install CRIU, with which checkpoints hold memory
    InstallCriu(verbs::install_criu::Args),
    /// Print the OpenAPI document of the HTTP API
    Openapi,
    /// Print the version
    Version,

    /// Passes stdin on to a session, for `run`
    #[command(hide = true)]
    Feed { session: Id },
    /// Holds a secret in memory, for `doctor`
    #[command(hide = true)]
    Canary,
}

pub fn parse(arguments: &[OsString]) -> Result<Cli, clap::Error> {
    // `tendle agent list` is `tendle list`.
    let is_flag = |at: usize| arguments[at].as_encoded_bytes().starts_with(b"--");
    let verb_at = (1..arguments.len()).find(|at| !is_flag(*at) && arguments[at - 1] != "--server");
    let words =
        arguments.iter().enumerate().filter(|(at, word)| Some(*at) != verb_at || *word != "agent");
    let command = Cli::command();
    let template = help_template(&command);
    Cli::from_arg_matches(
        &command.help_template(template).try_get_matches_from(words.map(|(_, word)| word))?,
    )
}

fn help_template(command: &clap::Command) -> String {
    let mut text = String::from("{about}\n\n{usage-heading} {usage}\n");
    for (heading, names) in GROUPS {
        let _ = writeln!(text, "\n{heading}:");
        for verb in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let _ = writeln!(
                text,
                "  {:<12} {}",
                verb.get_name(),
                verb.get_about().unwrap_or_default()
            );
        }
    }
    text + "\nOptions:\n{options}\n\nWithout a command, on a terminal, tendle opens its app.\nThe state directory is $TENDLE_HOME, or else tendle in your data directory."
}

pub fn session(text: &str) -> tendle_core::Result<Target> {
    text.parse::<Name>().map(Target::Name)
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| *seconds <= 1e9);
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected seconds, such as 30 or 0.5")
}

/// `text`, or stdin for `-`. Reads past `limit`, so that the daemon refuses what is too long.
pub fn text_or_stdin(text: String, limit: usize, doing: &str) -> tendle_core::Result<String> {
    match text.as_str() {
        "-" => io::read_to_string(io::stdin().take(4 * limit as u64)).doing(doing),
        _ => Ok(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_verb_is_under_a_heading() {
        let command = Cli::command();
        for verb in command.get_subcommands().filter(|verb| !verb.is_hide_set()) {
            assert!(GROUPS.iter().any(|(_, names)| names.contains(&verb.get_name())), "{verb}");
        }
        command.debug_assert();
    }
}
