use std::{
    collections::BTreeMap,
    io::{self, IsTerminal, Read},
};

use tendle_api::notify::{Set, Show};
use tendle_core::{Context, Result, config::Config, provider::Secret, sandbox::USUAL_PATH};

use super::{checks, key};
use crate::{
    caller::Caller,
    output::{Printer, table},
    remote::Remote,
};

/// What a program needs to reach the user's desktop.
const DESKTOP: [&str; 5] =
    ["DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"];
/// More than a URL may have, and the daemon says so.
const MAX_READ_BYTES: u64 = 128 << 10;

#[derive(clap::Subcommand)]
pub enum Args {
    /// Say where notifications go, in place of whatever was set
    #[command(group = clap::ArgGroup::new("channel").required(true).multiple(true))]
    Set {
        /// Run this with sh. It gets JSON on stdin, $TENDLE_SESSION and $TENDLE_MESSAGE
        #[arg(long, value_name = "SHELL", group = "channel")]
        command: Option<String>,
        /// POST the JSON here. With -, the URL is read from stdin and stays out of your history
        #[arg(long, value_name = "URL|-", group = "channel")]
        url: Option<String>,
        /// Also when an agent has finished all its instructions
        #[arg(long)]
        when_done: bool,
    },
    /// Show where notifications go
    Show,
    /// Send no more notifications
    Unset,
    /// Deliver a notification now, and say how that went
    Test,
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    let show = match args {
        Args::Set { command, url, when_done } => {
            let url = url.map(|url| if url == "-" { read_url() } else { Ok(url) }).transpose()?;
            let environment =
                command.as_ref().map(|_| environment(remote)).transpose()?.unwrap_or_default();
            let set = Set { command, environment, url: url.map(Secret), when_done };
            remote.persist(async |client| client.set_notifier(&set).await).await?
        }
        Args::Show => remote.persist(async |client| client.notifier().await).await?,
        Args::Unset => remote.persist(async |client| client.unset_notifier().await).await?,
        Args::Test => {
            return checks::report(remote.live().await?.test_notifier().await?.checks, out);
        }
    };
    out.print(&show, describe)
}

fn environment(remote: &Remote) -> Result<BTreeMap<String, Secret>> {
    // The command runs on the server, which has neither this desktop nor these folders.
    if remote.server.is_some() {
        return Ok([("PATH".into(), Secret(USUAL_PATH.into()))].into());
    }
    let mut caller = Caller::new(&remote.home);
    let mut environment = caller.start(&Config::default())?.environment;
    let desktop = DESKTOP.iter().filter_map(|name| caller.variables.remove_entry(*name));
    environment.extend(desktop.map(|(name, value)| (name, Secret(value))));
    // The command starts elsewhere.
    environment.remove("PWD");
    Ok(environment)
}

fn read_url() -> Result<String> {
    let text = match io::stdin().is_terminal() {
        true => key::prompt("webhook URL"),
        false => io::read_to_string(io::stdin().take(MAX_READ_BYTES)),
    };
    text.doing("read the URL from stdin")
}

fn describe(show: &Show) -> String {
    let Some(notifier) = &show.notify else {
        return "No notifications. Get them with `tendle notify set`.\n".into();
    };
    let done = if notifier.when_done { ", and when an agent is done" } else { "" };
    let rows = [
        ("command", notifier.command.clone()),
        ("webhook", notifier.url.clone()),
        ("when", Some(format!("something needs you{done}"))),
    ];
    let failures = notifier.failures.iter().map(|error| ("last time", Some(error.message.clone())));
    let rows = rows
        .into_iter()
        .chain(failures)
        .filter_map(|(label, value)| Some(vec![label.into(), value?]));
    table(rows) + "Try it with `tendle notify test`.\n"
}
