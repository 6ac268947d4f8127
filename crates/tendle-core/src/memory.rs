//! What is remembered, and how it fades. These types are stored, so add fields only with a default.

use std::{fmt, str::FromStr, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Code, Error, Moment, Result};

pub const MAX_TEXT_BYTES: usize = 16 << 10;
/// Of an id, a scope, a type, a thread or a source.
pub const MAX_LABEL_BYTES: usize = 512;

const DAY: Duration = Duration::from_secs(86_400);
const SHORT_HALF_LIFE_DAYS: f32 = 7.0;
const LONG_HALF_LIFE_DAYS: f32 = 365.0;
const RECENCY_HALF_LIFE_DAYS: f32 = 30.0;
const ARCHIVE_BELOW: f32 = 0.1;
const MAX_REINFORCEMENTS: u8 = 7;

crate::words! {
    pub enum Tier {
        Short = "stm",
        Long = "ltm",
    }
}

crate::words! {
    pub enum Relation {
        Related = "related",
        Supports = "supports",
        Contradicts = "contradicts",
        Refines = "refines",
        Supersedes = "supersedes",
    }
}

crate::words! {
    pub enum Review {
        Proposed = "proposed",
        Accepted = "accepted",
        Rejected = "rejected",
    }
}

crate::words! {
    /// Only what is active is recalled.
    pub enum Presence {
        Active = "active",
        Archived = "archived",
        Superseded = "superseded",
    }
}

/// The memories of one repository, or of whatever else a person has named.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "String")]
pub struct Scope(String);

impl Scope {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Scope {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        check_label("scope", &text).map(|()| Self(text))
    }
}

impl FromStr for Scope {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub fn check_label(what: &str, text: &str) -> Result<()> {
    if text.trim().is_empty() || text.len() > MAX_LABEL_BYTES || text.contains(char::is_control) {
        let hint = format!("use one line of up to {MAX_LABEL_BYTES} bytes");
        return Err(Error::new(
            Code::InvalidValue,
            format!("the {what} is empty, too long or has control characters"),
            hint,
        ));
    }
    Ok(())
}

/// Where something was learnt: a file, an address, an issue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Source {
    /// For a file, its path from the top of the repository.
    pub name: String,
    /// Of a file, as it was then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
}

/// All that an entry's weight depends on. Nothing has to run for it to fade.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    pub tier: Tier,
    pub at: Moment,
    /// When it was last written, reinforced or moved.
    pub touched: Moment,
    pub reinforcements: u8,
}

fn halved(since: Moment, now: Moment, half_life_days: f32) -> f32 {
    0.5_f32.powf(now.since(since).div_duration_f32(DAY) / half_life_days)
}

impl Trace {
    /// From 1 down towards 0.
    pub fn weight(&self, now: Moment) -> f32 {
        let half_life =
            if self.tier == Tier::Short { SHORT_HALF_LIFE_DAYS } else { LONG_HALF_LIFE_DAYS };
        halved(
            self.touched,
            now,
            half_life * (f32::from(self.reinforcements.min(MAX_REINFORCEMENTS)) + 1.0),
        )
    }

    pub fn recency(&self, now: Moment) -> f32 {
        halved(self.at, now, RECENCY_HALF_LIFE_DAYS)
    }

    pub fn is_archived(&self, now: Moment) -> bool {
        self.tier == Tier::Short && self.weight(now) < ARCHIVE_BELOW
    }

    /// It is as good as new. If a day has passed it fades more slowly too, so a loop gains nothing.
    pub fn reinforce(&mut self, now: Moment) {
        let is_spaced = now.day() > self.touched.day() && now.since(self.touched) >= DAY / 2;
        self.reinforcements =
            self.reinforcements.saturating_add(is_spaced.into()).min(MAX_REINFORCEMENTS);
        self.touched = now;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_short_term_is_archived_and_only_spaced_reinforcement_slows_that() {
        let day = |days: u32| Moment(0).plus(DAY * days);
        let lifetime = |trace: Trace| {
            (0..10_000).find(|days| trace.is_archived(trace.touched.plus(DAY * *days)))
        };
        let fresh = Trace { tier: Tier::Short, at: day(0), touched: day(0), reinforcements: 0 };
        let (mut looped, mut spaced) = (fresh, fresh);
        (0..200).for_each(|_| looped.reinforce(day(0)));
        spaced.reinforce(day(3));
        assert_eq!(
            [fresh, looped, spaced, Trace { tier: Tier::Long, ..fresh }].map(lifetime),
            [Some(24), Some(24), Some(47), None]
        );
    }
}
