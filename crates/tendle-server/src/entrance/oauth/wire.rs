//! The requests and errors of OAuth, in the forms of RFC 6749.

use std::{collections::HashMap, time::Duration};

use Declined::Because;
use axum::{
    Json,
    extract::{FromRequest, Request},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use tendle_core::Error;

use crate::{
    entrance::visitor::retry_after,
    extract::Raw,
    table::{self, Part, Sketch},
};

const CLIENT_ID: &str = "tendle";

pub type Answer = Result<Json<Value>, Declined>;

pub enum Declined {
    /// An error of RFC 6749, section 5.2, and its description.
    Because(&'static str, &'static str),
    Wait(Duration),
    Failed(Error),
}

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
pub struct Parameters(pub HashMap<String, String>);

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
    pub fn need(&self, name: &str, lack: &'static str) -> Result<&str, Declined> {
        self.0.get(name).map(String::as_str).ok_or(Because("invalid_request", lack))
    }

    pub fn check_client(&self) -> Result<(), Declined> {
        match self.need("client_id", "client_id is missing")? {
            CLIENT_ID => Ok(()),
            _ => Err(Because("invalid_client", "the only client_id is tendle")),
        }
    }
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
