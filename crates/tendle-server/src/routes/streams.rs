//! Routes that carry bytes: a program's input and output, commands beside it, and uploads.

use std::sync::Arc;

use axum::{
    Router,
    body::Body,
    extract::DefaultBodyLimit,
    response::IntoResponse,
    routing::{get, post},
};
use tendle_api::{
    exec::Exec,
    run::{Follow, MAX_INPUT_BYTES, OFFSET_HEADER, Position, Resize, Upload},
    session::Target,
};
use tendle_core::Error;
use tokio_util::io::SyncIoBridge;

use super::Shared;
use crate::{
    Server,
    extract::{Caller, Json, Named, Query, Raw, Upgrade},
    reply::{Reply, document},
};

pub fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/v1/sessions/{session}/input", post(input))
        .route("/v1/sessions/{session}/type", post(type_in))
        .layer(DefaultBodyLimit::max(MAX_INPUT_BYTES))
        .route("/v1/sessions/{session}/output", get(output))
        .route("/v1/sessions/{session}/resize", post(resize))
        .route("/v1/sessions/{session}/exec", post(exec))
        .route("/v1/uploads", post(upload))
}

async fn input(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    at: Query<Position>,
    bytes: Raw,
) -> Reply {
    document(server.engine.input(caller.0, &session.0, at.0, bytes.0.into()).await)
}

async fn type_in(server: Shared, caller: Caller, session: Named<Target>, bytes: Raw) -> Reply {
    document(server.engine.type_in(caller.0, &session.0, bytes.0.into()).await)
}

async fn resize(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    resize: Json<Resize>,
) -> Reply {
    document(server.engine.resize(caller.0, &session.0, resize.0).await)
}

async fn output(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    follow: Query<Follow>,
) -> Reply {
    let reader = server.engine.output(caller.0, &session.0, follow.0)?;
    let header = [(OFFSET_HEADER, reader.offset.to_string())];
    let frames = futures_util::stream::try_unfold(reader, async |mut reader| {
        Ok::<_, Error>(reader.next().await?.map(|frames| (frames, reader)))
    });
    Ok((header, Body::from_stream(frames)).into_response())
}

async fn exec(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    upgrade: Upgrade,
    exec: Json<Exec>,
) -> Reply {
    let channel = server.engine.exec(caller.0, &session.0, exec.0).await?;
    Ok(upgrade.then(|client| channel.join(client)))
}

async fn upload(server: Shared, caller: Caller, upgrade: Upgrade, upload: Json<Upload>) -> Reply {
    Ok(upgrade.then(async move |client| {
        server.engine.upload(caller.0, upload.0, SyncIoBridge::new(client)).await
    }))
}
