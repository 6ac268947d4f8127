//! Saving sessions, and going on from what was saved.

use std::sync::Arc;

use axum::{
    Router,
    routing::{get, post},
};
use tendle_api::{
    checkpoint::{Choice, Extent, Fork, Verify},
    session::Target,
};

use super::Shared;
use crate::{
    Server,
    extract::{Admin, Caller, Json, Named, Query},
    reply::{Reply, document},
};

pub fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/v1/sessions/{session}/checkpoints", get(list).post(save).delete(delete))
        .route("/v1/sessions/{session}/park", post(park))
        .route("/v1/sessions/{session}/resume", post(resume))
        .route("/v1/sessions/{session}/restore", post(restore))
        .route("/v1/sessions/{session}/forks", post(fork))
        .route("/v1/sessions/{session}/progress", get(progress))
        .route("/v1/store/verify", post(verify))
        .route("/v1/store/collect", post(collect))
}

async fn list(server: Shared, caller: Caller, session: Named<Target>) -> Reply {
    document(server.engine.checkpoints(caller.0, &session.0))
}

async fn save(server: Shared, caller: Caller, session: Named<Target>) -> Reply {
    document(server.engine.save(caller.0, &session.0).await)
}

async fn delete(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    choice: Query<Choice>,
) -> Reply {
    document(server.engine.delete_checkpoint(caller.0, &session.0, choice.0).await)
}

async fn park(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    extent: Json<Extent>,
) -> Reply {
    document(server.engine.park(caller.0, &session.0, extent.0).await)
}

async fn resume(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    extent: Json<Extent>,
) -> Reply {
    document(server.engine.resume(caller.0, &session.0, extent.0).await)
}

async fn restore(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    choice: Json<Choice>,
) -> Reply {
    document(server.engine.restore(caller.0, &session.0, choice.0).await)
}

async fn fork(server: Shared, caller: Caller, session: Named<Target>, fork: Json<Fork>) -> Reply {
    document(server.engine.fork(caller.0, &session.0, fork.0).await)
}

async fn progress(server: Shared, caller: Caller, session: Named<Target>) -> Reply {
    document(server.engine.progress(caller.0, &session.0))
}

async fn verify(server: Shared, caller: Caller, verify: Json<Verify>) -> Reply {
    document(server.engine.verify(caller.0, verify.0).await)
}

async fn collect(server: Shared, _: Admin) -> Reply {
    document(server.engine.collect().await)
}
