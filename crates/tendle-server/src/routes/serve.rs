//! Serving a team, and what its administrator sees of that.

use tendle_api::{Identity, Version, audit, serve::Serve};
use tendle_core::Name;

use super::Shared;
use crate::{
    extract::{Admin, Caller, Json, Operator, Query},
    reply::{Reply, document},
    table::{Answer, Table},
};

const DEFAULT_TAIL: u32 = 100;
const MAX_TAIL: u32 = 100_000;

pub fn table() -> Table {
    Table::new("Serving", 2)
        .post("/v1/serve", serve, "Listen for a team, now and after each restart")
        .delete("/v1/serve", stop_serving, "Stop listening, and end every connection")
        .get("/v1/whoami", whoami, "Say whose token this is")
        .get("/v1/audit", audit, "Read the audit log")
}

async fn serve(server: Shared, _: Operator, serve: Json<Serve>) -> Reply<impl Answer> {
    document(server.start_serving(serve.0).await)
}

async fn stop_serving(server: Shared, _: Operator) -> Reply<impl Answer> {
    document(server.stop_serving().await)
}

async fn whoami(server: Shared, caller: Caller) -> Reply<impl Answer> {
    document(Ok(Identity {
        schema_version: Version,
        account: server.name_of(caller.0).map(|name| name.to_string()).unwrap_or_default(),
        is_admin: server.engine.is_admin(caller.0),
        server_version: server.status.version.clone().unwrap_or_default(),
    }))
}

async fn audit(server: Shared, _: Admin, query: Query<audit::Query>) -> Reply<impl Answer> {
    query
        .0
        .account
        .iter()
        .filter(|it| **it != Name::local())
        .try_for_each(|it| server.engine.account_named(it).map(drop))?;
    let tail = query.0.tail.unwrap_or(DEFAULT_TAIL).min(MAX_TAIL);
    let entries = server.entrance.accounts()?.audit(query.0.account, tail).await?;
    document(Ok(audit::Log { schema_version: Version, entries }))
}
