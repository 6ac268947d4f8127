use std::time::Duration;

use tendle_api::session::{Stop, Target, Wait};
use tendle_core::Result;

use super::batch::Batch;
use crate::{cli, output::Printer, remote::Remote};

#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "NAME", value_parser = cli::session)]
    names: Vec<Target>,
    /// Seconds from SIGTERM to SIGKILL [default: 30]
    #[arg(long, value_name = "SECS", value_parser = cli::seconds)]
    timeout: Option<Duration>,
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    let (mut batch, mut client) = (Batch::default(), remote.live().await?);
    let stop = Stop { grace_ms: args.timeout.map(|grace| grace.as_millis() as u64) };
    // All are told first, so that their grace periods run together.
    for name in &args.names {
        batch.add(client.stop(name, stop).await);
    }
    for instance in &mut batch.instances {
        let target = Target::Id(instance.id);
        *instance = remote
            .persist(async |client| client.wait(&target, Wait::default()).await)
            .await?
            .instance;
    }
    batch.finish(out)
}
