//! How long a forge wants to be left alone.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tendle_core::Moment;
use ureq::http::HeaderMap;

use crate::reply::{Reply, header};

const SHORTEST: Duration = Duration::from_secs(1);
const UNSTATED: Duration = Duration::from_secs(60);
/// A wrong header must not silence us for good.
const LONGEST: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Limit {
    pub until: Moment,
    /// Refusals in a row.
    strikes: u32,
}

impl Limit {
    /// Returns whether the reply is a refusal for asking too much.
    pub fn note(&mut self, reply: &Reply, headers: &HeaderMap, now: Moment) -> bool {
        let date =
            |name| Some(Moment::from(httpdate::parse_http_date(header(headers, name)?).ok()?));
        let number = |name| header(headers, name)?.parse::<u64>().ok();
        // Times are on the server's clock, which ours may not match.
        let there = date("date").unwrap_or(now);
        let retry = number("retry-after").map(Duration::from_secs);
        let retry = retry.or_else(|| Some(date("retry-after")?.since(there)));
        let reset = (number("x-ratelimit-remaining") == Some(0)).then(|| {
            let reset = number("x-ratelimit-reset").map(Duration::from_secs);
            reset.map_or(UNSTATED, |reset| Moment(0).plus(reset).since(there))
        });
        let stated = retry.filter(|_| reply.status >= 400).max(reset);
        let is_refusal = match reply.status {
            429 => true,
            403 => stated.is_some() || reply.message().to_lowercase().contains("rate limit"),
            _ => false,
        };
        let doubled = is_refusal.then(|| UNSTATED * (1 << self.strikes.min(6)));
        if let Some(wait) = stated.or(doubled) {
            self.until = now.plus(wait.clamp(SHORTEST, LONGEST));
        }
        self.strikes = if is_refusal { self.strikes.saturating_add(1) } else { 0 };
        is_refusal
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_without_a_time_doubles_until_a_request_passes() {
        let mut limit = Limit::default();
        let mut wait = |status, message: &str| {
            let body = serde_json::json!({ "message": message }).to_string();
            let reply = Reply { status, body, ..Reply::default() };
            limit.note(&reply, &HeaderMap::new(), Moment(0)).then_some(limit.until.0 / 1000)
        };
        let waits = [(); 8].map(|()| wait(403, "a secondary rate limit").unwrap());
        assert_eq!(waits, [60, 120, 240, 480, 960, 1920, 3840, 3840]);
        assert_eq!(wait(403, "no such right"), None);
        assert_eq!(wait(429, ""), Some(60));
    }
}
