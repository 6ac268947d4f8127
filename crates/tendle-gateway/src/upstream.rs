//! A key's address, and the connections to it.

use std::{sync::OnceLock, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Uri, header, uri::Scheme};
use http_body_util::Full;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{Client, ResponseFuture, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use tendle_core::{
    Code, Error, Provider, Result,
    provider::{Credential, Secret},
};

use crate::{prices::Catalogs, route::Route};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Shorter than the five seconds after which uvicorn, node and llama.cpp close an idle connection.
/// A call that met such a close could not be told from one that the provider had received.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

/// Headers that describe one connection. See RFC 9110, section 7.6.1.
const HOP_HEADERS: [HeaderName; 8] = [
    header::CONNECTION,
    header::PROXY_AUTHORIZATION,
    header::TE,
    header::TRAILER,
    header::TRANSFER_ENCODING,
    header::UPGRADE,
    HeaderName::from_static("keep-alive"),
    HeaderName::from_static("proxy-connection"),
];
const ANTHROPIC_KEY: HeaderName = HeaderName::from_static("x-api-key");
const GEMINI_KEY: HeaderName = HeaderName::from_static("x-goog-api-key");
const REPLACED_HEADERS: [HeaderName; 3] = [header::HOST, header::CONTENT_LENGTH, header::EXPECT];
/// The last is where Azure's SDK puts its key.
const KEY_HEADERS: [HeaderName; 4] =
    [header::AUTHORIZATION, ANTHROPIC_KEY, GEMINI_KEY, HeaderName::from_static("api-key")];

/// The outer errors of a failed connection only say that it failed.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |cause| (*cause).source());
    causes.last().unwrap_or(error).to_string()
}

pub(crate) fn remove_hop_headers(headers: &mut HeaderMap) {
    HOP_HEADERS.iter().for_each(|name| drop(headers.remove(name)));
}

pub struct Upstream {
    pub base_url: String,
    pub(crate) catalogs: Catalogs,
    secret: Option<Secret>,
    pub(crate) key_header: Option<(HeaderName, HeaderValue)>,
    /// The client's own credentials and path pass.
    is_transparent: bool,
}

impl Upstream {
    /// Checks that the address and the secret can be used.
    pub fn new(credential: Credential) -> Result<Self> {
        let Credential { provider, base_url, secret, bearer } = credential;
        let base_url = base_url.trim().trim_end_matches('/').to_owned();
        let is_web = |uri: Uri| [Some(&Scheme::HTTP), Some(&Scheme::HTTPS)].contains(&uri.scheme());
        if !base_url.parse().is_ok_and(is_web) || base_url.contains(['?', '#', '@']) {
            let message =
                format!("the base URL for {provider} is not a plain http or https address");
            let hint =
                format!("give one without a login or query, like {}", provider.default_base_url());
            return Err(Error::new(Code::InvalidValue, message, hint));
        }
        let repeated = match provider.base_path() {
            "" => &["/v1", "/v1beta", "/messages"][..],
            _ => &["/chat/completions", "/responses"],
        };
        if let Some(ending) = repeated.iter().find(|ending| base_url.ends_with(**ending)) {
            let message =
                format!("the base URL for {provider} ends in {ending}, which its SDK adds again");
            return Err(Error::new(
                Code::InvalidValue,
                message,
                format!("give one like {}", provider.default_base_url()),
            ));
        }
        let key_header =
            secret.as_ref().map(|secret| key_header(provider, bearer, secret)).transpose()?;
        Ok(Self {
            catalogs: Catalogs::of(provider, &base_url),
            base_url,
            secret,
            key_header,
            is_transparent: false,
        })
    }

    /// The upstream of an observed adapter. No stored key ever goes there.
    pub fn transparent(base_url: &str) -> Self {
        let base_url = base_url.trim_end_matches('/').to_owned();
        let catalogs = Catalogs::of(Provider::OpenAi, &base_url);
        Self { base_url, catalogs, secret: None, key_header: None, is_transparent: true }
    }

    /// The client's request, readdressed and with our key in place of any of its own.
    pub(crate) fn request(
        &self,
        method: Method,
        route: &Route,
        mut headers: HeaderMap,
    ) -> Result<Request<()>> {
        remove_hop_headers(&mut headers);
        REPLACED_HEADERS.iter().for_each(|name| drop(headers.remove(name)));
        let own_tail = route.own_tail.as_ref().filter(|_| self.is_transparent);
        if own_tail.is_none() {
            KEY_HEADERS.iter().for_each(|name| drop(headers.remove(name)));
        }
        let path = own_tail.unwrap_or(&route.tail).as_str();
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        headers.extend(self.key_header.clone());
        let request =
            Request::builder().method(method).uri([&self.base_url, path].concat()).body(());
        let mut request = request.map_err(crate::refusal::bad_request)?;
        *request.headers_mut() = headers;
        Ok(request)
    }

    pub fn has_secret(&self) -> bool {
        self.secret.is_some()
    }

    /// The key, unless it is so short that it is a placeholder, and may be an ordinary word.
    pub fn real_secret(&self) -> Option<&str> {
        self.secret.as_ref().map(|secret| secret.0.as_str()).filter(|secret| secret.len() >= 12)
    }

    /// Providers quote a key when they reject it, and it must not reach the session that way.
    pub(crate) fn redact(&self, bytes: Bytes) -> Bytes {
        let Some(secret) = self.real_secret() else { return bytes };
        let mut masked = None;
        for at in memchr::memmem::find_iter(&bytes, secret) {
            masked.get_or_insert_with(|| bytes.to_vec())[at..at + secret.len()].fill(b'*');
        }
        masked.map_or(bytes, Bytes::from)
    }

    pub(crate) fn redact_headers(&self, headers: &mut HeaderMap) {
        let Some(secret) = self.real_secret() else { return };
        for value in headers.values_mut().filter(|value| value.len() >= secret.len()) {
            if memchr::memmem::find(value.as_bytes(), secret.as_bytes()).is_some() {
                *value = HeaderValue::from_static("****");
            }
        }
    }
}

fn key_header(
    provider: Provider,
    bearer: bool,
    Secret(secret): &Secret,
) -> Result<(HeaderName, HeaderValue)> {
    let (name, value) = match provider {
        Provider::Anthropic if !bearer => (ANTHROPIC_KEY, secret.clone()),
        Provider::Gemini if !bearer => (GEMINI_KEY, secret.clone()),
        _ => (header::AUTHORIZATION, format!("Bearer {secret}")),
    };
    let is_word =
        (1..=8192).contains(&secret.len()) && secret.bytes().all(|byte| byte.is_ascii_graphic());
    let mut value = HeaderValue::try_from(value).ok().filter(|_| is_word).ok_or_else(|| {
        let hint = "a key is one word of up to 8,192 ASCII characters; check what was pasted";
        Error::new(Code::InvalidValue, format!("that is not a valid key for {provider}"), hint)
    })?;
    value.set_sensitive(true);
    Ok((name, value))
}

type Body = Full<Bytes>;

/// Made on first use: reading the system's root certificates takes time and memory.
#[derive(Default)]
pub(crate) struct Clients {
    plain: OnceLock<Client<HttpConnector, Body>>,
    tls: OnceLock<Client<HttpsConnector<HttpConnector>, Body>>,
}

impl Clients {
    /// Follows no redirect, so a key goes only to its own address.
    pub fn send(&self, request: Request<Body>) -> Result<ResponseFuture> {
        if request.uri().scheme() == Some(&Scheme::HTTP) {
            return Ok(self.plain.get_or_init(|| pool().build(tcp())).request(request));
        }
        if let Some(client) = self.tls.get() {
            return Ok(client.request(request));
        }
        let roots = HttpsConnectorBuilder::new()
            .with_provider_and_native_roots(rustls::crypto::aws_lc_rs::default_provider())
            .map_err(|error| {
                let hint = "install your system's ca-certificates package";
                Error::new(
                    Code::UpstreamFailed,
                    format!("cannot check certificates: {error}"),
                    hint,
                )
            })?;
        let connector = roots.https_only().enable_http1().wrap_connector(tcp());
        Ok(self.tls.get_or_init(|| pool().build(connector)).request(request))
    }
}

fn pool() -> hyper_util::client::legacy::Builder {
    let mut builder = Client::builder(TokioExecutor::new());
    builder.pool_timer(TokioTimer::new()).pool_idle_timeout(IDLE_TIMEOUT);
    builder
}

fn tcp() -> HttpConnector {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
    connector.set_keepalive(Some(Duration::from_secs(30)));
    connector
}
