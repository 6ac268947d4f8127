//! Spend, and its limits.

use tendle_api::{budget, session::Target, usage};
use tendle_core::Name;

use super::Shared;
use crate::{
    extract::{Caller, Json, Named, Query},
    reply::{Reply, document},
    table::{Answer, Table},
};

pub fn table() -> Table {
    Table::new("Budgets", 1)
        .get("/v1/sessions/{session}/usage", usage, "Show a session's spend")
        .get("/v1/usage", total_usage, "Show the spend of all sessions")
        .get("/v1/budgets", budgets, "List budgets")
        .post("/v1/budgets/{pool}", set_budget, "Set a pool's limit")
        .delete("/v1/budgets/{pool}", unset_budget, "Clear a pool's limit")
        .post("/v1/budgets/{holder}/raise", raise_budget, "Raise a session's or pool's limit")
}

async fn usage(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    query: Query<usage::Query>,
) -> Reply<impl Answer> {
    document(server.engine.usage(caller.0, &session.0, query.0).await)
}

async fn total_usage(
    server: Shared,
    caller: Caller,
    query: Query<usage::Query>,
) -> Reply<impl Answer> {
    document(server.engine.total_usage(caller.0, query.0).await)
}

async fn budgets(server: Shared, caller: Caller) -> Reply<impl Answer> {
    document(Ok(server.engine.budgets(caller.0)))
}

async fn set_budget(
    server: Shared,
    caller: Caller,
    pool: Named<Name>,
    set: Json<budget::Set>,
) -> Reply<impl Answer> {
    document(server.engine.set_budget(caller.0, pool.0, set.0).await)
}

async fn unset_budget(
    server: Shared,
    caller: Caller,
    pool: Named<Name>,
    unset: Query<budget::Unset>,
) -> Reply<impl Answer> {
    document(server.engine.unset_budget(caller.0, pool.0, unset.0).await)
}

async fn raise_budget(
    server: Shared,
    caller: Caller,
    holder: Named<Name>,
    raise: Json<budget::Raise>,
) -> Reply<impl Answer> {
    document(server.engine.raise_budget(caller.0, holder.0, raise.0).await)
}
