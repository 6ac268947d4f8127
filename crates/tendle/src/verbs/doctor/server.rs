//! The way to a team's server. Each check is tried only if the one before it has passed.

use tendle_api::{
    Identity,
    status::{Check, Verdict},
};
use tendle_client::server::{Server, TOKEN_VARIABLE, Token};
use tendle_core::{Code, Error};

use super::{VERSION, inner_checks, not_run, secrets_file, state_directory};
use crate::remote::Remote;

const INNER: [&str; 4] = ["database", "keys", "sandbox", "checkpoints"];

pub async fn checks(server: &Server, remote: &Remote) -> Vec<Check> {
    // One try, since a fault that comes and goes is a finding too.
    let answer = async { server.connect().await?.identity().await }.await;
    let way = match answer {
        Ok(who) => [passed(server, &who), inner_checks(remote).await],
        Err(error) => [failed(server, error), not_run(&INNER, "the server did not let us in")],
    };
    let _ = remote.home.make();
    let own = [state_directory(&remote.home), secrets_file(&remote.home)];
    way.into_iter().flatten().chain(own).collect()
}

fn connected(server: &Server) -> Check {
    let how = if server.address().is_tls { "over TLS" } else { "on this machine's loopback" };
    Check::new("connection", Verdict::Ok, format!("the server answers, {how}"))
}

fn passed(server: &Server, who: &Identity) -> Vec<Check> {
    let role = if who.is_admin { "an administrator" } else { "a member" };
    let account = format!("{}, {role} of {}", who.account, server.address());
    let source = match server.token() {
        Token::Variable(_) => TOKEN_VARIABLE,
        _ => "your login",
    };
    vec![
        Check::new("account", Verdict::Ok, account),
        connected(server),
        Check::new("token", Verdict::Ok, format!("valid, from {source}")),
        version(&who.server_version),
    ]
}

fn failed(server: &Server, error: Error) -> Vec<Check> {
    let address = server.address();
    let account = match server.token() {
        Token::Login { account, .. } => format!("{account} of {address}, going by your last login"),
        Token::Variable(_) => format!("whoever has {TOKEN_VARIABLE} at {address}"),
        Token::None => format!("none at {address}"),
    };
    let (code, mut error) = (error.code, server.explain(error));
    // The usual advice is to come here.
    match code {
        Code::Unreachable => {
            error.hint = "check your network, the address, and that the server runs".into()
        }
        Code::DaemonMismatch => error.hint = "update whichever is older".into(),
        _ => {}
    }
    let failure = |name| vec![Check::of(name, Err::<&str, _>(error))];
    let rest = match code {
        Code::NotSignedIn | Code::NotPermitted | Code::RateLimited => [
            vec![connected(server)],
            failure("token"),
            not_run(&["version"], "there is no valid token"),
        ],
        Code::ClientTooOld | Code::DaemonMismatch => [
            vec![connected(server)],
            not_run(&["token"], "the versions differ"),
            failure("version"),
        ],
        _ => [
            failure("connection"),
            not_run(&["token", "version"], "there is no connection"),
            vec![],
        ],
    };
    [Check::new("account", Verdict::Unknown, account)]
        .into_iter()
        .chain(rest.into_iter().flatten())
        .collect()
}

fn version(theirs: &str) -> Check {
    if theirs == VERSION {
        return Check::new("version", Verdict::Ok, format!("{VERSION}, the server too"));
    }
    let numbers = |text: &str| -> Vec<u64> {
        text.split(['.', '-', '+']).map_while(|part| part.parse().ok()).collect()
    };
    let hint = match numbers(theirs) > numbers(VERSION) {
        true => "run `tendle update`",
        false => "ask the administrator to update the server",
    };
    let message = format!("this is {VERSION}, and the server is {theirs:.40}");
    Check::new("version", Verdict::Warning, message).with_hint(hint)
}
