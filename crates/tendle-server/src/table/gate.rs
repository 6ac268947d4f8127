//! What every request passes on its way to a handler: the checks of its version and of a console's
//! reach, and the stopwatch.

use std::time::Instant;

use axum::{
    body::HttpBody,
    extract::{FromRequest, Request, State},
    http::HeaderMap,
    middleware::Next,
    response::{IntoResponse, Response},
};
use tendle_api::protocol::{CURRENT, HEADER};
use tendle_core::{Code, Error, Result};

use super::Row;
use crate::{entrance::console::reach, extract::Raw, metrics, reply::Refusal};

const SMALL_BODY_BYTES: u64 = 1024;

pub async fn pass(State(row): State<Row>, request: Request, next: Next) -> Response {
    let began = Instant::now();
    let served = async {
        let request = with_small_body_read(request).await?;
        admit(&row, &request)?;
        Ok::<_, Refusal>(next.run(request).await)
    };
    let response = served.await.into_response();
    finish(row.method.as_str(), row.path, began, response)
}

/// A body that no handler reads would have the connection closed while its client still sends it.
async fn with_small_body_read(request: Request) -> Result<Request, Refusal> {
    if !request
        .body()
        .size_hint()
        .exact()
        .is_some_and(|size| (1..=SMALL_BODY_BYTES).contains(&size))
    {
        return Ok(request);
    }
    let (head, body) = request.into_parts();
    let Raw(bytes) = Raw::from_request(Request::new(body), &()).await?;
    Ok(Request::from_parts(head, bytes.into()))
}

fn admit(Row { method, path, summary, since, .. }: &Row, request: &Request) -> Result<()> {
    if reach::is_console(request.extensions().get()) && !reach::includes(method.as_str(), path) {
        return Err(reach::beyond(&format!("use {method} {path} ({summary})")));
    }
    let client = version_of(request.headers())?;
    if client >= *since {
        return Ok(());
    }
    let message = format!(
        "{method} {path} ({summary}) needs protocol {since}, and this client speaks {client}"
    );
    Err(Error::new(Code::ClientTooOld, message, "run `tendle update`"))
}

pub async fn unknown(request: Request) -> Response {
    let began = Instant::now();
    let operation = format!("{} {:.200}", request.method(), request.uri().path());
    let error = match version_of(request.headers()) {
        Ok(client) if client > CURRENT => Error::new(
            Code::DaemonMismatch,
            format!(
                "the server is too old for {operation}: it speaks protocol {CURRENT}, and this client {client}"
            ),
            "on its machine, run `tendle update`, or `tendle daemon restart` if that is done; sessions keep running",
        ),
        Ok(_) => Error::new(
            Code::DaemonMismatch,
            format!("the server has no operation {operation}"),
            "/openapi.json lists those that it has; `tendle doctor` compares versions",
        ),
        Err(error) => error,
    };
    // Whoever asks must not choose a label.
    finish("other", "other", began, Refusal(error).into_response())
}

/// A request that names none, as from curl, counts as current.
fn version_of(headers: &HeaderMap) -> Result<u32> {
    let Some(given) = headers.get(HEADER) else { return Ok(CURRENT) };
    given.to_str().ok().and_then(|text| text.parse().ok()).ok_or_else(|| {
        let message = format!("the header {HEADER} is not a whole number");
        Error::new(Code::Usage, message, format!("send {CURRENT}, or leave it out"))
    })
}

fn finish(method: &str, route: &'static str, began: Instant, mut response: Response) -> Response {
    metrics::note_request(method, route, response.status(), began.elapsed());
    crate::lull::note_request();
    response.headers_mut().insert(HEADER, CURRENT.into());
    response
}
