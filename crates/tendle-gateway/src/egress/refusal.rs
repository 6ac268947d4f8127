//! Why a request went nowhere, told so that it gets through the tool that sent it.

use std::{fmt::Display, time::Duration};

use http::{HeaderValue, Response, StatusCode, header};
use http_body_util::{Either, Full};
use hyper::ext::ReasonPhrase;
use tendle_core::{
    Code, Error, Name,
    host::{Host, Target},
};

use super::Body;

const UNREACHED_HINT: &str = "check the address and this machine's network, then try again";

#[derive(Clone, Copy)]
pub enum Refusal {
    NotAllowed,
    /// Only a wildcard matched, and the target is not on the public internet.
    NotPublic,
}

impl Refusal {
    /// A web site is allowed whole. Anything that may be a machine nearby gets the one port.
    pub fn pattern_to_allow(self, target: &Target) -> String {
        match (self, &target.host, target.port) {
            (Self::NotAllowed, Host::Name(name), 80 | 443) if name.contains('.') => name.clone(),
            _ => target.to_string(),
        }
    }

    pub fn error(self, session: &Name, pattern: &str) -> Error {
        let message = match self {
            Self::NotAllowed => format!("session {session} is not allowed to reach {pattern}"),
            Self::NotPublic => {
                format!("{pattern} is not on the public internet, so no wildcard allows it")
            }
        };
        // A shell would take an IPv6 address's brackets for a glob.
        let quote = if pattern.starts_with('[') { "'" } else { "" };
        let hint =
            format!("outside the sandbox, run: tendle allow {session} {quote}{pattern}{quote}");
        Error::new(Code::HostRefused, message, hint)
    }
}

/// Does not repeat the text, which could be anything.
pub fn odd_host() -> Error {
    let hint = "use a name in ASCII, an IPv4 address as four decimal numbers, or IPv6 in brackets";
    Error::new(Code::HostRefused, "the request does not name a plain host and port", hint)
}

pub fn failed(target: &Target, cause: impl Display) -> Error {
    Error::new(Code::UpstreamFailed, format!("cannot reach {target}: {cause}"), UNREACHED_HINT)
}

pub fn stalled(target: &Target, waited: Duration) -> Error {
    let message = format!("cannot reach {target} within {} s", waited.as_secs());
    Error::new(Code::UpstreamStalled, message, UNREACHED_HINT)
}

pub fn response(error: &Error) -> Response<Body> {
    let text = format!("tendle: {error}");
    let mut response = Response::new(Either::Right(Full::from(format!("{text}\n"))));
    *response.status_mut() = match error.code {
        Code::HostRefused => StatusCode::FORBIDDEN,
        Code::UpstreamFailed => StatusCode::BAD_GATEWAY,
        Code::UpstreamStalled => StatusCode::GATEWAY_TIMEOUT,
        _ => StatusCode::BAD_REQUEST,
    };
    // Most tools show only the status line of a failed CONNECT.
    if let Ok(reason) = ReasonPhrase::try_from(text) {
        response.extensions_mut().insert(reason);
    }
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
    headers.insert("x-tendle-error", HeaderValue::from_static(error.code.as_str()));
    response
}
