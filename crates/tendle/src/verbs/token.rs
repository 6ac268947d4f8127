use tendle_api::{
    account::Whose,
    token::{Create, Token, Tokens},
};
use tendle_core::{Name, Result};

use crate::{
    output::{Printer, headed, notice, safe},
    remote::Remote,
};

#[derive(clap::Args)]
pub struct Args {
    /// Another account, for an administrator; `create` takes it only on the server's machine
    #[arg(long, global = true, value_name = "NAME")]
    account: Option<Name>,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token for a script to put in TENDLE_TOKEN, and print it this once
    Create {
        name: Name,
        /// How long it is valid
        #[arg(long, value_name = "N", default_value_t = 90)]
        days: u32,
        /// It can only show, grant and refund credit, as for a payment webhook
        #[arg(long)]
        only_credit: bool,
    },
    /// List the tokens that are valid, those from signing in among them
    List,
    /// End a token, and every connection that uses it
    Revoke {
        #[arg(value_name = "NAME|ID")]
        token: Name,
    },
}

pub async fn execute(Args { account, action }: Args, remote: &Remote, out: Printer) -> Result<()> {
    match action {
        Action::Create { name, days, only_credit } => {
            let create =
                Create { name, seconds: Some(u64::from(days) * 86_400), account, only_credit };
            let created = remote.live().await?.create_token(&create).await?;
            if !out.json {
                notice(&format!(
                    "this token is shown once, and expires on {:.10}",
                    created.expires_at
                ));
            }
            out.print(&created, |created| safe(&created.token) + "\n")
        }
        Action::List => {
            let whose = Whose { account };
            out.print(&remote.persist(async |client| client.tokens(&whose).await).await?, list)
        }
        Action::Revoke { token } => {
            let revoked = remote.live().await?.revoke_token(&token, &Whose { account }).await?;
            out.print(&revoked, |_| format!("revoked {token}\n"))
        }
    }
}

fn list(document: &Tokens) -> String {
    let row = |token: &Token| {
        let kind = if token.is_console { "(console)" } else { "(sign-in)" };
        let name = token.name.as_ref().map_or(kind, Name::as_str);
        [
            token.id.to_string(),
            token.account.as_ref().map_or("-", Name::as_str).into(),
            format!("{name}{}", if token.is_current { ", in use here" } else { "" }),
            format!("{:.10}", token.created_at),
            format!("{:.10}", token.expires_at),
        ]
    };
    match &document.tokens[..] {
        [] => "No tokens. Make one with `tendle token create NAME`.\n".into(),
        tokens => headed(["ID", "ACCOUNT", "NAME", "CREATED", "EXPIRES"], tokens.iter().map(row)),
    }
}
