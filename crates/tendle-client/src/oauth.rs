//! Signing in by the device flow of RFC 8628, and revoking a token as in RFC 7009.

use std::time::{Duration, Instant};

use serde::{Deserialize, de::DeserializeOwned};
use tendle_api::Failure;
use tendle_core::{Code, Error, Result};

use crate::server::Server;

const CLIENT: (&str, &str) = ("client_id", "tendle");
const GRANT: (&str, &str) = ("grant_type", "urn:ietf:params:oauth:grant-type:device_code");
/// Both the default interval and what `slow_down` adds to it.
const STEP_SECS: u64 = 5;
const MAX_WAIT_SECS: u64 = 3600;
/// Up to here the interval doubles with each poll that is lost.
const MAX_BACKOFF_SECS: u64 = 30;

/// A sign-in that waits for the user's approval.
#[derive(Deserialize)]
pub struct Pending {
    device_code: String,
    pub user_code: String,
    pub verification_uri: String,
    pub verification_uri_complete: Option<String>,
    pub expires_in: u64,
    interval: Option<u64>,
}

#[derive(Deserialize)]
struct Issued {
    access_token: String,
}

#[derive(Deserialize)]
struct Refusal {
    error: String,
    error_description: Option<String>,
}

impl Server {
    pub async fn begin_login(&self) -> Result<Pending> {
        let answer = self.submit("/oauth/device_authorization", &[CLIENT]).await?;
        read(&answer.map_err(|refusal| self.refused(refusal))?)
    }

    /// Waits for the user's decision, and returns the token.
    pub async fn finish_login(&self, pending: &Pending) -> Result<String> {
        let end = Instant::now() + Duration::from_secs(pending.expires_in.min(MAX_WAIT_SECS));
        let mut interval = pending.interval.unwrap_or(STEP_SECS).clamp(1, MAX_WAIT_SECS);
        let form = [GRANT, ("device_code", &pending.device_code), CLIENT];
        let mut answered = Instant::now();
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            tokio::time::sleep(left.min(Duration::from_secs(interval))).await;
            let answer = match async {
                self.connect().await?.post_form("/oauth/token", &form).await
            }
            .await
            {
                // A poll that gets no answer must slow the next ones down (section 3.5).
                Err(error) if error.code == Code::Unreachable => {
                    self.wait_longer(answered, error)?;
                    interval = (2 * interval).min(MAX_BACKOFF_SECS).max(interval + 1);
                    continue;
                }
                answer => answer?,
            };
            answered = Instant::now();
            match sort(answer) {
                Ok(Ok(body)) => return read(&body).map(|issued: Issued| issued.access_token),
                Ok(Err(refusal)) => match refusal.error.as_str() {
                    "authorization_pending" => {}
                    "slow_down" => interval += STEP_SECS,
                    "expired_token" => break,
                    _ => return Err(self.refused(refusal)),
                },
                Err(error) if error.code == Code::RateLimited => interval += STEP_SECS,
                Err(error) => return Err(error),
            }
        }
        Err(Error::new(Code::TimedOut, "the code expired before it was approved", self.again()))
    }

    pub async fn revoke(&self, token: &str) -> Result<()> {
        let form = [("token", token), ("token_type_hint", "access_token"), CLIENT];
        self.submit("/oauth/revoke", &form).await?.map(drop).map_err(|it| self.refused(it))
    }

    async fn submit(&self, path: &str, form: &[(&str, &str)]) -> Result<Result<Vec<u8>, Refusal>> {
        sort(self.persist(async |client| client.post_form(path, form).await).await?)
    }

    fn refused(&self, Refusal { error, error_description }: Refusal) -> Error {
        let (code, cause) = match error.as_str() {
            "access_denied" => (Code::NotPermitted, "the sign-in was denied".into()),
            "slow_down" => (Code::RateLimited, "there were too many attempts".into()),
            _ => (Code::NotPermitted, format!("the server refused, with {error:.100}")),
        };
        let detail = error_description
            .filter(|text| *text != cause)
            .map(|text| format!(": {text:.300}"))
            .unwrap_or_default();
        Error::new(code, cause + &detail, self.again())
    }

    fn again(&self) -> String {
        format!("run `tendle login {}` to start over", self.address())
    }
}

/// Tells success from OAuth's refusals, and both from the API's own errors.
fn sort((status, body): (u16, impl AsRef<[u8]>)) -> Result<Result<Vec<u8>, Refusal>> {
    match (status, serde_json::from_slice::<Failure>(body.as_ref())) {
        (200..300, _) => Ok(Ok(body.as_ref().into())),
        (_, Ok(failure)) => Err(failure.error),
        _ => read(body.as_ref()).map(Err),
    }
}

fn read<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(body).map_err(|_| {
        let message = "what answers there does not sign in as a tendle server does";
        Error::new(Code::ServerUnreachable, message, "check the address, and any proxy on the way")
    })
}
