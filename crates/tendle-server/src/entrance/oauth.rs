//! The device flow (RFC 8628), revocation (RFC 7009) and their metadata (RFC 8414).

mod wire;

use std::{sync::Arc, time::Duration};

use axum::{Extension, Json, extract::State};
use serde_json::json;
use tendle_accounts::{
    LOGIN_LIFE, Reach,
    device::{self, Decision, Poll},
    limit::Attempt,
};
use tendle_api::audit::Action;
use wire::{
    Answer,
    Declined::{self, Because},
    Parameters,
};

use super::{audit::Witness, now, visitor::Visitor};
use crate::{Server, table::Table};

const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";

type Shared = State<Arc<Server>>;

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
    let (secret, token) = accounts.issue(owner, None, LOGIN_LIFE, Reach::Everything, now()).await?;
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
