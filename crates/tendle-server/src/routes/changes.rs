//! A session's changes to its workspace.

use tendle_api::{changes::Span, session::Target};

use super::Shared;
use crate::{
    extract::{Caller, Json, Named},
    reply::{Reply, Stream, document},
    table::{Answer, Table},
};

pub fn table() -> Table {
    Table::new("Workspaces", 1)
        .get("/v1/sessions/{session}/changes", stream, "Stream the workspace's changes")
        .get("/v1/sessions/{session}/original", destination, "Say where changes belong")
        .post("/v1/sessions/{session}/original", mark_applied, "Mark changes as applied")
}

async fn stream(server: Shared, caller: Caller, session: Named<Target>) -> Reply<Stream> {
    Ok(server.engine.changes(caller.0, &session.0).await?.into())
}

async fn destination(server: Shared, caller: Caller, session: Named<Target>) -> Reply<impl Answer> {
    document(server.engine.destination(caller.0, &session.0))
}

async fn mark_applied(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    span: Json<Span>,
) -> Reply<impl Answer> {
    document(server.engine.mark_applied(caller.0, &session.0, span.0).await)
}
