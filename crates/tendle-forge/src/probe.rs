//! Asks a server what it is, without a token.

use std::time::Duration;

use serde_json::Value;

use crate::{Kind, Place, address::Address};

const PATIENCE: Duration = Duration::from_secs(3);

impl Place {
    /// The kind of forge on `origin`'s own host, and the value for `forge.url`.
    pub fn probe(origin: &str) -> Option<(Kind, String)> {
        let origin = Address::parse(origin.trim()).filter(|it| !it.host.is_empty())?;
        let base = origin.base();
        let config = tendle_web::config(&base).http_status_as_error(false).max_redirects(0);
        let agent = config.timeout_global(Some(PATIENCE)).build().new_agent();
        let ask = |path: &str| {
            let (head, mut body) = agent.get(format!("{base}{path}")).call().ok()?.into_parts();
            let body = body.with_config().limit(1 << 20).read_to_vec().unwrap_or_default();
            Some((head.headers, serde_json::from_slice::<Value>(&body).unwrap_or_default()))
        };

        // A server that hides everything from visitors still refuses in its own way.
        let (_, body) = ask("/api/v1/version")?;
        let says = |key: &str, text| body[key].as_str().is_some_and(|it| it.contains(text));
        if body["version"].is_string()
            || says("url", "/api/swagger")
            || says("message", "Only signed in user")
        {
            return Some((Kind::Gitea, base));
        }
        let (headers, body) = ask("/api/v3/meta")?;
        let is_github = headers.contains_key("x-github-enterprise-version")
            || headers.contains_key("x-github-request-id")
            || body["verifiable_password_authentication"].is_boolean();
        is_github.then_some((Kind::GitHub, base))
    }
}
