use tendle_api::{
    checkpoint::{Checkpoint, Choice},
    session::Target,
};
use tendle_core::{Result, shown::size};

use super::save::contents;
use crate::{
    cli,
    output::{Printer, headed},
    remote::Remote,
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = cli::session)]
    name: Target,
    /// Delete this checkpoint first
    #[arg(long, value_name = "ID")]
    delete: Option<String>,
}

pub async fn execute(Args { name, delete }: Args, remote: &Remote, out: Printer) -> Result<()> {
    let list = match delete {
        Some(checkpoint) => {
            remote
                .live()
                .await?
                .delete_checkpoint(&name, &Choice { checkpoint, files_only: false })
                .await?
        }
        None => remote.persist(async |client| client.checkpoints(&name).await).await?,
    };
    let row = |it: &Checkpoint| {
        [
            it.id.clone(),
            it.at.clone(),
            it.cause.to_string(),
            size(it.bytes),
            size(it.added_bytes),
            contents(it),
        ]
    };
    out.print(&list, |list| match list.checkpoints.is_empty() {
        true => format!("No checkpoints. Take one with `tendle save {name}`.\n"),
        false => headed(
            ["ID", "AT", "CAUSE", "SIZE", "ADDED", "HOLDS"],
            list.checkpoints.iter().map(row),
        ),
    })
}
