use tendle_core::{Result, lifecycle::StateName};

use super::batch::{Batch, Selection};
use crate::{output::Printer, remote::Remote};

pub async fn execute(selection: Selection, remote: &Remote, out: Printer) -> Result<()> {
    let targets = selection.targets(remote, |state| state == StateName::Paused).await?;
    Batch::of(&targets, remote, async |client, target| client.resume(target).await)
        .await?
        .finish(out)
}
