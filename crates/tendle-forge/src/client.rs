//! Sends requests: only to the API's origin, conditionally, and not while the forge says to wait.

use std::{
    fmt,
    path::Path,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, SystemTime},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tendle_core::{Code, Error, Moment, Result, provider::Secret};
use ureq::{
    Agent,
    http::{HeaderMap, Method, Request},
};

use crate::{
    Kind, Place,
    address::{Address, Scheme},
    cache::Cache,
    limit::Limit,
    reply::{Reply, header},
};

/// Gitea merges before it answers.
const PATIENCE: Duration = Duration::from_secs(60);
const LARGEST_BODY: u64 = 16 << 20;
const MOST_REDIRECTS: usize = 3;

pub struct Forge {
    pub(crate) place: Place,
    pub(crate) cache: Cache,
    token: Secret,
    agent: Agent,
    limit: Mutex<Limit>,
}

impl Forge {
    /// `cache` is a private folder, in which answers and a rate limit outlast a restart.
    pub fn open(place: Place, token: Secret, cache: &Path) -> Self {
        let config = tendle_web::config(&place.api).http_status_as_error(false).max_redirects(0);
        let config = config.timeout_per_read(Some(PATIENCE)).timeout_global(Some(PATIENCE));
        let cache = Cache::new(cache, &token);
        let limit = Mutex::new(cache.get(&format!("limit {}", place.api)).unwrap_or_default());
        Self { place, cache, token, agent: config.build().new_agent(), limit }
    }

    pub fn place(&self) -> &Place {
        &self.place
    }

    /// Settings that log git in at `git_url`, if that is on the forge. They hold the token.
    pub fn git_config(&self) -> Vec<(String, String)> {
        let both = Address::parse(&self.place.git).zip(Address::parse(&self.place.web));
        let is_forge = both.is_some_and(|(git, web)| {
            git.host == web.host && (git.scheme == Scheme::Https || git.scheme == web.scheme)
        });
        let login = STANDARD.encode(format!("x-access-token:{}", self.token.0));
        let key = format!("http.{}.extraHeader", self.place.git);
        Vec::from_iter(is_forge.then(|| (key, format!("Authorization: Basic {login}"))))
    }

    /// Set after a rate limit. Until then every call fails at once, without a request.
    pub fn retry_at(&self) -> Option<Moment> {
        Some(self.limit().until).filter(|until| *until > now())
    }

    /// The address of `path` in the repository.
    pub(crate) fn url(&self, path: &str) -> String {
        format!("{}/repos/{}/{}{path}", self.place.api, self.place.owner, self.place.repo)
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.read(&self.fetch(&self.url(path))?)
    }

    pub(crate) fn post<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T> {
        self.read(&self.send(Method::POST, &self.url(path), None, Some(body))?)
    }

    pub(crate) fn fetch(&self, url: &str) -> Result<Reply> {
        let known: Option<Reply> = self.cache.get(url);
        let etag = known.as_ref().and_then(|known| known.etag.as_deref());
        let reply = self.send(Method::GET, url, etag, None)?;
        if let (304, Some(known)) = (reply.status, known) {
            return Ok(Reply { next: reply.next.or(known.next), ..known });
        }
        if reply.status == 200 && reply.etag.is_some() {
            self.cache.put(url, &reply);
        }
        Ok(reply)
    }

    /// A refusal has no ETag and counts against the rate limit, so it stands for a `while_`.
    pub(crate) fn fetch_sparingly(&self, url: &str, while_: Duration) -> Result<Reply> {
        self.check_limit()?;
        let name = format!("refusal {url}");
        if let Some((at, refusal)) = self.cache.get::<(Moment, Reply)>(&name)
            && (at..at.plus(while_)).contains(&now())
        {
            return Ok(refusal);
        }
        let reply = self.fetch(url)?;
        if reply.is_withheld() {
            self.cache.put(&name, &(now(), &reply));
        }
        Ok(reply)
    }

    pub(crate) fn send(
        &self,
        method: Method,
        url: &str,
        etag: Option<&str>,
        body: Option<&Value>,
    ) -> Result<Reply> {
        let mut url = url.to_owned();
        for _ in 0..=MOST_REDIRECTS {
            self.check_limit()?;
            let (reply, headers) = self.exchange(&method, &self.confine(&url)?, etag, body)?;
            self.heed(&reply, &headers)?;
            match (reply.status, header(&headers, "location")) {
                (301 | 302 | 307 | 308, Some(location)) => url = location.into(),
                _ => return Ok(reply),
            }
        }
        Err(self.unavailable("it redirects without end".into()))
    }

    /// Rebuilds the address on the API's own origin, so no parser can read another host from it.
    fn confine(&self, url: &str) -> Result<String> {
        let site = Address::parse(&self.place.api).map(|api| api.site()).unwrap_or_default();
        match Address::parse(url) {
            _ if url.starts_with('/') && !url.starts_with("//") => Ok(format!("{site}{url}")),
            Some(it) if it.is_web() && it.site() == site => Ok(format!("{site}/{}", it.path)),
            _ => {
                Err(self.unavailable(format!("it points away from {site}, where the token stays")))
            }
        }
    }

    fn exchange(
        &self,
        method: &Method,
        url: &str,
        etag: Option<&str>,
        body: Option<&Value>,
    ) -> Result<(Reply, HeaderMap)> {
        let path = url.strip_prefix(&self.place.api).unwrap_or(url);
        let asked = self.redact(format!("{method} {}", path.split('?').next().unwrap_or(path)));
        let failed = |cause: ureq::Error| self.unavailable(format!("{asked} failed: {cause}"));
        let mut request = Request::builder().method(method).uri(url);
        request = request.header("authorization", format!("Bearer {}", self.token.0));
        // No version is asked for: each one is retired in time, and the default then moves on.
        request = match self.place.kind {
            Kind::GitHub => request.header("accept", "application/vnd.github+json"),
            Kind::Gitea => request.header("accept", "application/json"),
        };
        if let Some(etag) = etag {
            request = request.header("if-none-match", etag);
        }
        let response = match body {
            Some(body) => {
                let request = request.header("content-type", "application/json");
                request.body(body.to_string()).map(|request| self.agent.run(request))
            }
            None => request.body(()).map(|request| self.agent.run(request)),
        };
        let (head, mut body) = response.map_err(Into::into).flatten().map_err(failed)?.into_parts();
        let body = body.with_config().limit(LARGEST_BODY).read_to_vec().map_err(failed)?;
        let body = self.redact(String::from_utf8_lossy(&body).into_owned());
        Ok((Reply::new(asked, head.status.as_u16(), &head.headers, body), head.headers))
    }

    fn heed(&self, reply: &Reply, headers: &HeaderMap) -> Result<()> {
        let mut limit = self.limit();
        let before = *limit;
        let is_refusal = limit.note(reply, headers, now());
        if *limit != before {
            self.cache.put(&format!("limit {}", self.place.api), &*limit);
        }
        if is_refusal { Err(self.limited(limit.until)) } else { Ok(()) }
    }

    pub(crate) fn check_limit(&self) -> Result<()> {
        self.retry_at().map_or(Ok(()), |until| Err(self.limited(until)))
    }

    fn limited(&self, until: Moment) -> Error {
        let message = format!("the rate limit of {} is reached", self.place);
        Error::new(Code::ForgeUnavailable, message, format!("wait until {until}"))
    }

    fn limit(&self) -> MutexGuard<'_, Limit> {
        self.limit.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A server may echo the token. One too short to be real would match ordinary text.
    pub(crate) fn redact(&self, text: String) -> String {
        let token = &self.token.0;
        if token.len() >= 8 && text.contains(token) { text.replace(token, "****") } else { text }
    }
}

impl fmt::Debug for Forge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Forge").field("place", &self.place).finish_non_exhaustive()
    }
}

fn now() -> Moment {
    SystemTime::now().into()
}
