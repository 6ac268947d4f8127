//! What a path means. Paths are `/TOKEN/PROVIDER/`, then the provider's own.

use std::borrow::Cow;

use http::{Method, Uri};
use tendle_core::Provider;

use crate::dialect::{self, Dialect};

#[derive(Clone, Copy)]
pub enum Kind {
    Metered(&'static dyn Dialect),
    /// Known to cost nothing.
    Free,
    /// May cost something that the gateway cannot read.
    Other,
}

pub struct Route {
    pub provider: Provider,
    pub kind: Kind,
    /// What follows the key's base URL, with the query.
    pub tail: String,
    /// Gemini names the model in the path.
    pub model: Option<String>,
    /// At the observed address: the path and query as the client sent them.
    pub own_tail: Option<String>,
}

/// Stands where a provider's name does, for an adapter that has one address for whatever it calls.
const OBSERVED: &str = "upstream";
const MAX_ROUTE_PARTS: usize = 3;

pub fn observed_url(address: std::net::SocketAddr, token: &str) -> String {
    format!("http://{address}/{token}/{OBSERVED}")
}

/// The base URL that `provider`'s SDK is given.
pub fn base_url(address: std::net::SocketAddr, token: &str, provider: Provider) -> String {
    format!("http://{address}/{token}/{provider}{}", provider.base_path())
}

impl Route {
    /// `None` if the path does not start with one of the session's base URLs.
    pub fn parse(method: &Method, uri: &Uri, token: &str) -> Option<Self> {
        let (given, rest) = uri.path().strip_prefix('/')?.split_once('/')?;
        if !constant_time_eq::constant_time_eq(given.as_bytes(), token.as_bytes()) {
            return None;
        }
        let (provider, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        let own_tail = (provider == OBSERVED).then(|| format!("{path}{query}"));
        let (provider, path) = match provider.parse::<Provider>() {
            _ if own_tail.is_some() => recognise(method, path),
            Ok(provider) => {
                let path = path.strip_prefix(provider.base_path());
                (provider, path.filter(|path| path.is_empty() || path.starts_with('/'))?.into())
            }
            Err(_) => return None,
        };
        let path = &*path;

        let mut tail = path.to_owned();
        // Gemini also takes its key in the query.
        let pairs = uri.query().into_iter().flat_map(|query| query.split('&'));
        for pair in pairs.filter(|pair| provider != Provider::Gemini || !pair.starts_with("key=")) {
            tail.push(if tail.len() == path.len() { '?' } else { '&' });
            tail.push_str(pair);
        }
        let (kind, model) = classify(provider, method, path);
        Some(Self { provider, kind, tail, model: model.map(Into::into), own_tail })
    }

    pub fn path(&self) -> &str {
        self.tail.split('?').next().unwrap_or_default()
    }

    pub fn is_responses(&self) -> bool {
        self.tail.starts_with("/responses")
    }
}

/// Finds the API by the end of the path, since any amount of its beginning may be in the base URL.
fn recognise<'a>(method: &Method, path: &'a str) -> (Provider, Cow<'a, str>) {
    let endings = path.rmatch_indices('/').take(MAX_ROUTE_PARTS).map(|(at, _)| &path[at..]);
    let mut guesses = endings.filter(|_| !has_trick(path)).flat_map(|ending| {
        let versioned = [(Provider::Anthropic, "/v1"), (Provider::Gemini, "/v1beta")];
        let versioned =
            versioned.map(|(provider, version)| (provider, format!("{version}{ending}").into()));
        [(Provider::OpenAi, Cow::from(ending))].into_iter().chain(versioned)
    });
    let known = guesses
        .find(|(provider, path)| !matches!(classify(*provider, method, path).0, Kind::Other));
    known.unwrap_or_else(|| {
        (
            Provider::OpenAi,
            path.strip_prefix("/v1").filter(|rest| rest.starts_with('/')).unwrap_or(path).into(),
        )
    })
}

/// The provider might resolve such a path to another route than the one that is judged here.
fn has_trick(path: &str) -> bool {
    let lower = path.to_ascii_lowercase();
    ["..", "%2e", "%25", "\\", ";"].iter().any(|trick| lower.contains(trick))
}

fn classify<'a>(provider: Provider, method: &Method, path: &'a str) -> (Kind, Option<&'a str>) {
    if has_trick(path) {
        return (Kind::Other, None);
    }
    let path = match provider {
        Provider::OpenAi | Provider::OpenRouter => Some(path),
        Provider::Anthropic => path.strip_prefix("/v1"),
        Provider::Gemini => {
            ["/v1beta", "/v1alpha", "/v1"].iter().find_map(|version| path.strip_prefix(version))
        }
    };
    let Some(path) = path else { return (Kind::Other, None) };
    if method == Method::GET && (path == "/models" || path.starts_with("/models/")) {
        return (Kind::Free, None);
    }
    if method != Method::POST {
        return (Kind::Other, None);
    }
    let in_path = path.strip_prefix("/models/").and_then(|rest| rest.split_once(':'));
    let (model, action) = in_path.filter(|_| provider == Provider::Gemini).unzip();
    let kind = match (provider, action.unwrap_or(path)) {
        (Provider::Anthropic, "/messages") => Kind::Metered(&dialect::Messages),
        (Provider::Anthropic, "/messages/count_tokens") | (Provider::Gemini, "countTokens") => {
            Kind::Free
        }
        (Provider::Gemini, "generateContent") => Kind::Metered(&dialect::Gemini::Whole),
        (Provider::Gemini, "streamGenerateContent") => Kind::Metered(&dialect::Gemini::Streamed),
        (Provider::Gemini, "embedContent" | "batchEmbedContents") => {
            Kind::Metered(&dialect::Gemini::Embedding)
        }
        (Provider::Anthropic | Provider::Gemini, _) => Kind::Other,
        (_, "/chat/completions") => Kind::Metered(&dialect::Chat::Completion),
        (_, "/embeddings") => Kind::Metered(&dialect::Chat::Embedding),
        (_, "/responses") => Kind::Metered(&dialect::Responses::Creation),
        (_, "/responses/compact") => Kind::Metered(&dialect::Responses::Compaction),
        (_, "/responses/input_tokens" | "/moderations") => Kind::Free,
        _ => Kind::Other,
    };
    (kind, model)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Option<Route> {
        let (method, path) = line.split_once(' ').unwrap();
        Route::parse(&method.parse().unwrap(), &path.parse().unwrap(), "t")
    }

    #[test]
    fn only_listed_routes_are_free_or_metered() {
        for (line, expected) in [
            ("POST /t/anthropic/v1/messages?beta=true", "metered"),
            ("POST /t/anthropic/v1/messages/count_tokens", "free"),
            ("POST /t/anthropic/v1/messages/batches", "other"),
            ("POST /t/anthropic/v1/chat/completions", "other"),
            ("GET /t/openai/v1/models/gpt-4o", "free"),
            ("GET /t/openai/v1/models/../files", "other"),
            ("GET /t/openai/v1/models/%2E%2E/files", "other"),
            ("POST /t/openai/v1/images/generations", "other"),
            ("POST /t/openrouter/v1/chat/completions", "metered"),
            ("POST /t/gemini/v1beta/models/m:countTokens", "free"),
            ("POST /t/gemini/v1beta/models/m:predict", "other"),
            ("POST /wrong/openai/v1/responses", "none"),
            ("POST /t/openai/v1.evil.test/responses", "none"),
            ("POST /v1/responses", "none"),
            ("POST /t/upstream/api/v1/chat/completions", "metered"),
            ("POST /t/upstream/messages", "metered"),
            ("POST /t/upstream/v1/messages/count_tokens", "free"),
            ("POST /t/upstream/v1beta/models/m:generateContent", "metered"),
            ("GET /t/upstream/v1/files/../models", "other"),
        ] {
            let found = parse(line).map_or("none", |route| match route.kind {
                Kind::Metered(_) => "metered",
                Kind::Free => "free",
                Kind::Other => "other",
            });
            assert_eq!(found, expected, "{line}");
        }
    }

    #[test]
    fn a_key_in_the_query_is_dropped_and_the_rest_is_kept() {
        let route =
            parse("POST /t/gemini/v1beta/models/m-1:streamGenerateContent?key=k&alt=sse&a=%20")
                .unwrap();
        assert_eq!(route.tail, "/v1beta/models/m-1:streamGenerateContent?alt=sse&a=%20");
        assert_eq!(route.model.as_deref(), Some("m-1"));
    }
}
