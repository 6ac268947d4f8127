//! Hands a session's calls to its memory on. They cost nothing, and no budget holds them.

use http::{Response, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use tendle_core::{Code, Error};

use crate::{Ledger, door::Door, reply::Reply};

/// The same as the daemon's, so that one client serves for both.
pub const PATH: &str = "/v1/memory/tools";
const MAX_CALL_BYTES: usize = 1 << 20;

impl<L: Ledger> Door<L> {
    pub(crate) async fn serve_memory(
        &self,
        query: Option<&str>,
        body: Incoming,
    ) -> Response<Reply> {
        let given = query.and_then(|query| query.strip_prefix("token=")).unwrap_or_default();
        let has_token =
            constant_time_eq::constant_time_eq(given.as_bytes(), self.token.0.as_bytes());
        let call = Limited::new(body, MAX_CALL_BYTES).collect().await.ok().map(|it| it.to_bytes());
        let too_large =
            || Error::new(Code::TooLarge, "a call to memory may have 1 MiB", "send less");
        let answer = self.ledger.use_memory(has_token, call.as_deref().ok_or_else(too_large)).await;
        let status = if answer.is_ok() { StatusCode::OK } else { StatusCode::BAD_REQUEST };
        let mut response =
            Response::new(Reply::whole(answer.unwrap_or_else(|failure| failure).into()));
        *response.status_mut() = status;
        response
    }
}
