use tendle_api::{Client, config::Query, run::Start, session::Target};
use tendle_client::grants::Grant;
use tendle_core::{Code, Error, Result, config::Config, lifecycle::StateName};

use super::batch::{Batch, Selection};
use crate::{
    caller::{Caller, wishes},
    output::Printer,
    remote::Remote,
};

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
        (args.selection.targets(remote, StateName::is_idle).await?, Caller::of(remote));
    let start = async |client: &mut Client, target: &Target| {
        let start = prepare(client, target, &caller, remote).await?;
        client.start(target, &start).await
    };
    Batch::of(&targets, remote, start).await?.finish(out)
}

/// Finds the variables and secrets that the session's config names.
pub async fn prepare(
    client: &mut Client,
    target: &Target,
    caller: &Caller,
    remote: &Remote,
) -> Result<Start> {
    let entries = client.config(target, &Query { key: None, references: true }).await?.entries;
    let values: std::collections::BTreeMap<_, _> =
        entries.into_iter().map(|entry| (entry.key, entry.value)).collect();
    let named = |error: Error| Error {
        message: format!("session '{target}' cannot start: {}", error.message),
        ..error
    };
    let config = Config::try_from(values)?;
    match remote.withheld(wishes(&config))?.first() {
        Some(grant) => Err(named(withheld(grant, target))),
        None => caller.start(&config).map_err(named),
    }
}

/// The config comes from the server, which could ask for anything that the user has.
fn withheld(grant: &Grant, target: &Target) -> Error {
    let message =
        format!("it asks for {grant}, which you have not given this server from this machine");
    let hint = format!(
        "see `tendle config get {target}`; to agree, set that key again with `tendle config set`, or else unset it"
    );
    Error::new(Code::NotPermitted, message, hint)
}
