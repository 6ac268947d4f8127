use tendle_api::{checkpoint::Choice, session::Target};
use tendle_core::Result;

use super::{resume::line, save::contents};
use crate::{
    cli,
    output::{Printer, safe},
    progress,
    remote::Remote,
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = cli::session)]
    name: Target,
    /// An id from `tendle checkpoints`
    checkpoint: String,
    /// Start the program again from the checkpoint's files, without its memory
    #[arg(long)]
    files_only: bool,
}

pub async fn execute(
    Args { name, checkpoint, files_only }: Args,
    remote: &Remote,
    out: Printer,
) -> Result<()> {
    let (mut client, choice) = (remote.live().await?, Choice { checkpoint, files_only });
    let restored =
        progress::of_session("restoring", &name, remote, out, client.restore(&name, &choice))
            .await?;
    out.print(&restored, |restored| {
        let held = restored.instance.breach.iter().map(|breach| safe(&breach.to_string()) + "\n");
        let undo = restored.undo.iter().map(|undo| {
            format!("`tendle restore {name} {}` undoes this, with {}\n", undo.id, contents(undo))
        });
        [line(restored)].into_iter().chain(held).chain(undo).collect()
    })
}
