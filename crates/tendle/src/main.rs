//! The `tendle` command: one file per verb, and the one place that prints errors and picks exit codes.

mod caller;
mod cli;
#[cfg(test)]
mod manual;
mod output;
mod progress;
mod terminal;
mod verbs;

use std::process::ExitCode;

use clap::error::ErrorKind;
use tendle_api::Failure;
use tendle_client::{home, launcher, remote};
use tendle_core::{Code, Error};

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    // Before anything else: it forks, so it must have no thread, and each keeper would have to copy
    // the scattered pages that parsing a command line leaves.
    if arguments.get(1).is_some_and(|verb| verb == "keeper") {
        let revive = arguments.get(2).is_some_and(|flag| flag == "--revive");
        return verbs::keeper::execute(revive)
            .map_or_else(|error| report(error, false), |()| ExitCode::SUCCESS);
    }
    verbs::completions::answer_if_asked();
    if let Some(args) = verbs::app::wanted(&arguments) {
        return verbs::app::execute(args).map_or_else(|error| report(error, false), ExitCode::from);
    }
    let parsed = cli::parse(&arguments);
    let may_remind = parsed.as_ref().is_ok_and(verbs::update::reminder::is_welcome);
    let outcome = match parsed {
        Ok(cli) => verbs::dispatch(cli.verb, cli.json, cli.server.as_deref())
            .map_err(|error| (error, cli.json)),
        Err(error) => {
            let wants_json =
                arguments.iter().take_while(|each| *each != "--").any(|each| each == "--json");
            if !wants_json
                || matches!(error.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayVersion)
            {
                error.exit();
            }
            let text = error.to_string();
            let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            Err((Error::new(Code::Usage, cause.trim(), "run the command with --help"), true))
        }
    };
    if may_remind && outcome.is_ok() {
        verbs::update::reminder::give();
    }
    outcome.map_or_else(|(error, json)| report(error, json), ExitCode::from)
}

fn report(error: Error, json: bool) -> ExitCode {
    let code = exit_code(error.code);
    output::to_stderr(&match json {
        true => output::json_line(&Failure::from(error)),
        false => format!(
            "error: {}\nhint: {}\n",
            output::safe(&error.message),
            output::safe(&error.hint)
        ),
    });
    code.into()
}

fn exit_code(code: Code) -> u8 {
    match code {
        Code::Usage
        | Code::UnknownKind
        | Code::InvalidName
        | Code::DuplicateName
        | Code::UnknownConfigKey
        | Code::UnsetConfigKey => 2,
        Code::NotFound | Code::ModelMissing | Code::CommandNotFound | Code::AgentMissing => 3,
        Code::WrongState => 4,
        Code::Unsupported | Code::NoAgent | Code::NoSandbox | Code::MemoryNotSaved => 5,
        Code::TimedOut => 6,
        Code::BudgetSpent | Code::Unpriced => 7,
        Code::NotPermitted | Code::NotSignedIn | Code::LimitReached | Code::ForgeToken => 8,
        Code::Unreachable | Code::DaemonMismatch | Code::ServerUnreachable | Code::ClientTooOld => {
            9
        }
        _ => 1,
    }
}
