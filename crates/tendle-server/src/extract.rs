//! The parts of a request, refused with the API's own errors when they are malformed.

use std::{fmt::Display, str::FromStr, sync::Arc};

use axum::{
    body::Bytes,
    extract::{self, FromRequest, FromRequestParts, Request},
    http::{StatusCode, header, request::Parts},
    response::IntoResponse,
};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use serde::de::DeserializeOwned;
use tendle_api::{Duplex, UPGRADE_PROTOCOL};
use tendle_core::{Code, Error, Owner};

use crate::{
    Server,
    reply::{Refusal, Switched},
};

fn malformed(cause: impl Display) -> Refusal {
    let hint = "if a newer tendle sent this, run `tendle daemon stop` and try again";
    Error::new(Code::Usage, format!("the request is malformed: {:.300}", cause.to_string()), hint)
        .into()
}

/// Who has sent a request. Each listener puts this into it.
#[derive(Clone, Copy)]
pub struct Identity {
    pub owner: Owner,
    /// It came over the Unix socket.
    pub is_local: bool,
}

impl Identity {
    pub const LOCAL: Self = Self { owner: Owner::LOCAL, is_local: true };

    fn of(parts: &Parts) -> Result<Self, Refusal> {
        let missing =
            || Error::new(Code::NotSignedIn, "you are not signed in", "run `tendle login URL`");
        Ok(*parts.extensions.get::<Self>().ok_or_else(missing)?)
    }
}

pub struct Caller(pub Owner);

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        Ok(Self(Identity::of(parts)?.owner))
    }
}

pub struct Admin(pub Owner);

impl FromRequestParts<Arc<Server>> for Admin {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Refusal> {
        let owner = Identity::of(parts)?.owner;
        let refusal =
            || Error::new(Code::NotPermitted, "only an administrator can do that", "ask one");
        Ok(server.engine.is_admin(owner).then_some(Self(owner)).ok_or_else(refusal)?)
    }
}

/// The user of the Unix socket.
pub struct Operator;

impl<S: Sync> FromRequestParts<S> for Operator {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        let message = "that can be done only on the server's own machine";
        let refusal = || Error::new(Code::NotPermitted, message, "run the command there");
        Ok(Identity::of(parts)?.is_local.then_some(Self).ok_or_else(refusal)?)
    }
}

/// The one variable part of a path.
pub struct Named<T>(pub T);

impl<S: Send + Sync, T: FromStr<Err = Error>> FromRequestParts<S> for Named<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refusal> {
        let text =
            extract::Path::<String>::from_request_parts(parts, state).await.map_err(malformed)?;
        Ok(Self(text.parse()?))
    }
}

pub struct Query<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        extract::Query::try_from_uri(&parts.uri).map(|query| Self(query.0)).map_err(malformed)
    }
}

/// A request to turn the connection into a stream of bytes both ways.
pub struct Upgrade(OnUpgrade);

impl<S: Sync> FromRequestParts<S> for Upgrade {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        let lacking =
            || malformed(format_args!("it needs the header `Upgrade: {UPGRADE_PROTOCOL}`"));
        parts.extensions.remove().map(Self).ok_or_else(lacking)
    }
}

impl Upgrade {
    pub fn then<Served: Future<Output = ()> + Send>(
        self,
        serve: impl FnOnce(Duplex) -> Served + Send + 'static,
    ) -> Switched {
        tokio::spawn(async {
            if let Ok(stream) = self.0.await {
                serve(TokioIo::new(stream)).await;
            }
        });
        let headers = [(header::CONNECTION, "upgrade"), (header::UPGRADE, UPGRADE_PROTOCOL)];
        Switched((StatusCode::SWITCHING_PROTOCOLS, headers).into_response())
    }
}

pub struct Raw(pub Bytes);

impl<S: Send + Sync> FromRequest<S> for Raw {
    type Rejection = Refusal;

    async fn from_request(request: Request, state: &S) -> Result<Self, Refusal> {
        Bytes::from_request(request, state).await.map(Self).map_err(|rejection| {
            match rejection.status() {
                StatusCode::PAYLOAD_TOO_LARGE => {
                    Error::new(Code::TooLarge, "the request is too large", "send less").into()
                }
                _ => malformed(rejection),
            }
        })
    }
}

pub struct Json<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Json<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, state: &S) -> Result<Self, Refusal> {
        let Raw(bytes) = Raw::from_request(request, state).await?;
        serde_json::from_slice(if bytes.is_empty() { b"{}" } else { &bytes })
            .map(Self)
            .map_err(malformed)
    }
}
