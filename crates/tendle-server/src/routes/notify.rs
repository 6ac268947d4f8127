//! Where the caller is notified.

use std::sync::Arc;

use axum::{
    Router,
    routing::{get, post},
};
use tendle_api::notify::Set;

use super::Shared;
use crate::{
    Server,
    extract::{Caller, Json},
    reply::{Reply, document},
};

pub fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/v1/notify", get(show).post(set).delete(unset))
        .route("/v1/notify/test", post(test))
}

async fn show(server: Shared, caller: Caller) -> Reply {
    document(server.engine.notifier(caller.0))
}

async fn set(server: Shared, caller: Caller, set: Json<Set>) -> Reply {
    document(server.engine.set_notifier(caller.0, set.0).await)
}

async fn unset(server: Shared, caller: Caller) -> Reply {
    document(server.engine.unset_notifier(caller.0).await)
}

async fn test(server: Shared, caller: Caller) -> Reply {
    document(server.engine.test_notifier(caller.0).await)
}
