//! Accounts, their limits and their credit, and what they share.

use std::sync::Arc;

use axum::{
    Router,
    routing::{get, post},
};
use tendle_api::{
    account::{SetLimits, Stop, Whose},
    credit::{Give, Refund, Setting},
    key::Share,
    toolbox::Toolbox,
    usage,
};
use tendle_core::Name;

use super::Shared;
use crate::{
    Server,
    extract::{Admin, Caller, Json, Named, Operator, Query},
    reply::{Reply, document},
};

pub fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/v1/accounts", get(accounts))
        .route("/v1/accounts/{account}/disable", post(disable))
        .route("/v1/accounts/{account}/enable", post(enable))
        .route("/v1/accounts/{account}/stop", post(stop))
        .route("/v1/limits", get(limits).post(set_limits))
        .route("/v1/spend", get(spend))
        .route("/v1/credit", get(credit))
        .route("/v1/credit/grants", post(grant))
        .route("/v1/credit/refunds", post(refund))
        .route("/v1/credit/setting", post(switch_credit))
        .route("/v1/keys/{key}/share", post(share_key))
        .route("/v1/toolbox", post(set_toolbox))
}

async fn accounts(server: Shared, _: Admin) -> Reply {
    document(Ok(server.engine.list_accounts()))
}

async fn disable(server: Shared, admin: Admin, account: Named<Name>) -> Reply {
    document(server.engine.set_disabled(admin.0, &account.0, true).await)
}

async fn enable(server: Shared, admin: Admin, account: Named<Name>) -> Reply {
    document(server.engine.set_disabled(admin.0, &account.0, false).await)
}

async fn stop(server: Shared, admin: Admin, account: Named<Name>, stop: Json<Stop>) -> Reply {
    document(server.engine.stop_sessions_of(admin.0, &account.0, stop.0).await)
}

async fn limits(server: Shared, caller: Caller, whose: Query<Whose>) -> Reply {
    document(server.engine.limits(caller.0, whose.0))
}

async fn set_limits(server: Shared, admin: Admin, set: Json<SetLimits>) -> Reply {
    document(server.engine.set_limits(admin.0, set.0).await)
}

async fn spend(server: Shared, _: Admin, query: Query<usage::Query>) -> Reply {
    document(server.engine.spend(query.0).await)
}

async fn credit(server: Shared, caller: Caller, whose: Query<Whose>) -> Reply {
    document(server.engine.credit(caller.0, whose.0))
}

async fn grant(server: Shared, _: Admin, give: Json<Give>) -> Reply {
    document(server.engine.grant(give.0).await)
}

async fn refund(server: Shared, _: Admin, refund: Json<Refund>) -> Reply {
    document(server.engine.refund(refund.0).await)
}

async fn switch_credit(server: Shared, _: Admin, setting: Json<Setting>) -> Reply {
    document(server.engine.switch_credit(setting.0).await)
}

async fn share_key(server: Shared, admin: Admin, key: Named<Name>, share: Json<Share>) -> Reply {
    document(server.engine.share_key(admin.0, key.0, share.0).await)
}

async fn set_toolbox(server: Shared, _: Operator, toolbox: Json<Toolbox>) -> Reply {
    document(server.engine.set_toolbox(toolbox.0).await)
}
