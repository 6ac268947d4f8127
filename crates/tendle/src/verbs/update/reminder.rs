//! Tells a person at a terminal of a newer release. A command only ever reads the cache: the
//! network is left to a process that nobody waits for.

use std::{
    env,
    io::{self, IsTerminal},
    process::{Command, Stdio},
    time::SystemTime,
};

use tendle_keeper::{process::detach, tree::MARKER_VARIABLE};
use tendle_update::Owner;

use crate::{
    cli::{Cli, Verb},
    launcher,
    output::notice,
    verbs::{daemon, mcp, version::VERSION},
};

pub fn text(latest: &str, command: &str) -> String {
    format!("version {latest} is out, and this is {VERSION}; run `{command}`")
}

pub fn is_welcome(cli: &Cli) -> bool {
    let is_on = |name| {
        env::var_os(name).is_some_and(|value| !matches!(value.to_str(), Some("" | "0" | "false")))
    };
    let is_machinery = matches!(
        cli.verb,
        Verb::Update(_)
            | Verb::Daemon(daemon::Args::Run { .. })
            | Verb::Mcp(_)
            | Verb::Completions(_)
            | Verb::Feed { .. }
            | Verb::Canary
    );
    !cli.json
        && !is_machinery
        && io::stderr().is_terminal()
        && !["TENDLE_NO_UPDATE_CHECK", "CI", MARKER_VARIABLE].into_iter().any(is_on)
        && !mcp::is_in_sandbox()
}

/// Whatever goes wrong here is none of the command's business.
pub fn give() {
    let (Ok(Some(source)), Ok(binary)) = (super::source(), launcher::program()) else { return };
    let Some(cache) = super::cache(&source) else { return };
    let (known, current) = (cache.latest(), super::current());
    // Written first, so that a dead network too is tried only once an hour.
    if !cache.is_fresh(SystemTime::now()) && cache.write(known.as_ref()).is_ok() {
        let mut check = Command::new(binary);
        check.args(["update", "--check"]).current_dir("/");
        check.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let _ = detach(&mut check).spawn();
    }
    if let Some(latest) = known.filter(|latest| *latest > current) {
        notice(&text(&latest.to_string(), &super::command_of(Owner::of(binary, &current))));
    }
}
