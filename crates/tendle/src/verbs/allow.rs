use tendle_api::{config::Allow, session::Target};
use tendle_core::{Result, config::ALLOW_KEY};

use crate::{
    cli,
    output::{Printer, safe},
    remote::Remote,
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = cli::session)]
    name: Target,
    /// Such as example.com, '*.example.com', localhost:5432, or '*' for the public internet
    #[arg(required = true, value_name = "HOST[:PORT]")]
    hosts: Vec<String>,
}

pub async fn execute(Args { name, hosts }: Args, remote: &Remote, out: Printer) -> Result<()> {
    let allow = Allow { hosts };
    let config = remote.persist(async |client| client.allow(&name, &allow).await).await?;
    out.print(&config, |config| {
        let allowed = config.entries.iter().filter(|entry| entry.key == ALLOW_KEY);
        allowed.map(|entry| format!("{name} may reach {}\n", safe(&entry.value))).collect()
    })
}
