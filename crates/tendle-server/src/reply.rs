//! Documents, streams and errors as responses.

use axum::{
    Json,
    body::Body,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;
use tendle_api::Failure;
use tendle_core::{Code, Error, Result};

pub struct Refusal(pub Error);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self.0.code {
            Code::InvalidValue
            | Code::InvalidManifest
            | Code::SecretMissing
            | Code::UnknownKind
            | Code::Usage
            | Code::InvalidName
            | Code::UnknownConfigKey => StatusCode::BAD_REQUEST,
            Code::NotFound
            | Code::CommandNotFound
            | Code::UnsetConfigKey
            | Code::DaemonMismatch => StatusCode::NOT_FOUND,
            Code::DuplicateName | Code::WrongState | Code::Conflict => StatusCode::CONFLICT,
            Code::BudgetSpent | Code::Unpriced => StatusCode::PAYMENT_REQUIRED,
            Code::TooLarge | Code::WorkspaceTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Code::Unsupported | Code::NoAgent | Code::NoSandbox | Code::MemoryNotSaved => {
                StatusCode::NOT_IMPLEMENTED
            }
            Code::NotSignedIn => StatusCode::UNAUTHORIZED,
            Code::NotPermitted | Code::LimitReached => StatusCode::FORBIDDEN,
            Code::RateLimited => StatusCode::TOO_MANY_REQUESTS,
            Code::ClientTooOld => StatusCode::UPGRADE_REQUIRED,
            Code::TimedOut => StatusCode::GATEWAY_TIMEOUT,
            Code::DiskFull => StatusCode::INSUFFICIENT_STORAGE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, Json(Failure::from(self.0))).into_response()
    }
}

pub type Reply = Result<Response, Refusal>;

pub fn document(outcome: Result<impl Serialize>) -> Reply {
    Ok(Json(outcome?).into_response())
}

/// Sends one document a line. If `next` fails, the error is the last line.
pub fn lines<Reader, Item, Next>(reader: Reader, next: fn(Reader) -> Next) -> Reply
where
    Reader: Send + 'static,
    Item: Serialize,
    Next: Future<Output = (Result<Option<Vec<Item>>>, Reader)> + Send + 'static,
{
    let batches = futures_util::stream::unfold(Some(reader), move |reader| async move {
        Some(match next(reader?).await {
            (Ok(items), reader) => (encode(items?), Some(reader)),
            (Err(error), _) => (encode([Failure::from(error)]), None),
        })
    });
    Ok(([(header::CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(batches))
        .into_response())
}

fn encode(items: impl IntoIterator<Item = impl Serialize>) -> serde_json::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for item in items {
        serde_json::to_writer(&mut bytes, &item)?;
        bytes.push(b'\n');
    }
    Ok(bytes)
}
