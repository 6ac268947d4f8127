use std::time::Duration;

use tendle_api::session::{Show, Stop, Target, Wait};
use tendle_core::{Result, lifecycle::StateName};

use super::batch::{Batch, Selection};
use crate::{cli, output::Printer, remote::Remote};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub selection: Selection,
    /// Seconds until SIGKILL [default: 30, or 2 if it is paused]
    #[arg(long, value_name = "SECS", value_parser = cli::seconds)]
    timeout: Option<Duration>,
}

impl Args {
    pub fn stop(&self) -> Stop {
        Stop { grace_ms: self.timeout.map(|grace| grace.as_millis() as u64) }
    }
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    // Without names, what is parked stays so: it has no process, and would lose its place.
    let targets = args
        .selection
        .targets(remote, |state| !state.is_idle() && state != StateName::Parked)
        .await?;
    // All are told first, so that their grace periods run together.
    let told =
        Batch::of(&targets, remote, async |client, target| client.stop(target, args.stop()).await)
            .await?;
    told.then(remote, async |_, show| until_stopped(&Target::Id(show.instance.id), remote).await)
        .await?
        .finish(out)
}

pub async fn until_stopped(target: &Target, remote: &Remote) -> Result<Show> {
    remote.persist(async |client| client.wait(target, Wait::default()).await).await
}
