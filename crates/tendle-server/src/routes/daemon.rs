//! The daemon itself, and what has happened in it.

use tendle_api::{events, status};

use super::Shared;
use crate::{
    extract::{Caller, Operator, Query},
    reply::{Reply, document, lines},
    table::{Answer, Table},
};

pub fn table() -> Table {
    Table::new("Daemon", 1)
        .get("/v1/daemon", daemon, "Show the daemon's version")
        .post("/v1/daemon/stop", stop_daemon, "Stop the daemon, and leave sessions running")
        .get("/v1/status", status, "Show what needs attention")
        .get("/v1/checks", checks, "Run the daemon's checks")
        .get("/v1/events", events, "Read or follow events")
}

async fn daemon(server: Shared, caller: Caller) -> Reply<impl Answer> {
    let mut status = server.status.clone();
    if !server.engine.is_admin(caller.0) {
        (status.pid, status.home) = Default::default();
    }
    document(Ok(status))
}

async fn stop_daemon(server: Shared, _: Operator) -> Reply<impl Answer> {
    server.stop.notify_one();
    document(Ok(server.status.clone()))
}

async fn status(server: Shared, caller: Caller, query: Query<status::Query>) -> Reply<impl Answer> {
    document(Ok(server.engine.status(caller.0, query.0).await))
}

async fn checks(server: Shared, caller: Caller) -> Reply<impl Answer> {
    document(Ok(server.engine.checks(caller.0).await))
}

async fn events(server: Shared, caller: Caller, query: Query<events::Query>) -> Reply<impl Answer> {
    let reader = server.engine.events(caller.0, query.0).await?;
    lines(reader, |mut reader| async { (reader.next().await, reader) })
}
