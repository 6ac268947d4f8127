use tendle_core::Result;

use super::show::Args;
use crate::{output::Printer, remote::Remote};

pub async fn execute(Args { name }: Args, remote: &Remote, out: Printer) -> Result<()> {
    let show = remote.live().await?.interrupt_turn(&name).await?;
    out.print(&show, |show| format!("{} is told to end its turn\n", show.instance.name))
}
