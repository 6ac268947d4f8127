//! The subcommands that print a link for somebody else to open.

use tendle_api::invitation::Invite;
use tendle_core::{Name, Result};

use crate::{
    output::{Printer, notice, safe},
    remote::Remote,
};

#[derive(clap::Subcommand)]
pub enum Args {
    /// Make an account, and print the link with which its person chooses a password
    Invite {
        name: Name,
        /// As an administrator, who can run anything on the server's machine
        #[arg(long)]
        admin: bool,
    },
    /// End an account's password and tokens, and print a link for a new password
    ResetPassword { name: Name },
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    let link = match args {
        Args::Invite { name, admin } => {
            let invite = Invite { name, is_admin: admin, seconds: None };
            remote.persist(async |client| client.invite(&invite).await).await?
        }
        Args::ResetPassword { name } => remote.live().await?.reset_password(&name).await?,
    };
    if !out.json {
        let (account, until) = (&link.account, &link.expires_at);
        notice(&format!("send this link to {account} alone; it works once, until {until:.19}Z"));
    }
    out.print(&link, |link| safe(&link.link) + "\n")
}
