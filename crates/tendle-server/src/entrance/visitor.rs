//! Where a request over TCP comes from, and the rules for those that bring no token.

use std::{net::IpAddr, sync::Arc, time::Duration};

use axum::{
    Extension, Router,
    extract::Request,
    http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header},
    middleware::{Next, from_fn},
    response::{IntoResponse, Response},
};
use tendle_accounts::limit::Source;
use tendle_core::{Code, Error};

use super::{pages, site::Site};
use crate::{Server, reply::Refusal};

pub(super) const MAX_FORM_BYTES: usize = 8 << 10;
/// For the body to arrive, and a password to have its turn.
const PATIENCE: Duration = Duration::from_secs(20);
const HEADERS: [(HeaderName, &str); 6] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; style-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
    (header::PRAGMA, "no-cache"),
];

#[derive(Clone)]
pub struct Visitor {
    pub address: IpAddr,
    /// The server's, as this visitor knows it.
    pub url: String,
    is_host_ours: bool,
}

impl Visitor {
    pub(super) fn new(site: Arc<Site>, peer: IpAddr, headers: &HeaderMap) -> Self {
        // The last entry is the proxy's own. A client can have written any of the others.
        let forwarded = || {
            let last = headers.get_all("x-forwarded-for").iter().next_back()?;
            let last = last.as_bytes().rsplit(|byte| *byte == b',').next()?;
            let last = str::from_utf8(last).ok()?.trim();
            last.parse().ok().or_else(|| last.parse().ok().map(|it: std::net::SocketAddr| it.ip()))
        };
        let address = site.setting.behind_proxy.then(forwarded).flatten().unwrap_or(peer);
        let url = headers.get(header::HOST).and_then(|host| site.url_for(host.to_str().ok()?));
        Self { address, is_host_ours: url.is_some(), url: url.unwrap_or_else(|| site.url.clone()) }
    }

    pub(super) fn source(&self) -> Source {
        self.address.into()
    }

    /// Under our referrer policy a browser sends `Origin: null` even from our own pages, so its word
    /// on the site comes first. A program sends neither header.
    fn is_cross_site(&self, headers: &HeaderMap) -> bool {
        match headers.get("sec-fetch-site") {
            Some(site) => site != "same-origin" && site != "none",
            None => headers.get(header::ORIGIN).is_some_and(|origin| *origin != *self.url),
        }
    }
}

pub(crate) fn too_many(wait: Duration) -> Error {
    let hint = format!("try again in {} seconds", wait.as_secs() + 1);
    Error::new(Code::RateLimited, "there have been too many attempts", hint)
}

pub(super) fn retry_after(wait: Duration, response: impl IntoResponse) -> Response {
    ([(header::RETRY_AFTER, (wait.as_secs() + 1).to_string())], response).into_response()
}

pub(super) fn guarded(routes: Router<Arc<Server>>) -> Router<Arc<Server>> {
    routes.route_layer(from_fn(guard))
}

async fn guard(visitor: Extension<Visitor>, request: Request, next: Next) -> Response {
    let is_page =
        !["/oauth/", "/.well-known/"].iter().any(|it| request.uri().path().starts_with(it));
    let refuse = |status: StatusCode, code, message: &str, hint: &str| {
        let error = Error::new(code, message, hint);
        (status, if is_page { pages::refusal(error) } else { Refusal(error).into_response() })
            .into_response()
    };
    let mut response = if !visitor.is_host_ours {
        let hint = "use the address that `tendle serve` printed, or give it this one with --url";
        refuse(
            StatusCode::MISDIRECTED_REQUEST,
            Code::NotPermitted,
            "the server is not known by this name",
            hint,
        )
    } else if request.method() == Method::POST && visitor.is_cross_site(request.headers()) {
        let hint = "open the link yourself, in a current browser";
        refuse(StatusCode::FORBIDDEN, Code::NotPermitted, "this form came from another site", hint)
    } else {
        tokio::time::timeout(PATIENCE, next.run(request)).await.unwrap_or_else(|_| {
            refuse(
                StatusCode::REQUEST_TIMEOUT,
                Code::TimedOut,
                "the request took too long",
                "try again",
            )
        })
    };
    response
        .headers_mut()
        .extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
