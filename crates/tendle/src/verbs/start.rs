use tendle_api::{Client, config::Query, run::Start, session::Target};
use tendle_core::{Error, Result, config::Config, lifecycle::StateName};

use super::batch::{Batch, Selection};
use crate::{caller::Caller, output::Printer, remote::Remote};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Changes nothing: a started session is always supervised in the background
    #[arg(long)]
    detach: bool,
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    let (targets, caller) =
        (args.selection.targets(remote, StateName::is_idle).await?, Caller::new(&remote.home));
    let start = async |client: &mut Client, target: &Target| {
        let start = prepare(client, target, &caller).await?;
        client.start(target, &start).await
    };
    Batch::of(&targets, remote, start).await?.finish(out)
}

/// Finds the variables and secrets that the session's config names.
pub async fn prepare(client: &mut Client, target: &Target, caller: &Caller) -> Result<Start> {
    let entries = client.config(target, &Query { key: None, references: true }).await?.entries;
    let values: std::collections::BTreeMap<_, _> =
        entries.into_iter().map(|entry| (entry.key, entry.value)).collect();
    let named = |error: Error| Error {
        message: format!("session '{target}' cannot start: {}", error.message),
        ..error
    };
    caller.start(&Config::try_from(values)?).map_err(named)
}
