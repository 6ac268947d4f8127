//! Accounts, their limits and their credit, and what they share.

use tendle_accounts::Purpose;
use tendle_api::{
    account::{Account, One, Pending, SetLimits, Stop, Whose},
    credit::{Give, Refund, Setting},
    key::Share,
    toolbox::Toolbox,
    usage,
};
use tendle_core::{Name, Result};

use super::Shared;
use crate::{
    Server,
    entrance::now,
    extract::{Admin, Caller, Json, Named, Operator, Query},
    reply::{Reply, document},
    table::{Answer, Table},
};

pub fn table() -> Table {
    Table::new("Team", 2)
        .get("/v1/accounts", accounts, "List accounts")
        .post("/v1/accounts/{account}/disable", disable, "Disable an account")
        .post("/v1/accounts/{account}/enable", enable, "Enable an account again")
        .post("/v1/accounts/{account}/stop", stop, "Stop an account's sessions")
        .get("/v1/limits", limits, "Show an account's limits")
        .post("/v1/limits", set_limits, "Set limits")
        .get("/v1/spend", spend, "Show spend by account")
        .get("/v1/credit", credit, "Show an account's credit")
        .post("/v1/credit/grants", grant, "Grant credit, once for each id")
        .post("/v1/credit/refunds", refund, "Refund unused credit")
        .post("/v1/credit/setting", switch_credit, "Turn credit on or off")
        .post("/v1/keys/{key}/share", share_key, "Share a key with members, or stop")
        .post("/v1/toolbox", set_toolbox, "Offer the server's tools to members")
}

async fn mark_pending(server: &Server, account: &mut Account) -> Result<()> {
    let owner = server.engine.account_named(&account.name)?.id;
    // An embedder's accounts may never have been served.
    if let Some(accounts) = server.entrance.accounts().ok().filter(|it| !it.has_password(owner)) {
        account.pending = Some(match accounts.open_link(owner, now()).await? {
            Some(Purpose::Reset) => Pending::Reset,
            Some(_) => Pending::Invited,
            None => Pending::NoLink,
        });
    }
    Ok(())
}

async fn marked(server: &Server, mut one: One) -> Result<One> {
    mark_pending(server, &mut one.account).await.map(|()| one)
}

async fn accounts(server: Shared, _: Admin) -> Reply<impl Answer> {
    let mut list = server.engine.list_accounts();
    for account in &mut list.accounts {
        mark_pending(&server, account).await?;
    }
    document(Ok(list))
}

async fn disable(server: Shared, admin: Admin, account: Named<Name>) -> Reply<impl Answer> {
    let owner = server.engine.account_named(&account.0)?.id;
    // The engine refuses the caller's own. Otherwise it marks the account at once, and then takes
    // its time to park, which the tokens do not wait for.
    let revoke =
        async { if owner == admin.0 { Ok(()) } else { server.entrance.revoke_all(owner).await } };
    let disable = server.engine.set_disabled(admin.0, &account.0, true);
    let (disabled, revoked) = tokio::join!(biased; disable, revoke);
    document(marked(&server, revoked.and(disabled)?).await)
}

async fn enable(server: Shared, admin: Admin, account: Named<Name>) -> Reply<impl Answer> {
    // A crash may have come between the mark and the revocation.
    let record = server.engine.account_named(&account.0)?;
    if record.is_disabled {
        server.entrance.revoke_all(record.id).await?;
    }
    document(marked(&server, server.engine.set_disabled(admin.0, &account.0, false).await?).await)
}

async fn stop(
    server: Shared,
    admin: Admin,
    account: Named<Name>,
    stop: Json<Stop>,
) -> Reply<impl Answer> {
    document(
        marked(&server, server.engine.stop_sessions_of(admin.0, &account.0, stop.0).await?).await,
    )
}

async fn limits(server: Shared, caller: Caller, whose: Query<Whose>) -> Reply<impl Answer> {
    document(server.engine.limits(caller.0, whose.0))
}

async fn set_limits(server: Shared, admin: Admin, set: Json<SetLimits>) -> Reply<impl Answer> {
    document(server.engine.set_limits(admin.0, set.0).await)
}

async fn spend(server: Shared, _: Admin, query: Query<usage::Query>) -> Reply<impl Answer> {
    document(server.engine.spend(query.0).await)
}

async fn credit(server: Shared, caller: Caller, whose: Query<Whose>) -> Reply<impl Answer> {
    document(server.engine.credit(caller.0, whose.0))
}

async fn grant(server: Shared, _: Admin, give: Json<Give>) -> Reply<impl Answer> {
    document(server.engine.grant(give.0).await)
}

async fn refund(server: Shared, _: Admin, refund: Json<Refund>) -> Reply<impl Answer> {
    document(server.engine.refund(refund.0).await)
}

async fn switch_credit(server: Shared, _: Admin, setting: Json<Setting>) -> Reply<impl Answer> {
    document(server.engine.switch_credit(setting.0).await)
}

async fn share_key(
    server: Shared,
    admin: Admin,
    key: Named<Name>,
    share: Json<Share>,
) -> Reply<impl Answer> {
    document(server.engine.share_key(admin.0, key.0, share.0).await)
}

async fn set_toolbox(server: Shared, _: Operator, toolbox: Json<Toolbox>) -> Reply<impl Answer> {
    document(server.engine.set_toolbox(toolbox.0).await)
}
