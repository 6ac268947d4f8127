//! The table of routes.

mod agent;
mod backup;
mod changes;
mod checkpoint;
mod notify;
mod remember;
mod streams;
mod team;

use std::sync::Arc;

use axum::{
    Router,
    extract::{DefaultBodyLimit, State},
    http::{Method, Uri},
    routing::{delete, get, post},
};
use tendle_api::{
    adapter::Register,
    budget, config, events, key, logs, memory,
    run::{Run, Send, Start},
    session::{Filter, Remove, Stop, Target, Wait},
    usage,
};
use tendle_core::{Code, Error, Name};

use crate::{
    Server,
    extract::{Caller, Json, Named, Operator, Query},
    reply::{Refusal, Reply, document, lines},
};

/// Room for the longest command line and environment that Linux starts.
const MAX_REQUEST_BYTES: usize = 8 << 20;

type Shared = State<Arc<Server>>;

pub fn router() -> Router<Arc<Server>> {
    Router::new()
        .route("/v1/daemon", get(daemon))
        .route("/v1/daemon/stop", post(stop_daemon))
        .route("/v1/sessions", get(list).post(run))
        .route("/v1/sessions/{session}", get(show).delete(remove))
        .route("/v1/sessions/{session}/stop", post(stop))
        .route("/v1/sessions/{session}/start", post(start))
        .route("/v1/sessions/{session}/pause", post(pause))
        .route("/v1/sessions/{session}/send", post(send))
        .route("/v1/sessions/{session}/memory", post(attach_memory).delete(detach_memory))
        .route("/v1/sessions/{session}/sigint", post(interrupt))
        .route("/v1/sessions/{session}/wait", get(wait))
        .route("/v1/sessions/{session}/logs", get(logs))
        .route("/v1/sessions/{session}/usage", get(usage))
        .route("/v1/sessions/{session}/config", get(config).post(configure))
        .route("/v1/sessions/{session}/allow", post(allow))
        .route("/v1/sessions/{session}/keys", post(bind_key))
        .route("/v1/sessions/{session}/changes", get(changes::stream))
        .route(
            "/v1/sessions/{session}/original",
            get(changes::destination).post(changes::mark_applied),
        )
        .route("/v1/backups", post(backup::stream))
        .route("/v1/adapters", post(register))
        .route("/v1/status", get(status))
        .route("/v1/checks", get(checks))
        .route("/v1/usage", get(total_usage))
        .route("/v1/events", get(events))
        .route("/v1/keys", get(keys).post(add_key))
        .route("/v1/keys/{key}", delete(remove_key))
        .route("/v1/budgets", get(budgets))
        .route("/v1/budgets/{pool}", post(set_budget).delete(unset_budget))
        .route("/v1/budgets/{holder}/raise", post(raise_budget))
        .merge(agent::routes())
        .merge(checkpoint::routes())
        .merge(notify::routes())
        .merge(remember::routes())
        .merge(streams::routes())
        .merge(team::routes())
        .fallback(unknown)
        .method_not_allowed_fallback(unknown)
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
}

async fn unknown(method: Method, uri: Uri) -> Refusal {
    let message = format!("this daemon has no route {method} {:.200}", uri.path());
    Error::new(
        Code::DaemonMismatch,
        message,
        "after an upgrade, run `tendle daemon restart`; sessions keep running",
    )
    .into()
}

async fn daemon(server: Shared, caller: Caller) -> Reply {
    let mut status = server.status.clone();
    if !server.engine.is_admin(caller.0) {
        (status.pid, status.home) = Default::default();
    }
    document(Ok(status))
}

async fn stop_daemon(server: Shared, _: Operator) -> Reply {
    server.stop.notify_one();
    document(Ok(&server.status))
}

async fn logs(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    query: Query<logs::Query>,
) -> Reply {
    let reader = server.engine.logs(caller.0, &session.0, query.0).await?;
    lines(reader, |mut reader| async { (reader.next().await, reader) })
}

async fn events(server: Shared, caller: Caller, query: Query<events::Query>) -> Reply {
    let reader = server.engine.events(caller.0, query.0).await?;
    lines(reader, |mut reader| async { (reader.next().await, reader) })
}

async fn list(server: Shared, caller: Caller, filter: Query<Filter>) -> Reply {
    document(Ok(server.engine.list(caller.0, &filter.0)))
}

async fn run(server: Shared, caller: Caller, run: Json<Run>) -> Reply {
    document(server.engine.run(caller.0, run.0).await)
}

async fn show(server: Shared, caller: Caller, session: Named<Target>) -> Reply {
    document(server.engine.show(caller.0, &session.0))
}

async fn stop(server: Shared, caller: Caller, session: Named<Target>, stop: Json<Stop>) -> Reply {
    document(server.engine.stop(caller.0, &session.0, stop.0).await)
}

async fn interrupt(server: Shared, caller: Caller, session: Named<Target>) -> Reply {
    document(server.engine.interrupt(caller.0, &session.0).await)
}

async fn wait(server: Shared, caller: Caller, session: Named<Target>, wait: Query<Wait>) -> Reply {
    document(server.engine.wait(caller.0, &session.0, wait.0).await)
}

async fn remove(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    remove: Query<Remove>,
) -> Reply {
    document(server.engine.remove(caller.0, &session.0, remove.0).await)
}

async fn usage(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    query: Query<usage::Query>,
) -> Reply {
    document(server.engine.usage(caller.0, &session.0, query.0).await)
}

async fn total_usage(server: Shared, caller: Caller, query: Query<usage::Query>) -> Reply {
    document(server.engine.total_usage(caller.0, query.0).await)
}

async fn config(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    query: Query<config::Query>,
) -> Reply {
    document(server.engine.config(caller.0, &session.0, query.0))
}

async fn configure(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    change: Json<config::Change>,
) -> Reply {
    document(server.engine.configure(caller.0, &session.0, change.0).await)
}

async fn allow(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    allow: Json<config::Allow>,
) -> Reply {
    document(server.engine.allow(caller.0, &session.0, allow.0).await)
}

async fn keys(server: Shared, caller: Caller) -> Reply {
    document(Ok(server.engine.keys(caller.0)))
}

async fn add_key(server: Shared, caller: Caller, add: Json<key::Add>) -> Reply {
    document(server.engine.add_key(caller.0, add.0).await)
}

async fn remove_key(server: Shared, caller: Caller, key: Named<Name>) -> Reply {
    document(server.engine.remove_key(caller.0, key.0).await)
}

async fn bind_key(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    bind: Json<key::Bind>,
) -> Reply {
    document(server.engine.bind_key(caller.0, &session.0, bind.0).await)
}

async fn budgets(server: Shared, caller: Caller) -> Reply {
    document(Ok(server.engine.budgets(caller.0)))
}

async fn set_budget(
    server: Shared,
    caller: Caller,
    pool: Named<Name>,
    set: Json<budget::Set>,
) -> Reply {
    document(server.engine.set_budget(caller.0, pool.0, set.0).await)
}

async fn unset_budget(
    server: Shared,
    caller: Caller,
    pool: Named<Name>,
    unset: Query<budget::Unset>,
) -> Reply {
    document(server.engine.unset_budget(caller.0, pool.0, unset.0).await)
}

async fn raise_budget(
    server: Shared,
    caller: Caller,
    holder: Named<Name>,
    raise: Json<budget::Raise>,
) -> Reply {
    document(server.engine.raise_budget(caller.0, holder.0, raise.0).await)
}

async fn register(server: Shared, caller: Caller, register: Json<Register>) -> Reply {
    document(server.engine.register(caller.0, register.0).await)
}

async fn start(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    start: Json<Start>,
) -> Reply {
    document(server.engine.start(caller.0, &session.0, start.0).await)
}

async fn pause(server: Shared, caller: Caller, session: Named<Target>) -> Reply {
    document(server.engine.pause(caller.0, &session.0).await)
}

async fn send(server: Shared, caller: Caller, session: Named<Target>, send: Json<Send>) -> Reply {
    document(server.engine.send(caller.0, &session.0, send.0).await)
}

async fn attach_memory(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    attach: Json<memory::Attach>,
) -> Reply {
    document(server.engine.attach_memory(caller.0, &session.0, attach.0).await)
}

async fn detach_memory(server: Shared, caller: Caller, session: Named<Target>) -> Reply {
    document(server.engine.detach_memory(caller.0, &session.0).await)
}

async fn status(server: Shared, caller: Caller) -> Reply {
    document(Ok(server.engine.status(caller.0).await))
}

async fn checks(server: Shared, caller: Caller) -> Reply {
    document(Ok(server.engine.checks(caller.0).await))
}
