//! Links that sign a browser in to the web console.

use axum::Extension;
use tendle_accounts::{Reach, TICKET_LIFE};
use tendle_api::{
    Version,
    console::{Closed, Link, Open},
};
use tendle_core::{Code, Error, Owner};

use super::{
    Shared,
    token::{Current, holder},
};
use crate::{
    entrance::{console::PATH, now, visitor::Visitor},
    extract::{Caller, Json},
    reply::{Reply, document},
    table::{Answer, Table},
};

pub fn table() -> Table {
    Table::new("Console", 3)
        .post("/v1/console", open, "Make a link that signs a browser in, once")
        .delete("/v1/console", close, "Sign every browser out; on the socket, also stop listening")
}

async fn open(
    server: Shared,
    caller: Caller,
    current: Current,
    visitor: Option<Extension<Visitor>>,
    open: Json<Open>,
) -> Reply<impl Answer> {
    let Open { port, account } = open.0;
    let (owner, url, accounts) = if current.is_none() && account.is_none() {
        let (site, accounts) = server.open_console(port).await?;
        (caller.0, site.url.clone(), accounts)
    } else if port.is_some() {
        let message = "a team's console is at its server's address";
        return Err(Error::new(Code::Usage, message, "leave out --port").into());
    } else {
        let url = match visitor {
            Some(visitor) => visitor.0.url,
            None => server.entrance.url().await?,
        };
        (holder(&server, &current, account.as_ref())?, url, server.entrance.accounts()?.clone())
    };
    let code = accounts.tickets.lock().make(owner, current.map(|it| it.0.0), now());
    document(Ok(Link {
        schema_version: Version,
        is_loopback: crate::entrance::is_on_loopback(&url),
        link: format!("{url}{PATH}#code={code}"),
        url: url + PATH,
        expires_at: now().plus(TICKET_LIFE).to_string(),
    }))
}

async fn close(server: Shared, caller: Caller) -> Reply<impl Answer> {
    let signed_out = if caller.0 == Owner::LOCAL {
        server.close_console().await?
    } else {
        let accounts = server.entrance.accounts()?;
        let tokens = accounts.tokens(Some(caller.0), now());
        accounts.revoke_consoles(caller.0).await?;
        tokens.iter().filter(|token| token.reach == Reach::Console).count()
    };
    document(Ok(Closed { schema_version: Version, signed_out }))
}
