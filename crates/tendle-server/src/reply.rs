//! Documents, streams and errors as responses.

use std::{convert::Infallible, marker::PhantomData};

use axum::{
    Json,
    body::Body,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use schemars::JsonSchema;
use serde::Serialize;
use tendle_api::Failure;
use tendle_core::{Code, Error, Result};
use tokio::sync::mpsc;

use crate::table::{Answer, Sketch};

const LINES: &str = "application/x-ndjson";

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

/// A handler returns `Reply<impl Answer>`, and the type within describes its answer.
pub type Reply<A> = Result<A, Refusal>;

pub struct Document<T>(Response, PhantomData<fn() -> T>);
pub struct Lines<T>(Response, PhantomData<fn() -> T>);
/// Bytes in a format of their own.
pub struct Stream(pub Response);
pub struct Switched(pub Response);

impl<A: Answer> Answer for Reply<A> {
    fn describe(sketch: &mut Sketch) {
        A::describe(sketch);
    }
}

macro_rules! answers {
    ($($name:ident $(<$item:ident>)? => |$sketch:ident| $describe:expr,)+) => {$(
        impl$(<$item>)? IntoResponse for $name$(<$item>)? {
            fn into_response(self) -> Response {
                self.0
            }
        }

        impl$(<$item: JsonSchema>)? Answer for $name$(<$item>)? {
            fn describe($sketch: &mut Sketch) {
                $describe;
            }
        }
    )+};
}

answers! {
    Document<T> => |sketch| sketch.gives::<T>(200, "application/json", "One document"),
    Lines<T> => |sketch| sketch.gives::<T>(200, LINES, "One a line; a failure is the last line"),
    Stream => |sketch| sketch.gives_bytes(200, "application/octet-stream", "A stream of bytes"),
    Switched => |sketch| sketch.response(101, "With `Upgrade: tendle`, a stream both ways"),
}

impl From<mpsc::Receiver<Vec<u8>>> for Stream {
    fn from(mut pieces: mpsc::Receiver<Vec<u8>>) -> Self {
        let pieces = futures_util::stream::poll_fn(move |context| {
            pieces.poll_recv(context).map(|piece| piece.map(Ok::<_, Infallible>))
        });
        let media = [(header::CONTENT_TYPE, "application/octet-stream")];
        Self((media, Body::from_stream(pieces)).into_response())
    }
}

pub fn document<T: Serialize>(outcome: Result<T>) -> Reply<Document<T>> {
    Ok(Document(Json(outcome?).into_response(), PhantomData))
}

/// Sends one document a line. If `next` fails, the error is the last line.
pub fn lines<Reader, Item, Next>(reader: Reader, next: fn(Reader) -> Next) -> Reply<Lines<Item>>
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
    let response = ([(header::CONTENT_TYPE, LINES)], Body::from_stream(batches)).into_response();
    Ok(Lines(response, PhantomData))
}

fn encode(items: impl IntoIterator<Item = impl Serialize>) -> serde_json::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for item in items {
        serde_json::to_writer(&mut bytes, &item)?;
        bytes.push(b'\n');
    }
    Ok(bytes)
}
