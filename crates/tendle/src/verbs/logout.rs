use serde_json::json;
use tendle_client::{
    logins::Logins,
    server::{Server, Token},
};
use tendle_core::{Code, Error, Result};

use super::login::meant;
use crate::{home::Home, output::Printer};

#[derive(clap::Args)]
pub struct Args {
    /// The server's address [default: the one in use]
    url: Option<String>,
    /// Forget the token even if the server cannot be told to revoke it
    #[arg(long)]
    force: bool,
}

pub async fn execute(args: Args, flag: Option<&str>, home: &Home, out: Printer) -> Result<()> {
    let (address, logins) = (meant(args.url.as_deref().or(flag), home)?, Logins::read(home)?);
    let Some((address, login)) = address.as_ref().and_then(|it| Some((it, logins.of(it)?))) else {
        let place = address.map_or("is in use".into(), |address| format!("is kept for {address}"));
        let hint = match logins.servers.keys().next() {
            Some(other) => format!("name a server, as in `tendle logout {other}`"),
            None => "nothing is left to do; a token in TENDLE_TOKEN is not a login".into(),
        };
        return Err(Error::new(Code::NotSignedIn, format!("no login {place}"), hint));
    };
    let server = Server::new(address.clone(), Token::None)?;
    let revoked = server.revoke(&login.token).await.map_err(|error| server.explain(error));
    if let (Err(error), false) = (&revoked, args.force) {
        let message = format!("the token is still valid, and so is kept: {}", error.message);
        let hint = "try again later, or forget it unrevoked with `tendle logout --force`";
        return Err(Error::new(error.code, message, hint));
    }
    Logins::remove(home, address)?;
    let document =
        json!({"schema_version": 1, "server": address.to_string(), "revoked": revoked.is_ok()});
    out.print(&document, |_| match revoked {
        Ok(()) => format!("signed out of {address}\n"),
        Err(_) => {
            format!("forgot the token for {address}, where it stays valid until it expires\n")
        }
    })
}
