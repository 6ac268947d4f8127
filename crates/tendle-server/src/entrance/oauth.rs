//! The device flow (RFC 8628), revocation (RFC 7009) and their metadata (RFC 8414).

use std::{collections::HashMap, sync::Arc, time::Duration};

use axum::{
    Extension, Json,
    extract::{FromRequest, Request, State},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use tendle_accounts::{
    LOGIN_LIFE,
    device::{self, Decision, Poll},
    limit::Attempt,
};
use tendle_api::audit::Action;
use tendle_core::Error;

use super::{
    audit::Witness,
    now,
    visitor::{Visitor, retry_after},
};
use crate::{
    Server,
    extract::Raw,
    table::{self, Part, Sketch, Table},
};

const CLIENT_ID: &str = "tendle";
const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";

type Shared = State<Arc<Server>>;
type Answer = Result<Json<Value>, Declined>;

pub fn table() -> Table {
    Table::new("Sign-in", 2)
        .get(
            "/.well-known/oauth-authorization-server",
            metadata,
            "Name the OAuth endpoints (RFC 8414)",
        )
        .post("/oauth/device_authorization", authorize, "Begin the device flow (RFC 8628)")
        .post("/oauth/token", token, "Ask whether a device has been approved (RFC 8628)")
        .post("/oauth/revoke", revoke, "Revoke a token (RFC 7009)")
}

impl table::Answer for Answer {
    fn describe(sketch: &mut Sketch) {
        sketch.gives::<Value>(200, "application/json", "As its RFC says");
        for status in [400, 429, 503] {
            sketch.gives::<Value>(status, "application/json", "An error of RFC 6749, section 5.2");
        }
    }
}

impl Part for Parameters {
    fn describe(sketch: &mut Sketch) {
        sketch.takes::<HashMap<String, String>>("application/x-www-form-urlencoded");
    }
}

enum Declined {
    /// An error of RFC 6749, section 5.2, and its description.
    Because(&'static str, &'static str),
    Wait(Duration),
    Failed(Error),
}
use Declined::Because;

impl From<Error> for Declined {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl IntoResponse for Declined {
    fn into_response(self) -> Response {
        let body = |error, text| Json(json!({ "error": error, "error_description": text }));
        match self {
            Because(error, text) => (StatusCode::BAD_REQUEST, body(error, text)).into_response(),
            Self::Wait(wait) => {
                let body = body("slow_down", "there have been too many attempts from this address");
                retry_after(wait, (StatusCode::TOO_MANY_REQUESTS, body))
            }
            Self::Failed(error) => {
                tracing::error!("cannot answer an OAuth request: {error}");
                let body = body("server_error", "the cause is in the log of the daemon");
                (StatusCode::SERVICE_UNAVAILABLE, body).into_response()
            }
        }
    }
}

/// One without a value counts as absent, unknown ones are ignored, and none may come twice.
struct Parameters(HashMap<String, String>);

impl<S: Send + Sync> FromRequest<S> for Parameters {
    type Rejection = Declined;

    async fn from_request(request: Request, state: &S) -> Result<Self, Declined> {
        let malformed =
            || Because("invalid_request", "the body is not a short form without repeats");
        let Raw(bytes) = Raw::from_request(request, state).await.map_err(|_| malformed())?;
        let pairs: Vec<(String, String)> =
            serde_urlencoded::from_bytes(&bytes).map_err(|_| malformed())?;
        let mut parameters = HashMap::new();
        for (name, value) in pairs.into_iter().filter(|(_, value)| !value.is_empty()) {
            if parameters.insert(name, value).is_some() {
                return Err(malformed());
            }
        }
        Ok(Self(parameters))
    }
}

impl Parameters {
    fn need(&self, name: &str, lack: &'static str) -> Result<&str, Declined> {
        self.0.get(name).map(String::as_str).ok_or(Because("invalid_request", lack))
    }

    fn check_client(&self) -> Result<(), Declined> {
        match self.need("client_id", "client_id is missing")? {
            CLIENT_ID => Ok(()),
            _ => Err(Because("invalid_client", "the only client_id is tendle")),
        }
    }
}

async fn metadata(visitor: Extension<Visitor>) -> Answer {
    let url = &visitor.url;
    Ok(Json(json!({
        "issuer": url,
        "device_authorization_endpoint": format!("{url}/oauth/device_authorization"),
        "token_endpoint": format!("{url}/oauth/token"),
        "revocation_endpoint": format!("{url}/oauth/revoke"),
        "grant_types_supported": [DEVICE_GRANT],
        "response_types_supported": [],
        "token_endpoint_auth_methods_supported": ["none"],
        "revocation_endpoint_auth_methods_supported": ["none"],
    })))
}

async fn authorize(server: Shared, visitor: Extension<Visitor>, form: Parameters) -> Answer {
    form.check_client()?;
    // A token has all of its account's rights, and a client must not believe otherwise.
    if form.0.contains_key("scope") {
        return Err(Because("invalid_scope", "this server has no scopes"));
    }
    let accounts = server.entrance.accounts()?;
    let attempt = [Attempt::Device(visitor.source())];
    accounts.limits.lock().take(&attempt, now()).map_err(Declined::Wait)?;
    let begun = accounts.devices.lock().begin(visitor.address, now());
    let (device_code, user_code) = begun.ok_or(Declined::Wait(Duration::from_secs(60)))?;
    Ok(Json(json!({
        "device_code": device_code,
        "user_code": user_code.to_string(),
        "verification_uri": format!("{}/device", visitor.url),
        "verification_uri_complete": format!("{}/device?user_code={user_code}", visitor.url),
        "expires_in": device::LIFE.as_secs(),
        "interval": device::INTERVAL.as_secs(),
    })))
}

async fn token(server: Shared, visitor: Extension<Visitor>, form: Parameters) -> Answer {
    if form.need("grant_type", "grant_type is missing")? != DEVICE_GRANT {
        return Err(Because("unsupported_grant_type", "only the device flow is supported"));
    }
    form.check_client()?;
    let accounts = server.entrance.accounts()?;
    let poll =
        accounts.devices.lock().poll(form.need("device_code", "device_code is missing")?, now());
    let is_enabled = |owner| server.engine.account(owner).is_some_and(|it| !it.is_disabled);
    let owner = match poll {
        Poll::Decided(Decision::Approved(owner)) if is_enabled(owner) => owner,
        Poll::Decided(_) => return Err(Because("access_denied", "the sign-in was denied")),
        Poll::Pending => {
            return Err(Because("authorization_pending", "nobody has approved it yet"));
        }
        Poll::SlowDown => {
            return Err(Because("slow_down", "wait five seconds longer between polls"));
        }
        Poll::Expired => return Err(Because("expired_token", "the code has expired")),
        Poll::Unknown => {
            let attempt = [Attempt::Secret(visitor.source())];
            accounts.limits.lock().take(&attempt, now()).map_err(Declined::Wait)?;
            return Err(Because(
                "invalid_grant",
                "the code has been used, or the server has restarted",
            ));
        }
    };
    let (secret, token) = accounts.issue(owner, None, LOGIN_LIFE, now()).await?;
    Witness::member(&server, &visitor, owner).saw(Action::TokenCreated, token.id.to_string());
    Ok(Json(
        json!({ "access_token": secret, "token_type": "Bearer", "expires_in": LOGIN_LIFE.as_secs() }),
    ))
}

/// Whoever has a token may end it. An unknown one is as good as revoked (section 2.2).
async fn revoke(server: Shared, visitor: Extension<Visitor>, form: Parameters) -> Answer {
    if form.0.contains_key("client_id") {
        form.check_client()?;
    }
    let accounts = server.entrance.accounts()?;
    match accounts.token(form.need("token", "token is missing")?) {
        Some(token) => {
            Witness::member(&server, &visitor, token.owner)
                .saw(Action::TokenRevoked, token.id.to_string());
            accounts.revoke(token.id).await?;
        }
        None => {
            let attempt = [Attempt::Secret(visitor.source())];
            accounts.limits.lock().take(&attempt, now()).map_err(Declined::Wait)?;
        }
    }
    Ok(Json(json!({})))
}
