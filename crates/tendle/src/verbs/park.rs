use tendle_api::checkpoint::Extent;
use tendle_core::Result;

use super::{batch::Selection, save};
use crate::{output::Printer, remote::Remote};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Drop the running work: a wake starts the program again from its files
    #[arg(long)]
    files_only: bool,
}

pub async fn execute(
    Args { selection, files_only }: Args,
    remote: &Remote,
    out: Printer,
) -> Result<()> {
    save::each(&selection, "parked", remote, out, async |client, target| {
        client.park(target, Extent { files_only }).await
    })
    .await
}
