//! Posting JSON to an address that is itself a secret, and so is in no error.

use std::{fmt, net::IpAddr, time::Duration};

use bytes::Bytes;
use http::{Request, StatusCode, Uri, header};
use http_body_util::Full;
use tendle_core::{Code, Error, Result, provider::Secret};
use tokio::time::{sleep, timeout};

use crate::{Gateway, rate_limits::retry_after, upstream::root_cause};

const TIMEOUT: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// Displays as no more than its scheme and domain.
pub struct Webhook(Uri);

struct Miss {
    cause: String,
    /// The shortest pause before another attempt, if one could succeed.
    retry_after: Option<Duration>,
}

impl Webhook {
    pub fn new(Secret(url): &Secret) -> Result<Self> {
        // The client would drop a login without a word.
        let is_usable = |uri: &Uri| {
            matches!(uri.scheme_str(), Some("http" | "https"))
                && uri
                    .authority()
                    .is_some_and(|it| !it.host().is_empty() && !it.as_str().contains('@'))
        };
        url.trim().parse().ok().filter(is_usable).map(Self).ok_or_else(|| {
            let message = "the webhook's URL is not an http or https address without a login";
            let hint =
                "check what was pasted; for a login, use `tendle notify set --command` with curl";
            Error::new(Code::InvalidValue, message, hint)
        })
    }

    /// Follows no redirect.
    pub async fn post(&self, gateway: &Gateway, json: &[u8], retries: u32) -> Result<()> {
        let mut pauses = (0..retries).map(|retry| FIRST_PAUSE * 2_u32.pow(retry));
        while let Err(Miss { cause, retry_after }) = self.attempt(gateway, json).await {
            let Some((asked, pause)) = retry_after.zip(pauses.next()) else {
                let hint = "check the service, or run `tendle notify set --url -` again; then `tendle notify test`";
                return Err(Error::new(
                    Code::NotifyFailed,
                    format!("the webhook {self} failed: {cause}"),
                    hint,
                ));
            };
            sleep(pause.max(asked).min(LONGEST_PAUSE)).await;
        }
        Ok(())
    }

    async fn attempt(&self, gateway: &Gateway, json: &[u8]) -> Result<(), Miss> {
        let passing = |cause| Miss { cause, retry_after: Some(Duration::ZERO) };
        let request = Request::post(&self.0)
            .header(header::CONTENT_TYPE, "application/json")
            .header(header::USER_AGENT, concat!("tendle/", env!("CARGO_PKG_VERSION")))
            .body(Full::new(Bytes::copy_from_slice(json)))
            .expect("its address has been parsed");
        let sent = gateway.clients.send(request);
        let sent = sent.map_err(|error| Miss { cause: error.to_string(), retry_after: None })?;
        let answer = timeout(TIMEOUT, sent).await;
        let answer =
            answer.map_err(|_| passing(format!("no answer in {} s", TIMEOUT.as_secs())))?;
        let response =
            answer.map_err(|error| passing(root_cause(&error).replace(self.host(), "its host")))?;
        let status = response.status();
        if status.is_success() {
            return Ok(());
        }
        let may_pass = status.is_server_error()
            || [StatusCode::REQUEST_TIMEOUT, StatusCode::TOO_MANY_REQUESTS].contains(&status);
        let remark = if status.is_redirection() { ", and redirects are not followed" } else { "" };
        Err(Miss {
            cause: format!("it answered {}{remark}", status.as_u16()),
            retry_after: may_pass.then(|| retry_after(response.headers()).unwrap_or_default()),
        })
    }

    fn host(&self) -> &str {
        self.0.host().unwrap_or_default()
    }
}

impl fmt::Display for Webhook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scheme, host) = (self.0.scheme_str().unwrap_or_default(), self.host());
        // Some services put the secret in a subdomain.
        match host.rmatch_indices('.').nth(1).filter(|_| host.parse::<IpAddr>().is_err()) {
            Some((domain, _)) => write!(f, "{scheme}://…{}/…", &host[domain..]),
            None => write!(f, "{scheme}://{host}/…"),
        }
    }
}
