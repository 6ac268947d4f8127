use tendle_api::{run::Send, session::Target};
use tendle_core::Result;

use crate::{cli, output::Printer, remote::Remote};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = cli::session)]
    name: Target,
    #[arg(allow_hyphen_values = true)]
    text: String,
}

pub async fn execute(Args { name, text }: Args, remote: &Remote, out: Printer) -> Result<()> {
    let show = remote.live().await?.send_text(&name, &Send { text }).await?;
    out.print(&show, |_| format!("sent to {name}\n"))
}
