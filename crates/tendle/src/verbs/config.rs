use tendle_api::{
    config::{Change, Query},
    session::Target,
};
use tendle_core::{
    Result,
    config::{Config, secret_of, waits_for_start},
};

use crate::{
    caller::{Caller, entrust},
    cli,
    output::{Printer, safe, table},
    remote::Remote,
};

#[derive(clap::Subcommand)]
pub enum Args {
    /// Set a key. Budgets and rates apply at once
    #[command(after_help = known_keys())]
    Set {
        #[arg(value_parser = cli::session)]
        name: Target,
        key: String,
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Print one key's value, or all that are set
    Get {
        #[arg(value_parser = cli::session)]
        name: Target,
        key: Option<String>,
        /// Show what `secret:` values resolve to here
        #[arg(long)]
        reveal: bool,
    },
    /// Put a key back to its default
    Unset {
        #[arg(value_parser = cli::session)]
        name: Target,
        key: String,
    },
}

fn known_keys() -> String {
    format!(
        "Keys: {}, agent.VARIABLE, label.NAME.\nTimes are seconds, or as in 5m. Sizes are as in 512M. docs/reference.md has the defaults.",
        Config::keys().collect::<Vec<_>>().join(", ")
    )
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    let (name, change) = match args {
        Args::Get { name, key, reveal } => {
            return get(name, Query { key, references: reveal }, remote, out).await;
        }
        Args::Set { name, key, value } => (name, Change { key, value: Some(value) }),
        Args::Unset { name, key } => (name, Change { key, value: None }),
    };
    let entries = remote.persist(async |client| client.configure(&name, &change).await).await?;
    entrust(change.value.iter().map(|value| (&change.key, value)), remote)?;
    let done = if change.value.is_some() { "set" } else { "unset" };
    let when = if waits_for_start(&change.key) { ", from its next start" } else { "" };
    out.print(&entries, |_| format!("{done} {} for {name}{when}\n", safe(&change.key)))
}

async fn get(name: Target, query: Query, remote: &Remote, out: Printer) -> Result<()> {
    let mut found = remote.persist(async |client| client.config(&name, &query).await).await?;
    if query.references {
        let names = found.entries.iter().filter_map(|entry| secret_of(&entry.value));
        let secrets = Caller::new(&remote.home).secrets(names)?;
        for entry in &mut found.entries {
            if let Some(secret) = secret_of(&entry.value).and_then(|name| secrets.get(name)) {
                entry.value.clone_from(&secret.0);
            }
        }
    }
    out.print(&found, |found| match (&query.key, &found.entries[..]) {
        (Some(_), [entry]) => safe(&entry.value) + "\n",
        (_, entries) => {
            table(entries.iter().map(|entry| vec![entry.key.clone(), entry.value.clone()]))
        }
    })
}
