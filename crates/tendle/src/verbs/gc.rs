use tendle_core::{Result, shown::size};

use crate::{output::Printer, remote::Remote};

pub async fn execute(remote: &Remote, out: Printer) -> Result<()> {
    let collected = remote.persist(async |client| client.collect().await).await?;
    out.print(&collected, |it| {
        format!("freed {}; checkpoints take {}\n", size(it.freed_bytes), size(it.stored_bytes))
    })
}
