//! Finds out who is calling over TCP, and lets nobody else further.

use std::{sync::Arc, time::Duration};

use axum::{
    Extension,
    extract::{Request, State},
    http::{HeaderMap, Method, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use tendle_accounts::{Reach, Token, limit::Attempt};
use tendle_api::audit::Action;
use tendle_core::{Code, Error};

use super::{
    Realm,
    audit::Witness,
    now,
    visitor::{Visitor, retry_after, too_many},
};
use crate::{Server, extract::Identity, reply::Refusal};

/// What anybody may read.
const PUBLIC: [&str; 2] = ["/health", "/openapi.json"];
const FOR_CREDIT: [&str; 4] =
    ["/v1/credit", "/v1/credit/grants", "/v1/credit/refunds", "/v1/whoami"];
/// A request may be the very one that revokes its token, and should get its answer.
const GRACE: Duration = Duration::from_secs(2);

/// On a request, the token that it brought. On a response, the token that a stream ends with.
#[derive(Clone)]
pub struct Bearer(pub Arc<Token>);

pub(super) fn presented(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}

/// With the challenge of RFC 6750, section 3.
fn not_signed_in(realm: &Realm, visitor: &Visitor, had_token: bool, message: &str) -> Response {
    let error = if had_token { r#", error="invalid_token""# } else { "" };
    let challenge = [(header::WWW_AUTHENTICATE, format!(r#"Bearer realm="tendle"{error}"#))];
    let hint = match realm.is_team {
        true => format!("run `tendle login {}`", visitor.url),
        false => "run `tendle console`".into(),
    };
    (challenge, Refusal(Error::new(Code::NotSignedIn, message, hint))).into_response()
}

pub async fn check(
    State(server): State<Arc<Server>>,
    Extension(realm): Extension<Realm>,
    Extension(visitor): Extension<Visitor>,
    mut request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let is_reading = request.method().is_safe();
    if matches!(*request.method(), Method::GET | Method::HEAD)
        && PUBLIC.contains(&request.uri().path())
    {
        return Ok(next.run(request).await);
    }
    let Some(secret) = presented(request.headers()) else {
        return Ok(not_signed_in(&realm, &visitor, false, "you are not signed in to this server"));
    };
    let accounts = &realm.accounts;
    let token = accounts.token(secret);
    let account = token.as_ref().and_then(|token| server.engine.account(token.owner));
    let cause = match &token {
        Some(token) if token.expires <= now() => Some("your token has expired"),
        Some(token) if realm.admits(&server, token.owner) => None,
        _ => Some("your token has been revoked, or is not of this server"),
    };
    let (Some(token), None) = (token, cause) else {
        if let Err(wait) = accounts.limits.lock().take(&[Attempt::Secret(visitor.source())], now())
        {
            return Ok(retry_after(wait, Refusal(too_many(wait))));
        }
        let detail = format!("{:.20} {:.200}", request.method().as_str(), request.uri().path());
        let name = account.map(|account| account.name.clone());
        Witness::stranger(&server, &visitor, name).saw(Action::TokenRefused, detail);
        return Ok(not_signed_in(&realm, &visitor, true, cause.unwrap_or_default()));
    };

    if token.reach == Reach::Credit && !FOR_CREDIT.contains(&request.uri().path()) {
        return Err(
            Error::new(Code::NotPermitted, "this token is only for credit", "use another").into()
        );
    }
    request.extensions_mut().insert(Identity { owner: token.owner, is_local: false });
    request.extensions_mut().insert(Bearer(token.clone()));
    let ended = async {
        token.ended(now()).await;
        tokio::time::sleep(if is_reading { Duration::ZERO } else { GRACE }).await;
    };
    Ok(tokio::select! {
        biased;
        response = next.run(request) => (Extension(Bearer(token.clone())), response).into_response(),
        () = ended => not_signed_in(&realm, &visitor, true, "your token has been revoked or has expired"),
    })
}
