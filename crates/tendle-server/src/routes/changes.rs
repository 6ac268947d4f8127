//! A session's changes to its workspace.

use std::convert::Infallible;

use axum::{body::Body, response::IntoResponse};
use tendle_api::{changes::Span, session::Target};

use super::Shared;
use crate::{
    extract::{Caller, Json, Named},
    reply::{Reply, document},
};

pub async fn stream(server: Shared, caller: Caller, session: Named<Target>) -> Reply {
    let mut frames = server.engine.changes(caller.0, &session.0).await?;
    let frames = futures_util::stream::poll_fn(move |context| {
        frames.poll_recv(context).map(|frame| frame.map(Ok::<_, Infallible>))
    });
    Ok(Body::from_stream(frames).into_response())
}

pub async fn destination(server: Shared, caller: Caller, session: Named<Target>) -> Reply {
    document(server.engine.destination(caller.0, &session.0))
}

pub async fn mark_applied(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    span: Json<Span>,
) -> Reply {
    document(server.engine.mark_applied(caller.0, &session.0, span.0).await)
}
