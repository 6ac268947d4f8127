//! One answer from a forge, and the error that it stands for.

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use tendle_core::{Code, Error, Result};
use ureq::http::HeaderMap;

use crate::Forge;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Reply {
    /// The method and path, for messages.
    pub asked: String,
    pub status: u16,
    pub etag: Option<String>,
    /// The address of the next page.
    pub next: Option<String>,
    /// Gitea's count of the items on all pages.
    pub total: Option<usize>,
    pub body: String,
}

impl Reply {
    pub fn new(asked: String, status: u16, headers: &HeaderMap, body: String) -> Self {
        let next = header(headers, "link").and_then(|links| {
            let mut links = links.split('<').filter_map(|link| link.split_once('>'));
            links.find(|(_, rest)| rest.contains("rel=\"next\"")).map(|(url, _)| url.to_owned())
        });
        let total = header(headers, "x-total-count").and_then(|it| it.parse().ok());
        Self { asked, status, etag: header(headers, "etag").map(Into::into), next, total, body }
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The feature is off, the thing does not exist, or the token may not see it.
    pub fn is_withheld(&self) -> bool {
        matches!(self.status, 403 | 404 | 410)
    }

    /// The forge's own reason, on one short line.
    pub fn message(&self) -> String {
        let body: Value = serde_json::from_str(&self.body).unwrap_or_default();
        let details = body["errors"].as_array().into_iter().flatten();
        let details = details.map(|it| if it.is_string() { it } else { &it["message"] });
        let texts = [&body["message"]].into_iter().chain(details).filter_map(Value::as_str);
        let text = texts.collect::<Vec<_>>().join(": ");
        match text.trim() {
            "" => "no reason given".into(),
            text => text.chars().take(300).map(|c| if c.is_control() { ' ' } else { c }).collect(),
        }
    }
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

impl Forge {
    pub(crate) fn read<T: DeserializeOwned>(&self, reply: &Reply) -> Result<T> {
        if !reply.is_success() {
            return Err(self.failure(reply));
        }
        serde_json::from_str(&reply.body).map_err(|_| self.garbled(reply))
    }

    pub(crate) fn garbled(&self, reply: &Reply) -> Error {
        self.unavailable(format!("its answer to {} is not the JSON of its API", reply.asked))
    }

    pub(crate) fn failure(&self, reply: &Reply) -> Error {
        let said = format!("{} got {} ({})", reply.asked, reply.status, reply.message());
        match reply.status {
            401 => self.bad_token(format!("it is wrong or has expired: {said}")),
            403 => self.bad_token(format!("it lacks a right: {said}")),
            400..500 if reply.status != 408 => {
                let hint = "check the repository's settings on the forge, then try again";
                Error::new(Code::ForgeRefused, format!("{} refused: {said}", self.place), hint)
            }
            _ => self.unavailable(said),
        }
    }

    pub(crate) fn bad_token(&self, cause: String) -> Error {
        let message = format!("the token for {} does not work: {cause}", self.place);
        Error::new(Code::ForgeToken, message, self.place.token_hint())
    }

    pub(crate) fn unavailable(&self, cause: String) -> Error {
        let message = format!("{} is unavailable: {}", self.place, self.redact(cause));
        let hint = "check the network, any proxy and forge.url, or wait for the forge to recover";
        Error::new(Code::ForgeUnavailable, message, hint)
    }
}
