//! Instructions, the queue and approvals.

use std::sync::Arc;

use axum::{
    Router,
    extract::ConnectInfo,
    routing::{get, post},
};
use tendle_api::{
    agent::{Steer, Tell, Which},
    approval::{self, Decide, EndGate, Gate, Watch},
    session::Target,
};
use tendle_core::Name;

use super::Shared;
use crate::{
    Peer, Server,
    extract::{Caller, Json, Named, Query},
    reply::{Reply, document},
};

pub fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/v1/sessions/{session}/instructions", post(tell))
        .route("/v1/sessions/{session}/outcome", get(outcome))
        .route("/v1/sessions/{session}/interrupt", post(interrupt))
        .route("/v1/sessions/{session}/queue", get(queue).post(steer))
        .route("/v1/sessions/{session}/gates", get(gates).post(open_gate).delete(end_gate))
        .route("/v1/approvals", get(approvals))
        .route("/v1/approvals/{id}", post(decide))
}

async fn tell(server: Shared, caller: Caller, session: Named<Target>, tell: Json<Tell>) -> Reply {
    document(server.engine.tell(caller.0, &session.0, tell.0).await)
}

async fn outcome(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    which: Query<Which>,
) -> Reply {
    document(server.engine.outcome(caller.0, &session.0, which.0).await)
}

async fn interrupt(server: Shared, caller: Caller, session: Named<Target>) -> Reply {
    document(server.engine.interrupt_turn(caller.0, &session.0).await)
}

async fn queue(server: Shared, caller: Caller, session: Named<Target>) -> Reply {
    document(server.engine.queue(caller.0, &session.0))
}

async fn steer(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    steer: Json<Steer>,
) -> Reply {
    document(server.engine.steer(caller.0, &session.0, steer.0).await)
}

async fn gates(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    watch: Query<Watch>,
) -> Reply {
    document(server.engine.gates(caller.0, &session.0, watch.0).await)
}

async fn open_gate(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    gate: Json<Gate>,
) -> Reply {
    document(server.engine.open_gate(caller.0, &session.0, gate.0).await)
}

async fn end_gate(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    end: Query<EndGate>,
) -> Reply {
    document(server.engine.end_gate(caller.0, &session.0, end.0).await)
}

async fn approvals(server: Shared, caller: Caller, query: Query<approval::Query>) -> Reply {
    document(server.engine.approvals(caller.0, query.0))
}

async fn decide(
    server: Shared,
    caller: Caller,
    peer: ConnectInfo<Peer>,
    id: Named<Name>,
    decide: Json<Decide>,
) -> Reply {
    document(server.engine.decide(caller.0, peer.process, id.0.as_str(), decide.0).await)
}
