//! Reads what a provider's answer says of its rate limits.

use std::{
    collections::BTreeMap,
    time::{Duration, SystemTime},
};

use http::{HeaderMap, StatusCode, response::Parts};
use jiff::SignedDuration;
use serde_json::Value;
use tendle_core::{
    Moment,
    headroom::{Headroom, Window},
};

const MAX_WINDOWS: usize = 16;
/// The longest window is a week, so a later reset is a mistake.
const LONGEST_WAIT: Duration = Duration::from_secs(8 * 86_400);

/// The head of an answer, and a refusal's body once it is there. It is read only for a ledger that asks.
pub struct Answer<'a>(pub(crate) &'a Parts, pub(crate) &'a [u8]);

impl Answer<'_> {
    pub fn headroom(&self, now: Moment) -> Headroom {
        let Parts { status, headers, .. } = self.0;
        let mut fields = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (name, value) in headers {
            if let Some(((window, field), value)) = split(name.as_str()).zip(value.to_str().ok()) {
                fields.entry(window).or_default().insert(field, value);
            }
        }
        let read = |(name, fields): (&str, BTreeMap<&str, &str>)| {
            // OpenAI says -1 for what it does not know.
            let number = |field| fields.get(field)?.parse().ok().filter(|it: &f64| *it >= 0.0);
            let counted = || Some(1.0 - number("remaining")? / number("limit")?);
            let rejected = (fields.get("status") == Some(&"rejected")).then_some(1.0);
            let used = rejected.or_else(|| number("utilization")).or_else(counted);
            let resets_at = moment(fields.get("reset")?, now)?.min(now.plus(LONGEST_WAIT));
            let used = used.filter(|it| it.is_finite())?.clamp(0.0, 1.0);
            Some(Window { name: name.into(), used, resets_at: resets_at.timestamp() })
        };
        // A subscription's overage is "rejected" whenever it is switched off.
        fields.remove("unified-overage");
        let windows: Vec<_> = fields.into_iter().filter_map(read).take(MAX_WINDOWS).collect();
        let asked = retry_after(headers).or_else(|| retry_delay(self.1));
        let asked = asked.map(|it| now.plus(it.min(LONGEST_WAIT)).timestamp());
        // A bucket that refills has room long before its reset, so Retry-After knows better.
        let spent = windows.iter().filter(|it| it.used >= 1.0);
        let spent = spent.filter(|it| asked.is_none() || it.name.starts_with("unified"));
        let blocked_until = spent.map(|it| it.resets_at).chain(asked).max();
        let blocked_until = blocked_until.filter(|_| *status == StatusCode::TOO_MANY_REQUESTS);
        Headroom { status: status.as_u16(), windows, blocked_until }
    }
}

/// As the providers' own SDKs read it: milliseconds first, and seconds may have a fraction.
pub(crate) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let span = |name| Duration::try_from_secs_f64(text(name)?.parse().ok()?).ok();
    let until_date = || {
        httpdate::parse_http_date(text("retry-after")?).ok()?.duration_since(SystemTime::now()).ok()
    };
    span("retry-after-ms").map(|it| it / 1000).or_else(|| span("retry-after")).or_else(until_date)
}

/// Gemini sends no header. Its version of OpenAI's API puts the error into a list.
fn retry_delay(body: &[u8]) -> Option<Duration> {
    let body: Value = serde_json::from_slice(body).ok()?;
    let details = body.get(0).unwrap_or(&body)["error"]["details"].as_array()?;
    let delay = details.iter().find_map(|it| it["retryDelay"].as_str())?;
    delay.parse::<SignedDuration>().ok()?.try_into().ok()
}

/// The window and the field. OpenRouter has one window, without a name.
fn split(header: &str) -> Option<(&str, &str)> {
    if let Some(rest) = header.strip_prefix("anthropic-ratelimit-") {
        return rest.rsplit_once('-');
    }
    let rest = header.strip_prefix("x-ratelimit-")?;
    Some(rest.split_once('-').map_or(("requests", rest), |(field, window)| (window, field)))
}

/// A time, a duration such as `6m0s`, or a number: seconds to go, or Unix time in seconds or milliseconds.
fn moment(text: &str, now: Moment) -> Option<Moment> {
    match text.parse::<f64>() {
        Ok(number @ 1e12..) => Some(Moment(number as i64)),
        Ok(number @ 1e9..) => Some(Moment((number * 1000.0) as i64)),
        Ok(number) => Some(now.plus(Duration::try_from_secs_f64(number).ok()?)),
        Err(_) => text
            .parse()
            .ok()
            .or_else(|| Some(now.plus(text.parse::<SignedDuration>().ok()?.try_into().ok()?))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Moment = Moment(1_800_000_000_000);

    /// Each window's percentage and seconds to go, and the seconds of the block.
    fn read(status: u16, headers: &str) -> (Vec<(u64, i64)>, Option<i64>) {
        let pairs = headers.split_whitespace().filter_map(|pair| pair.split_once('='));
        let response = http::Response::builder().status(status);
        let response = pairs.fold(response, |it, (name, value)| it.header(name, value));
        let headroom = Answer(&response.body(()).unwrap().into_parts().0, b"").headroom(NOW);
        let seconds = |at: jiff::Timestamp| at.as_second() - NOW.0 / 1000;
        let window = |it: &Window| ((it.used * 100.0).round() as u64, seconds(it.resets_at));
        (headroom.windows.iter().map(window).collect(), headroom.blocked_until.map(seconds))
    }

    #[test]
    fn each_provider_has_its_own_spelling() {
        for headers in [
            "anthropic-ratelimit-input-tokens-limit=100 anthropic-ratelimit-input-tokens-remaining=40
             anthropic-ratelimit-input-tokens-reset=2027-01-15T08:06:00Z",
            "anthropic-ratelimit-unified-5h-utilization=0.6 anthropic-ratelimit-unified-5h-reset=1800000360
             anthropic-ratelimit-unified-overage-status=rejected anthropic-ratelimit-unified-overage-reset=1800009999",
            "x-ratelimit-limit-tokens=10 x-ratelimit-remaining-tokens=4 x-ratelimit-reset-tokens=6m0.5s
             x-ratelimit-limit-requests=-1 x-ratelimit-remaining-requests=-1 x-ratelimit-reset-requests=12ms",
            "x-ratelimit-limit=20 x-ratelimit-remaining=8 x-ratelimit-reset=1800000360000",
        ] {
            assert_eq!(read(200, headers), (vec![(60, 360)], None), "{headers}");
        }
    }

    #[test]
    fn gemini_names_its_wait_in_the_body() {
        let head = http::Response::builder().status(429).body(()).unwrap().into_parts().0;
        let error = r#"{"error":{"details":[{"violations":[]},{"retryDelay":"57.5s"}]}}"#;
        for body in [error.into(), format!("[{error}]")] {
            let until = Answer(&head, body.as_bytes()).headroom(NOW).blocked_until;
            assert_eq!(until, Some(Moment(NOW.0 + 57_500).timestamp()));
        }
    }

    #[test]
    fn a_refusal_blocks_until_there_is_room() {
        let bucket = "x-ratelimit-limit=20 x-ratelimit-remaining=0 x-ratelimit-reset=60s";
        assert_eq!(read(429, bucket).1, Some(60));
        assert_eq!(read(429, &format!("{bucket} retry-after=3")).1, Some(3));
        assert_eq!(read(429, &format!("{bucket} retry-after=2.5")).1, Some(2));
        assert_eq!(read(429, &format!("{bucket} retry-after-ms=4000 retry-after=9")).1, Some(4));
        let plan = "anthropic-ratelimit-unified-status=rejected anthropic-ratelimit-unified-reset=1800007200";
        assert_eq!(read(429, &format!("{plan} retry-after=3")).1, Some(7200));
        assert_eq!([read(200, bucket).1, read(429, "").1], [None, None]);
    }
}
