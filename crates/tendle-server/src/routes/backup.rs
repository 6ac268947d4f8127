//! The whole state, as one archive.

use std::convert::Infallible;

use axum::{body::Body, response::IntoResponse};

use super::Shared;
use crate::{extract::Caller, reply::Reply};

pub async fn stream(server: Shared, _: Caller) -> Reply {
    let mut pieces = server.engine.backup().await?;
    let pieces = futures_util::stream::poll_fn(move |context| {
        pieces.poll_recv(context).map(|piece| piece.map(Ok::<_, Infallible>))
    });
    Ok(Body::from_stream(pieces).into_response())
}
