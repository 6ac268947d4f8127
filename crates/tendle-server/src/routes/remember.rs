//! Long-term memory.

use std::{sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;
use tendle_api::{
    Version,
    memory::{
        Call, Change, Embedding, In, Link, MAX_IMPORT_BYTES, Meaning, Model, Patience, Prune,
        Recall, Which, Whole, Write,
    },
};
use tendle_core::{Result, memory::Scope};
use tendle_engine::memory::{Asker, Memory};

use super::Shared;
use crate::{
    extract::{Admin, Caller, Json, Query, Raw},
    reply::{Document, Reply, document, lines},
    table::{Answer, Table},
};

/// A wait takes a thread, which its client's leaving does not free.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

pub fn table() -> Table {
    Table::new("Memory", 1)
        .get("/v1/memory/entries", export, "Export a scope")
        .post("/v1/memory/entries", remember, "Write an entry")
        .post("/v1/memory/import", import, "Import JSON Lines")
        .up_to(MAX_IMPORT_BYTES)
        .post("/v1/memory/recall", recall, "Recall entries for a cue")
        .get("/v1/memory/entry", inspect, "Inspect an entry")
        .post("/v1/memory/entry", change, "Change or forget an entry")
        .get("/v1/memory/edges", graph, "Show an entry's neighbours")
        .post("/v1/memory/edges", link, "Propose, accept or reject an edge")
        .post("/v1/memory/prune", prune, "List or delete faded entries")
        .get("/v1/memory/stats", stats, "Count a scope's entries")
        .post("/v1/memory/tools", tools, "Call a memory tool as an agent")
        .get("/v1/memory/model", embedded, "Show the embedding model")
        .post("/v1/memory/model", choose, "Choose the embedding model")
        .post("/v1/memory/reindex", reindex, "Embed every entry again")
}

async fn ask<T: Serialize + JsonSchema + Send + 'static>(
    server: Shared,
    caller: Caller,
    scope: Scope,
    work: impl FnOnce(&Arc<Memory>, &Asker) -> Result<T> + Send + 'static,
) -> Reply<Document<T>> {
    let asker = server.engine.asker(caller.0, scope);
    document(server.engine.with_memory(move |memory| work(memory, &asker)).await)
}

async fn remember(
    server: Shared,
    caller: Caller,
    Json(In { scope, request }): Json<In<Write>>,
) -> Reply<impl Answer> {
    ask(server, caller, scope, move |memory, asker| memory.remember(asker, request)).await
}

async fn recall(
    server: Shared,
    caller: Caller,
    Json(In { scope, request }): Json<In<Recall>>,
) -> Reply<impl Answer> {
    ask(server, caller, scope, move |memory, asker| memory.recall(asker, request)).await
}

async fn inspect(
    server: Shared,
    caller: Caller,
    Query(In { scope, request }): Query<In<Which>>,
) -> Reply<impl Answer> {
    ask(server, caller, scope, move |memory, asker| memory.inspect(asker, &request.id)).await
}

async fn change(
    server: Shared,
    caller: Caller,
    Json(In { scope, request }): Json<In<Change>>,
) -> Reply<impl Answer> {
    ask(server, caller, scope, move |memory, asker| memory.change(asker, request)).await
}

async fn graph(
    server: Shared,
    caller: Caller,
    Query(In { scope, request }): Query<In<Which>>,
) -> Reply<impl Answer> {
    ask(server, caller, scope, move |memory, asker| memory.graph(asker, &request.id)).await
}

async fn link(
    server: Shared,
    caller: Caller,
    Json(In { scope, request }): Json<In<Link>>,
) -> Reply<impl Answer> {
    ask(server, caller, scope, move |memory, asker| memory.link(asker, request)).await
}

async fn prune(
    server: Shared,
    caller: Caller,
    Json(In { scope, request }): Json<In<Prune>>,
) -> Reply<impl Answer> {
    ask(server, caller, scope, move |memory, asker| memory.prune(asker, request)).await
}

async fn stats(server: Shared, caller: Caller, whole: Query<Whole>) -> Reply<impl Answer> {
    ask(server, caller, whole.0.scope, Memory::stats).await
}

async fn import(
    server: Shared,
    caller: Caller,
    whole: Query<Whole>,
    Raw(bytes): Raw,
) -> Reply<impl Answer> {
    ask(server, caller, whole.0.scope, move |memory, asker| memory.import(asker, &bytes)).await
}

async fn tools(
    server: Shared,
    caller: Caller,
    whole: Query<Whole>,
    Json(call): Json<Call>,
) -> Reply<impl Answer> {
    ask(server, caller, whole.0.scope, move |memory, asker| {
        memory.serve(
            &Asker { name: "an MCP client".into(), is_confined: true, ..asker.clone() },
            call,
        )
    })
    .await
}

async fn export(server: Shared, caller: Caller, whole: Query<Whole>) -> Reply<impl Answer> {
    let asker = server.engine.asker(caller.0, whole.0.scope);
    lines((server.engine.clone(), asker, 0), |(engine, asker, after)| async move {
        let own = asker.clone();
        let page = engine.with_memory(move |memory| memory.export(&own, after)).await;
        let last = page.as_ref().map_or(after, |(_, last)| *last);
        (page.map(|(records, _)| Some(records).filter(|it| !it.is_empty())), (engine, asker, last))
    })
}

async fn about_model(
    server: Shared,
    work: impl FnOnce(&Arc<Memory>) -> Result<Meaning> + Send + 'static,
) -> Reply<Document<Embedding>> {
    let meaning = server.engine.with_memory(work).await;
    document(meaning.map(|meaning| Embedding { schema_version: Version, meaning }))
}

async fn embedded(server: Shared, _: Caller, patience: Query<Patience>) -> Reply<impl Answer> {
    let patience = Duration::from_millis(patience.0.wait_ms).min(LONGEST_WAIT);
    about_model(server, move |memory| memory.embedded(patience)).await
}

async fn choose(server: Shared, _: Admin, Json(model): Json<Model>) -> Reply<impl Answer> {
    about_model(server, move |memory| memory.choose(&model)).await
}

async fn reindex(server: Shared, _: Admin) -> Reply<impl Answer> {
    about_model(server, Memory::reindex).await
}
