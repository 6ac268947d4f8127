//! The subcommands that print a link for somebody to open.

use serde_json::json;
use tendle_api::invitation::{Invite, PASSWORD_PAGE};
use tendle_core::{Code, Error, Name, Result};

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
    /// Print the page on which you change your own password
    ChangePassword,
}

fn password_page(remote: &Remote, out: Printer) -> Result<()> {
    let server = remote.server.as_ref().ok_or_else(|| {
        let message = "on this machine you need no password, and have none";
        Error::new(Code::Usage, message, "add `--server URL`, or run `tendle login URL` first")
    })?;
    let link = format!("{}{PASSWORD_PAGE}", server.address());
    out.print(&json!({"schema_version": 1, "link": link}), |_| {
        format!("In a browser, open\n  {}\n", safe(&link))
    })
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    let link = match args {
        Args::Invite { name, admin } => {
            let invite = Invite { name, is_admin: admin, seconds: None };
            remote.persist(async |client| client.invite(&invite).await).await?
        }
        Args::ChangePassword => return password_page(remote, out),
        Args::ResetPassword { name } => remote.live().await?.reset_password(&name).await?,
    };
    if !out.json {
        let (account, until) = (&link.account, &link.expires_at);
        notice(&format!("send this link to {account} alone; it works once, until {until:.19}Z"));
    }
    out.print(&link, |link| safe(&link.link) + "\n")
}
