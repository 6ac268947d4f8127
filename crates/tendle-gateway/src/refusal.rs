//! Errors in the shape that each provider's clients understand.

use std::fmt::Display;

use http::{HeaderValue, Response, StatusCode, header};
use serde_json::{Value, json};
use tendle_core::{Code, Error, Provider};

use crate::{MAX_BODY_BYTES, reply::Reply, route::Route};

pub fn bad_request(cause: impl Display) -> Error {
    let message = format!("the request is malformed: {:.200}", cause.to_string());
    Error::new(Code::BadRequest, message, "fix the program that sent it")
}

pub fn too_large() -> Error {
    let message = format!("the request is larger than {} MiB", MAX_BODY_BYTES >> 20);
    Error::new(Code::TooLarge, message, "send less in one call")
}

/// Whose errors to imitate.
#[derive(Clone, Copy, Default)]
pub enum Style {
    #[default]
    Chat,
    Responses,
    Messages,
    Gemini,
}

impl Style {
    pub fn of(route: &Route) -> Self {
        match route.provider {
            Provider::Anthropic => Self::Messages,
            Provider::Gemini => Self::Gemini,
            _ if route.is_responses() => Self::Responses,
            _ => Self::Chat,
        }
    }

    fn status(self, code: Code) -> StatusCode {
        let needs_person =
            matches!(code, Code::BudgetSpent | Code::Unpriced | Code::NoKey | Code::RouteRefused);
        match (code, self) {
            // Codex retries a 402. It stops on a 429 that says `insufficient_quota`, and on a 400.
            (Code::BudgetSpent, Self::Responses) => StatusCode::TOO_MANY_REQUESTS,
            (_, Self::Responses) if needs_person => StatusCode::BAD_REQUEST,
            // The others retry a 429 for minutes, and take a 401 or 403 for a bad key.
            _ if needs_person => StatusCode::PAYMENT_REQUIRED,
            (Code::BadRequest, _) => StatusCode::BAD_REQUEST,
            (Code::NotPermitted, _) => StatusCode::FORBIDDEN,
            (Code::TooLarge, _) => StatusCode::PAYLOAD_TOO_LARGE,
            // Makes Codex fall back from a WebSocket to HTTP.
            (Code::Unsupported, _) => StatusCode::UPGRADE_REQUIRED,
            (Code::UpstreamFailed, _) => StatusCode::BAD_GATEWAY,
            (Code::UpstreamStalled, _) => StatusCode::GATEWAY_TIMEOUT,
            (Code::DiskFull, _) => StatusCode::INSUFFICIENT_STORAGE,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    fn document(self, error: &Error) -> Value {
        let (status, message) = (self.status(error.code).as_u16(), format!("tendle: {error}"));
        match self {
            Self::Chat | Self::Responses => {
                let code = if error.code == Code::BudgetSpent {
                    "insufficient_quota"
                } else {
                    error.code.as_str()
                };
                json!({"error": {"message": message, "type": code, "code": code, "param": null}})
            }
            Self::Messages => {
                let kind = match status {
                    402 => "billing_error",
                    403 => "permission_error",
                    413 => "request_too_large",
                    504 => "timeout_error",
                    500.. => "api_error",
                    _ => "invalid_request_error",
                };
                json!({"type": "error", "error": {"type": kind, "message": message}})
            }
            Self::Gemini => {
                let kind = match status {
                    402 => "FAILED_PRECONDITION",
                    403 => "PERMISSION_DENIED",
                    500.. => "UNAVAILABLE",
                    _ => "INVALID_ARGUMENT",
                };
                json!({"error": {"code": status, "message": message, "status": kind}})
            }
        }
    }

    pub fn response(self, error: &Error) -> Response<Reply> {
        let status = self.status(error.code);
        let mut response = Response::new(Reply::whole(self.document(error).to_string().into()));
        *response.status_mut() = status;
        let headers = response.headers_mut();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert("x-tendle-error", HeaderValue::from_static(error.code.as_str()));
        if status.is_client_error() {
            headers.insert("x-should-retry", HeaderValue::from_static("false"));
        }
        response
    }

    /// For a stream that has begun.
    pub fn event(self, error: &Error) -> String {
        let name =
            if matches!(self, Self::Messages | Self::Responses) { "event: error\n" } else { "" };
        let mut event = self.document(error);
        if let Self::Responses = self {
            // The API describes these fields, and its SDK raises only for the nested ones.
            for field in ["code", "message", "param"] {
                event[field] = event["error"][field].clone();
            }
            (event["type"], event["sequence_number"]) = ("error".into(), 0.into());
        }
        format!("{name}data: {event}\n\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_in_a_responses_stream_is_an_event_of_that_api() {
        let event = Style::Responses.event(&too_large());
        let data = crate::sse::data(event.as_bytes()).unwrap();
        let event: Value = serde_json::from_slice(&data).unwrap();
        assert_eq!(event["type"], "error");
        assert!(event["message"].is_string() && event["sequence_number"].is_u64());
        assert_eq!(event["message"], event["error"]["message"]);
    }
}
