use serde_json::json;
use tendle_client::{
    logins::{Login, Logins},
    oauth::Pending,
    server::{self, Address, Server, Token},
};
use tendle_core::{Code, Error, Result};

use crate::{
    home::Home,
    output::{Printer, json_line, literal, notice, safe, to_stderr},
};

#[derive(clap::Args)]
pub struct Args {
    /// The server's address [default: the one in use]
    url: Option<String>,
}

pub async fn execute(args: Args, flag: Option<&str>, home: &Home, out: Printer) -> Result<()> {
    let address = meant(args.url.as_deref().or(flag), home)?.ok_or_else(|| {
        Error::new(Code::Usage, "login needs a server's address", "run `tendle login URL`")
    })?;
    // Found out before the user has gone to the trouble.
    Logins::read(home)?;
    let server = Server::new(address.clone(), Token::None)?;
    let sign_in = async {
        let pending = server.begin_login().await?;
        to_stderr(&invitation(&pending, out));
        let token = server.finish_login(&pending).await?;
        let signed_in = Server::new(address.clone(), Token::Variable(token.clone()))?;
        Ok((signed_in.carry_on(async |client| client.identity().await).await?, token))
    };
    // `doctor` would be about another server, or this machine.
    let explain = |error| match server.explain(error) {
        error if error.hint.contains("tendle doctor") => {
            Error { hint: "check the address, its port, and whether it is https".into(), ..error }
        }
        error => error,
    };
    let (who, token) = sign_in.await.map_err(explain)?;
    let account = who.account;
    if let Some(old) = Logins::add(home, &address, Login { account: account.clone(), token })? {
        // Nobody has it any more, so it should not stay valid.
        let _ = server.revoke(&old.token).await;
    }
    if !out.json {
        overriding_variable(&address).inspect(|name| {
            notice(&format!("{name} is set, and goes before this login until you unset it"))
        });
    }
    let document = json!({
        "schema_version": 1, "server": address.to_string(), "account": account, "is_admin": who.is_admin,
    });
    out.print(&document, |_| {
        format!(
            "signed in to {address} as {}; commands now go there, unless you add `--server local`\n",
            safe(&account)
        )
    })
}

/// The server that is named, or else the one in use.
pub fn meant(named: Option<&str>, home: &Home) -> Result<Option<Address>> {
    Ok(Server::chosen(home, named)?.map(|server| server.address().clone()))
}

/// On stderr, since stdout is for the one document that says how it ended.
fn invitation(pending: &Pending, out: Printer) -> String {
    let Pending { user_code, verification_uri, verification_uri_complete, expires_in, .. } =
        pending;
    if out.json {
        return json_line(&json!({
            "schema_version": 1, "user_code": user_code, "verification_uri": verification_uri,
            "verification_uri_complete": verification_uri_complete, "expires_in": expires_in,
        }));
    }
    format!(
        "In a browser, open\n  {}\nand approve the code\n  {}\nWaiting for that; Ctrl-C gives up.\n",
        literal(verification_uri_complete.as_ref().unwrap_or(verification_uri)),
        literal(user_code)
    )
}

fn overriding_variable(address: &Address) -> Option<&'static str> {
    match server::variable(server::VARIABLE)?.parse().as_ref() == Ok(address) {
        true => server::variable(server::TOKEN_VARIABLE).map(|_| server::TOKEN_VARIABLE),
        false => Some(server::VARIABLE),
    }
}
