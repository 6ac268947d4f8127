//! Where a request over TCP comes from, and the rules for browsers and for those that bring no token.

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

use super::{Realm, pages, site::Site};
use crate::{Server, reply::Refusal};

pub(super) const MAX_FORM_BYTES: usize = 8 << 10;
/// For the body to arrive, and a password to have its turn.
const PATIENCE: Duration = Duration::from_secs(20);
const HEADERS: [(HeaderName, &str); 8] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; style-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
    (header::PRAGMA, "no-cache"),
    (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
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

    fn objection(&self, headers: &HeaderMap, follows_link: bool) -> Option<(StatusCode, Error)> {
        let (status, message, hint) = if !self.is_host_ours {
            let hint =
                "use the address that tendle printed, or give `tendle serve` this one with --url";
            (StatusCode::MISDIRECTED_REQUEST, "the server is not known by this name", hint)
        } else if self.is_cross_site(headers) && !follows_link {
            let hint = "open the link yourself, in a current browser";
            (StatusCode::FORBIDDEN, "this request came from another site", hint)
        } else {
            return None;
        };
        Some((status, Error::new(Code::NotPermitted, message, hint)))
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
    let path = request.uri().path();
    let is_for_program =
        ["/oauth/", "/.well-known/", "/console/sign-"].iter().any(|it| path.starts_with(it));
    let refuse = |(status, error): (StatusCode, Error)| match is_for_program {
        true => (status, Refusal(error)).into_response(),
        false => (status, pages::refusal(error)).into_response(),
    };
    // A link may be anywhere. The page that it opens is out of that site's reach.
    let follows_link = request.method() == Method::GET
        && request.headers().get("sec-fetch-dest").is_some_and(|it| it == "document");
    protected(match visitor.objection(request.headers(), follows_link) {
        Some(objection) => refuse(objection),
        None => tokio::time::timeout(PATIENCE, next.run(request)).await.unwrap_or_else(|_| {
            let error = Error::new(Code::TimedOut, "the request took too long", "try again");
            refuse((StatusCode::REQUEST_TIMEOUT, error))
        }),
    })
}

/// Holds the API to the same rules. Only a program may call a team's server by any name, as a
/// probe or a scraper does: no site can make it send anything.
pub(super) async fn screen(
    realm: Extension<Realm>,
    visitor: Extension<Visitor>,
    request: Request,
    next: Next,
) -> Response {
    if realm.is_team && !is_from_browser(request.headers()) {
        return next.run(request).await;
    }
    protected(match visitor.objection(request.headers(), false) {
        Some((status, error)) => (status, Refusal(error)).into_response(),
        None => next.run(request).await,
    })
}

/// Over plain HTTP to a name of its own site, a page's GET has neither of the first two.
fn is_from_browser(headers: &HeaderMap) -> bool {
    headers.contains_key("sec-fetch-site")
        || headers.contains_key(header::ORIGIN)
        || headers.get(header::USER_AGENT).is_some_and(|it| it.as_bytes().starts_with(b"Mozilla/"))
}

/// The console's files have a policy of their own, and may be kept.
fn protected(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
