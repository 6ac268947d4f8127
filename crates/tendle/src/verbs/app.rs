//! Bare `tendle` on a terminal. The app gets the command line's definitions, for its slash commands.

#[cfg(test)]
mod tests;

use std::{any::TypeId, env, ffi::OsString};

use clap::{Arg, ArgMatches, CommandFactory};
use tendle_api::session::Target;
use tendle_core::Result;
use tendle_tui::Commands;

use super::{completions, refuse_in_sandbox};
use crate::{cli::Cli, home::Home, terminal};

pub struct Args {
    server: Option<String>,
}

/// If there is nothing but `--server`, and a person at a terminal that can draw.
pub fn wanted(arguments: &[OsString]) -> Option<Args> {
    let server = match arguments.iter().skip(1).map(|it| it.to_str()).collect::<Vec<_>>()[..] {
        [] => None,
        [Some("--server"), Some(server)] if !server.starts_with('-') => Some(server.into()),
        [Some(flag)] => Some(flag.strip_prefix("--server=")?.into()),
        _ => return None,
    };
    let can_draw = env::var_os("TERM").is_none_or(|kind| kind != "dumb");
    (can_draw && terminal::is_ours()).then_some(Args { server })
}

pub fn execute(Args { server }: Args) -> Result<u8> {
    refuse_in_sandbox()?;
    tendle_tui::run(commands(), Home::locate()?, server.as_deref())
}

fn commands() -> Commands {
    Commands::new(completions::with_config_keys(Cli::command()), is_session, needs_terminal)
}

fn is_session(verb: &str, argument: &Arg) -> bool {
    let takes_a_name = matches!(verb, "approvals" | "events" | "verify" | "budget");
    argument.get_value_parser().type_id() == TypeId::of::<Target>()
        || (takes_a_name && argument.get_id() == "name")
}

/// It converses, asks a question, reads stdin, or draws what a pane would break.
fn needs_terminal(matches: &ArgMatches) -> bool {
    let (mut verbs, mut leaf) = (Vec::new(), matches);
    while let Some((verb, inner)) = leaf.subcommand() {
        verbs.push(verb);
        leaf = inner;
    }
    let has = |flag| leaf.get_flag(flag);
    let values = leaf.ids().filter_map(|id| leaf.try_get_raw(id.as_str()).ok().flatten());
    match verbs[..] {
        ["run"] => !has("detach"),
        ["attach" | "exec" | "login" | "mcp" | "console" | "install-criu" | "update"] => true,
        ["daemon", "run"] | ["autopilot", "setup" | "start"] => true,
        ["key", "add"] => !has("no_secret"),
        ["memory", "prune"] => !has("yes"),
        _ => values.flatten().any(|value| value == "-"),
    }
}
