//! The shell asks this binary for its completions, so they always match the commands and sessions.

use std::{env, io, time::Duration};

use clap::{Arg, Command, CommandFactory};
use clap_complete::{ArgValueCandidates, CompleteEnv, CompletionCandidate, env::Shells};
use tendle_api::session::Filter;
use tendle_core::{Code, Context, Error, Result, config::Config};

use crate::{cli::Cli, home::Home, remote::Remote};

const VARIABLE: &str = "TENDLE_COMPLETE";
/// The shell is frozen meanwhile.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[command(after_help = "For bash, add this to ~/.bashrc: source <(tendle completions bash)")]
pub struct Args {
    #[arg(value_parser = ["bash", "elvish", "fish", "powershell", "zsh"])]
    shell: String,
}

pub fn execute(Args { shell }: Args) -> Result<()> {
    let shells = Shells::builtins();
    let completer = shells.completer(&shell).ok_or_else(|| {
        Error::new(Code::Usage, format!("no completions for {shell}"), "use bash")
    })?;
    completer
        .write_registration(VARIABLE, "tendle", "tendle", "tendle", &mut io::stdout())
        .doing("write to stdout")
}

/// Exits if a shell has started us to complete a word.
pub fn answer_if_asked() {
    let command = || {
        let verbs = with_candidates(with_config_keys(Cli::command()));
        verbs.clone().subcommand(verbs.name("agent").hide(true))
    };
    CompleteEnv::with_factory(command).var(VARIABLE).complete();
}

fn with_candidates(command: Command) -> Command {
    let command =
        command.mut_args(|argument| match (argument.get_id().as_str(), argument.is_positional()) {
            ("name" | "names", true) => {
                argument.add(ArgValueCandidates::new(|| sessions().unwrap_or_default()))
            }
            _ => argument,
        });
    command.mut_subcommands(with_candidates)
}

pub fn with_config_keys(command: Command) -> Command {
    let keys = || Config::keys().map(CompletionCandidate::new).collect();
    let offer = |argument: Arg| match argument.get_id() == "key" {
        true => argument.add(ArgValueCandidates::new(keys)),
        false => argument,
    };
    command.mut_subcommand("config", |config| config.mut_subcommands(|verb| verb.mut_args(offer)))
}

/// A Tab does not start a daemon.
fn sessions() -> Option<Vec<CompletionCandidate>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
    let remote = Remote::chosen(Home::locate().ok()?, typed_server().as_deref()).ok()?;
    let ask =
        async { remote.connect_if_running().await.ok()??.list(&Filter::default()).await.ok() };
    let list = runtime.block_on(async { tokio::time::timeout(PATIENCE, ask).await.ok()? });
    runtime.shutdown_background();
    let candidate = |each: &tendle_api::session::Instance| {
        CompletionCandidate::new(each.name.as_str()).help(Some(each.state.as_str().into()))
    };
    Some(list?.instances.iter().map(candidate).collect())
}

/// `--server` in the line that is being completed.
fn typed_server() -> Option<String> {
    let mut words = env::args_os().filter_map(|word| word.into_string().ok());
    let flag = words.find(|word| word == "--server" || word.starts_with("--server="))?;
    flag.split_once('=').map(|(_, value)| value.into()).or_else(|| words.next())
}
