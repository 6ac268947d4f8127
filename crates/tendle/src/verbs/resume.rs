use tendle_api::session::Target;
use tendle_core::Result;

use super::batch::Batch;
use crate::{cli, output::Printer, remote::Remote};

#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "NAME", value_parser = cli::session)]
    names: Vec<Target>,
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    let (mut batch, mut client) = (Batch::default(), remote.live().await?);
    for name in &args.names {
        batch.add(client.resume(name).await);
    }
    batch.finish(out)
}
