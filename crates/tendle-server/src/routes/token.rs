//! An account's tokens.

use std::{sync::Arc, time::Duration};

use axum::Extension;
use tendle_accounts::{Accounts, LOGIN_LIFE, Reach, limit::Attempt};
use tendle_api::{
    Version,
    account::Whose,
    audit::Action,
    token::{Create, Created, Token, Tokens},
};
use tendle_core::{Code, Error, Name, Owner, Result};

use super::Shared;
use crate::{
    Server,
    entrance::{audit::Witness, bearer::Bearer, now, visitor::too_many},
    extract::{Caller, Json, Named, Query},
    reply::{Document, Reply, document},
    table::{Answer, Table},
};

const MAX_DAYS: u64 = 3650;

/// Absent on the server's own socket.
pub(super) type Current = Option<Extension<Bearer>>;

pub fn table() -> Table {
    Table::new("Tokens", 2)
        .get("/v1/tokens", list, "List valid tokens")
        .post("/v1/tokens", create, "Make a named token")
        .delete("/v1/tokens/{token}", revoke, "Revoke a token, by its name or id")
}

/// `None` for everybody, which is what the server's own socket sees.
fn meant(server: &Server, caller: Owner, account: Option<&Name>) -> Result<Option<Owner>> {
    match account {
        None => Ok((caller != Owner::LOCAL).then_some(caller)),
        Some(name)
            if server.engine.is_admin(caller) || server.name_of(caller).as_ref() == Some(name) =>
        {
            Ok(Some(server.engine.account_named(name)?.id))
        }
        Some(_) => Err(Error::new(
            Code::NotPermitted,
            "only an administrator sees another account's tokens",
            "leave out --account",
        )),
    }
}

/// Where `caller` may have tokens: with the team, and for the daemon's own user with its console.
async fn stores(server: &Server, caller: Owner) -> Result<Vec<Arc<Accounts>>> {
    let console = server.console_accounts().await.filter(|_| caller == Owner::LOCAL);
    match (server.entrance.accounts(), console) {
        (Err(error), Some(console)) if error.code == Code::WrongState => Ok(vec![console]),
        (team, console) => Ok([team?.clone()].into_iter().chain(console).collect()),
    }
}

fn valid_in(stores: &[Arc<Accounts>], owner: Option<Owner>) -> Vec<Arc<tendle_accounts::Token>> {
    stores.iter().flat_map(|store| store.tokens(owner, now())).collect()
}

fn report(
    server: &Server,
    tokens: &[Arc<tendle_accounts::Token>],
    current: &Current,
) -> Reply<Document<Tokens>> {
    let describe = |token: &Arc<tendle_accounts::Token>| Token {
        id: token.id,
        account: server.name_of(token.owner),
        name: token.name.clone(),
        created_at: token.created.to_string(),
        expires_at: token.expires.to_string(),
        is_current: current.as_ref().is_some_and(|Extension(Bearer(it))| it.id == token.id),
        is_console: token.reach == Reach::Console,
    };
    document(Ok(Tokens { schema_version: Version, tokens: tokens.iter().map(describe).collect() }))
}

async fn list(
    server: Shared,
    caller: Caller,
    current: Current,
    whose: Query<Whose>,
) -> Reply<impl Answer> {
    let owner = meant(&server, caller.0, whose.0.account.as_ref())?;
    report(&server, &valid_in(&stores(&server, caller.0).await?, owner), &current)
}

/// Whose the new token is to be.
pub(super) fn holder(server: &Server, current: &Current, account: Option<&Name>) -> Result<Owner> {
    match (current, account) {
        // Or one that has leaked could outlive its revocation.
        (Some(Extension(Bearer(token))), _) if token.name.is_some() => Err(Error::new(
            Code::NotPermitted,
            "a named token cannot make another",
            "sign in with `tendle login URL`, and try again",
        )),
        (Some(Extension(Bearer(token))), None) => Ok(token.owner),
        (Some(_), Some(_)) => Err(Error::new(
            Code::NotPermitted,
            "a token for another account can be made only on the server's own machine",
            "leave out --account",
        )),
        (None, None) => Err(Error::new(
            Code::Usage,
            "the local account has no tokens",
            "add `--account NAME`, or sign in with `tendle login URL`",
        )),
        (None, Some(name)) => match server.engine.account_named(name)? {
            account if account.is_disabled => Err(super::invitation::disabled(name)),
            account => Ok(account.id),
        },
    }
}

async fn create(
    server: Shared,
    _: Caller,
    current: Current,
    witness: Witness,
    create: Json<Create>,
) -> Reply<impl Answer> {
    let Create { name, seconds, account, only_credit } = create.0;
    let (accounts, owner) =
        (server.entrance.accounts()?, holder(&server, &current, account.as_ref())?);
    if seconds.is_some_and(|seconds| !(1..=MAX_DAYS * 86_400).contains(&seconds)) {
        let message = format!("a token is valid for between a second and {MAX_DAYS} days");
        return Err(
            Error::new(Code::InvalidValue, message, "give --days a number in that range").into()
        );
    }
    accounts.limits.lock().take(&[Attempt::NewToken(owner)], now()).map_err(too_many)?;
    let life = seconds.map_or(LOGIN_LIFE, Duration::from_secs);
    let reach = if only_credit { Reach::Credit } else { Reach::Everything };
    let (secret, token) = accounts.issue(owner, Some(name.clone()), life, reach, now()).await?;
    witness.saw(Action::TokenCreated, detail(&server, &token));
    let expires_at = token.expires.to_string();
    document(Ok(Created { schema_version: Version, token: secret, id: token.id, name, expires_at }))
}

async fn revoke(
    server: Shared,
    caller: Caller,
    current: Current,
    witness: Witness,
    named: Named<Name>,
    whose: Query<Whose>,
) -> Reply<impl Answer> {
    let (stores, Named(named)) = (stores(&server, caller.0).await?, named);
    let mut tokens = valid_in(&stores, meant(&server, caller.0, whose.0.account.as_ref())?);
    match tokens.iter().find(|token| token.id.to_string() == named.as_str()) {
        Some(token) => tokens = vec![token.clone()],
        None => tokens.retain(|token| token.name.as_ref() == Some(&named)),
    }
    let [token] = &tokens[..] else {
        let (code, count) =
            if tokens.is_empty() { (Code::NotFound, "no") } else { (Code::Usage, "more than one") };
        let message = format!("there is {count} token {named}");
        return Err(Error::new(code, message, "take its id from `tendle token list`").into());
    };
    witness.saw(Action::TokenRevoked, detail(&server, token));
    for store in &stores {
        store.revoke(token.id).await?;
    }
    report(&server, &tokens, &current)
}

fn detail(server: &Server, token: &tendle_accounts::Token) -> String {
    let name = token.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    let account = server.name_of(token.owner).map(|name| format!(" of {name}")).unwrap_or_default();
    format!("{}{name}{account}", token.id)
}
