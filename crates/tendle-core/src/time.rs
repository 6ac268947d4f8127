//! Points in time and UTC days, as plain numbers.

use std::{fmt, str::FromStr};

use jiff::{Span, Timestamp, tz::TimeZone};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const DAY_MS: i64 = 86_400_000;

/// Milliseconds since the Unix epoch. Shown as RFC 3339.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub struct Moment(pub i64);

/// Days since the Unix epoch, in UTC, which is how providers bill.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Day(pub i64);

impl Moment {
    pub fn day(self) -> Day {
        Day(self.0.div_euclid(DAY_MS))
    }

    /// Reads an RFC 3339 time, or a duration such as `10m` that is counted back from `self`.
    pub fn or_ago(self, text: &str) -> Option<Self> {
        text.parse().ok().or_else(|| {
            let now = self.timestamp().to_zoned_datetime(TimeZone::UTC);
            let then = now.checked_sub(text.parse::<Span>().ok()?.abs()).ok()?;
            Some(Self(then.timestamp().as_millisecond()))
        })
    }

    pub fn plus(self, duration: std::time::Duration) -> Self {
        Self(self.0.saturating_add(duration.as_millis().try_into().unwrap_or(i64::MAX)))
    }

    /// Zero if `earlier` is not.
    pub fn since(self, earlier: Self) -> std::time::Duration {
        std::time::Duration::from_millis(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }

    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or_default()
    }
}

impl From<std::time::SystemTime> for Moment {
    fn from(time: std::time::SystemTime) -> Self {
        Self(Timestamp::try_from(time).unwrap_or_default().as_millisecond())
    }
}

impl Day {
    pub fn start(self) -> Moment {
        Moment(self.0 * DAY_MS)
    }

    pub fn end(self) -> Moment {
        Self(self.0 + 1).start()
    }
}

impl FromStr for Moment {
    type Err = jiff::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse::<Timestamp>().map(|time| Self(time.as_millisecond()))
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.timestamp())
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.start().timestamp().to_zoned_datetime(TimeZone::UTC).date().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_absolute_or_counted_back() {
        let now: Moment = "2027-01-02T00:05:00+00:00".parse().unwrap();
        assert_eq!(now.or_ago("10m").unwrap().to_string(), "2027-01-01T23:55:00.000Z");
        assert_eq!(now.or_ago("2d").unwrap().day().to_string(), "2026-12-31");
        assert_eq!(now.or_ago("2027-01-02T01:05:00+01:00"), Some(now));
        assert_eq!(now.or_ago("soon"), None);
    }
}
