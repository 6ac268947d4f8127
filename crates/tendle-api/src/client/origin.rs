//! What differs on a network: a token, a path prefix, and proxies that answer in a server's place.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Method, Request, Response, StatusCode, header, request::Builder};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{Code, Error, Result};

use super::{Client, lost};
use crate::{Failure, Version};

/// For errors and sign-in, whose answers are a few lines.
const MAX_SHORT_BYTES: usize = 64 << 10;
/// For a server that answers probes, and never this request. A check of its database is the slowest read.
const READ_PATIENCE: Duration = Duration::from_secs(180);

/// The server at the other end of a connection.
#[derive(Clone)]
pub struct Origin {
    /// The host, with the port unless it is the usual one.
    pub authority: String,
    /// Empty, or a path with no slash at its end.
    pub prefix: String,
    pub token: Option<String>,
}

/// Whose token it is, by the server's word.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Identity {
    pub schema_version: Version<1>,
    pub account: String,
    pub is_admin: bool,
    pub server_version: String,
}

impl Client {
    pub async fn identity(&mut self) -> Result<Identity> {
        self.get("whoami", ()).await
    }

    pub fn at(self, origin: Origin) -> Self {
        Self { origin: Some(origin), ..self }
    }

    /// Whether a request on this connection has succeeded.
    pub fn was_served(&self) -> bool {
        self.was_served
    }

    pub fn is_closed(&self) -> bool {
        self.sender.is_closed()
    }

    /// Posts to an OAuth endpoint, whose errors are not ours.
    pub async fn post_form(&mut self, path: &str, form: &[(&str, &str)]) -> Result<(u16, Bytes)> {
        let body = serde_urlencoded::to_string(form).expect("forms are flat");
        let mut request = self.address(Request::builder().method(Method::POST), path)?;
        request.headers_mut().map(|headers| headers.remove(header::AUTHORIZATION));
        let request = request
            .header(header::ACCEPT, "application/json")
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
        self.sender.ready().await.map_err(lost)?;
        let request = request.body(Full::new(body.into())).map_err(lost)?;
        let response = self.sender.send_request(request).await.map_err(lost)?;
        if is_page(&response) || matches!(response.status().as_u16(), 300..400 | 502..=504) {
            return Err(stranger(response.status()));
        }
        Ok((response.status().as_u16(), short(response).await?))
    }

    /// A cheap request, to find out whether the server answers.
    pub async fn ping(&mut self) -> Result<()> {
        short(self.send(Method::GET, "whoami", (), Bytes::new()).await?).await.map(drop)
    }

    pub(super) fn address(&self, request: Builder, path: &str) -> Result<Builder> {
        let Some(Origin { authority, prefix, token }) = &self.origin else {
            return Ok(request.uri(path).header(header::HOST, "tendle"));
        };
        let request = request.uri(format!("{prefix}{path}")).header(header::HOST, authority);
        let Some(token) = token else { return Ok(request) };
        let mut bearer = HeaderValue::try_from(format!("Bearer {token}")).map_err(|_| {
            Error::new(Code::NotSignedIn, "the token has characters that no token has", "")
        })?;
        bearer.set_sensitive(true);
        Ok(request.header(header::AUTHORIZATION, bearer))
    }

    /// Sends a request to a server, and makes sure that it is the server that answers.
    pub(super) async fn ask_server(
        &mut self,
        request: Request<Full<Bytes>>,
    ) -> Result<Response<Incoming>> {
        let is_quick = request.method() == Method::GET && !request.uri().path().ends_with("/wait");
        let patience = if is_quick { READ_PATIENCE } else { Duration::MAX };
        let late = |_| {
            let message = format!("the server has not answered in {} s", patience.as_secs());
            Error::new(Code::ServerUnreachable, message, "run `tendle doctor`")
        };
        let response = tokio::time::timeout(patience, self.sender.send_request(request));
        let response = response.await.map_err(late)?.map_err(lost)?;
        let status = response.status();
        if is_page(&response) {
            return Err(stranger(status));
        }
        if status.is_success() || status.is_informational() {
            self.was_served = true;
            return Ok(response);
        }
        Err(refusal(status, &short(response).await?))
    }
}

async fn short(response: Response<Incoming>) -> Result<Bytes> {
    let body = Limited::new(response.into_body(), MAX_SHORT_BYTES).collect().await;
    Ok(body.map_err(|error| lost(&*error))?.to_bytes())
}

fn is_page(response: &Response<Incoming>) -> bool {
    let kind = response.headers().get(header::CONTENT_TYPE);
    kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"))
}

fn refusal(status: StatusCode, body: &[u8]) -> Error {
    if let Ok(failure) = serde_json::from_slice::<Failure>(body) {
        return failure.error;
    }
    // A newer server may have codes that we do not know. Its words still help.
    let body: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
    match (body["schema_version"].is_u64(), body["error"]["message"].as_str()) {
        (true, Some(message)) => {
            Error::new(Code::Io, message, body["error"]["hint"].as_str().unwrap_or_default())
        }
        _ => stranger(status),
    }
}

/// Something other than tendle has answered. Only a proxy's "not now" is worth another try.
fn stranger(status: StatusCode) -> Error {
    let (code, hint) = match status.as_u16() {
        502..=504 => (Code::Unreachable, "try again"),
        413 => (Code::TooLarge, "ask the administrator to raise the proxy's limit"),
        _ => (Code::ServerUnreachable, "check the address, and any proxy on the way"),
    };
    Error::new(code, format!("something other than tendle answered, with {status}"), hint)
}
