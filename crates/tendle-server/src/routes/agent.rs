//! Instructions, the queue and approvals.

use axum::{Extension, extract::ConnectInfo};
use tendle_api::{
    agent::{Steer, Tell, Which},
    approval::{self, Decide, EndGate, Gate, Watch},
    session::Target,
};
use tendle_core::Name;

use super::Shared;
use crate::{
    Peer,
    extract::{Caller, Json, Named, Query},
    reply::{Reply, document},
    table::{Answer, Table},
};

pub fn table() -> Table {
    Table::new("Agents", 1)
        .post("/v1/sessions/{session}/instructions", tell, "Queue an instruction")
        .get("/v1/sessions/{session}/outcome", outcome, "Wait for an instruction's end")
        .post("/v1/sessions/{session}/interrupt", interrupt, "Cancel the running instruction")
        .get("/v1/sessions/{session}/queue", queue, "Show the queue")
        .post("/v1/sessions/{session}/queue", steer, "Resume, hold, retry or cancel")
        .get("/v1/sessions/{session}/gates", gates, "Show or watch gates")
        .post("/v1/sessions/{session}/gates", open_gate, "Ask a person for a decision")
        .delete("/v1/sessions/{session}/gates", end_gate, "Withdraw a gate")
        .get("/v1/approvals", approvals, "List requests that wait")
        .post("/v1/approvals/{id}", decide, "Allow or refuse a request")
}

async fn tell(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    tell: Json<Tell>,
) -> Reply<impl Answer> {
    document(server.engine.tell(caller.0, &session.0, tell.0).await)
}

async fn outcome(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    which: Query<Which>,
) -> Reply<impl Answer> {
    document(server.engine.outcome(caller.0, &session.0, which.0).await)
}

async fn interrupt(server: Shared, caller: Caller, session: Named<Target>) -> Reply<impl Answer> {
    document(server.engine.interrupt_turn(caller.0, &session.0).await)
}

async fn queue(server: Shared, caller: Caller, session: Named<Target>) -> Reply<impl Answer> {
    document(server.engine.queue(caller.0, &session.0))
}

async fn steer(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    steer: Json<Steer>,
) -> Reply<impl Answer> {
    document(server.engine.steer(caller.0, &session.0, steer.0).await)
}

async fn gates(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    watch: Query<Watch>,
) -> Reply<impl Answer> {
    document(server.engine.gates(caller.0, &session.0, watch.0).await)
}

async fn open_gate(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    gate: Json<Gate>,
) -> Reply<impl Answer> {
    document(server.engine.open_gate(caller.0, &session.0, gate.0).await)
}

async fn end_gate(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    end: Query<EndGate>,
) -> Reply<impl Answer> {
    document(server.engine.end_gate(caller.0, &session.0, end.0).await)
}

async fn approvals(
    server: Shared,
    caller: Caller,
    query: Query<approval::Query>,
) -> Reply<impl Answer> {
    document(server.engine.approvals(caller.0, query.0))
}

async fn decide(
    server: Shared,
    caller: Caller,
    peer: Option<Extension<ConnectInfo<Peer>>>,
    id: Named<Name>,
    decide: Json<Decide>,
) -> Reply<impl Answer> {
    // Over TCP, no process is known.
    let process = peer.and_then(|peer| peer.process);
    document(server.engine.decide(caller.0, process, id.0.as_str(), decide.0).await)
}
