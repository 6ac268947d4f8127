use tendle_api::{Client, run::Start, session::Target};
use tendle_core::{Code, Result, lifecycle::StateName};

use super::{
    batch::Batch,
    start::prepare,
    stop::{Args, until_stopped},
};
use crate::{caller::Caller, output::Printer, remote::Remote};

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    // Without names, what was stopped, parked or never started stays so.
    let targets = args
        .selection
        .targets(remote, |state| {
            !matches!(state, StateName::Registered | StateName::Stopped | StateName::Parked)
        })
        .await?;
    let caller = Caller::of(remote);
    let stop = async |client: &mut Client, target: &Target| {
        // What would keep it from starting is found out while the program still runs.
        let start = prepare(client, target, &caller, remote).await?;
        client.start(target, &Start { rehearse: true, ..start.clone() }).await?;
        match client.stop(target, args.stop()).await {
            Err(error) if error.code != Code::WrongState => Err(error),
            _ => Ok((target.clone(), start)),
        }
    };
    let stopping = Batch::of(&targets, remote, stop).await?;
    let started = stopping.then(remote, async |client, (target, start)| {
        until_stopped(target, remote).await?;
        client.start(target, start).await
    });
    started.await?.finish(out)
}
