use tendle_api::session::{Remove, Target};
use tendle_core::Result;

use crate::{cli, output::Printer, remote::Remote};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = cli::session)]
    name: Target,
    /// Stop it first, if it has not ended
    #[arg(long)]
    force: bool,
    /// Delete its agent_home directory too
    #[arg(long)]
    delete: bool,
    /// Keep that directory, which is the default
    #[arg(long, conflicts_with = "delete")]
    retain: bool,
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    let removed = remote
        .live()
        .await?
        .remove(&args.name, Remove { force: args.force, delete: args.delete })
        .await?;
    out.print(&removed, |removed| format!("{} removed\n", removed.instance))
}
