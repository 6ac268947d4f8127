//! The streams that the terminal app and the console are drawn from.

use tendle_api::{session::Target, transcript};

use super::Shared;
use crate::{
    extract::{Caller, Named, Query},
    reply::{Reply, lines},
    table::{Answer, Table},
};

pub fn table() -> Table {
    Table::new("Watching", 3)
        .get("/v1/fleet", fleet, "Follow every session at a glance, with the events")
        .get(
            "/v1/sessions/{session}/transcript",
            transcript,
            "Read or follow the log as styled lines",
        )
}

async fn fleet(server: Shared, caller: Caller) -> Reply<impl Answer> {
    let reader = server.engine.fleet(caller.0).await?;
    lines(reader, |mut reader| async { (reader.next().await.map(|it| Some(vec![it])), reader) })
}

async fn transcript(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    query: Query<transcript::Query>,
) -> Reply<impl Answer> {
    let reader = server.engine.transcript(caller.0, &session.0, query.0).await?;
    lines(reader, |mut reader| async { (reader.next().await, reader) })
}
