//! What a person has asked of the loop, and how the loop stands.

use std::{collections::BTreeMap, path::PathBuf};

use jiff::{Timestamp, ZonedDateTime, civil::Date};
use serde::{Deserialize, Serialize};
use tendle_core::{Error, Id, Name, headroom::Headroom, memory::Scope};

use crate::book::Record;

const KEPT_DAYS: usize = 400;

tendle_core::words! {
    #[derive(Default)]
    pub enum Pace {
        #[default]
        Steady = "steady",
        ByLimits = "pace",
        Turbo = "turbo",
    }
}

tendle_core::words! {
    #[derive(Default)]
    pub enum Mode {
        #[default]
        Loop = "loop",
        Once = "once",
        /// Once, and only a dream.
        Dream = "dream",
    }
}

/// Hashes of the settings that have no stricter side. Whatever branch a person checks out must not
/// be able to change them under a running loop.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bearings {
    /// The target branch and the forge.
    pub place: Id,
    /// The prefix, the agent and the install.
    pub tools: Id,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Asked {
    pub id: Name,
    pub since: Timestamp,
    /// The answer is kept while this change is at this commit.
    pub about: Option<(u64, String)>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Orders {
    pub checkout: PathBuf,
    pub scope: Option<Scope>,
    pub mode: Mode,
    pub pace: Pace,
    pub keys: Vec<Name>,
    /// As the checkout had them at the start.
    pub bearings: Option<Bearings>,
    pub stop: bool,
    pub fresh: bool,
    pub dream: bool,
}

impl Record for Orders {
    const KIND: &str = "orders";
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Day {
    pub turns: u64,
    pub dollars: u64,
}

/// The session whose checkpoint has the dependencies.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Installed {
    /// Of the command and the dependency files.
    pub key: Id,
    pub session: Id,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Standing {
    pub activity: String,
    pub problem: Option<Error>,
    /// Work that it has seen and does not take, each with the reason.
    pub notes: Vec<String>,
    pub next_turn_at: Option<Timestamp>,
    /// Why the breaker has tripped.
    pub halted: Option<Error>,
    /// Turns in a row that failed, and that shipped nothing.
    pub failures: u32,
    pub barren_turns: u32,
    /// Prompts tell of no turn up to this one.
    pub fresh_after: u64,
    pub headroom: Option<Headroom>,
    /// A hash of the keys that it was heard with.
    pub headroom_of: Option<Id>,
    /// By local date.
    pub days: BTreeMap<Date, Day>,
    pub installed: Option<Installed>,
    /// By a hash of the step that each is for.
    pub gates: BTreeMap<String, Asked>,
    /// As the policy last had them.
    pub max_turns_per_day: Option<u64>,
    pub max_dollars_per_day: Option<u64>,
}

impl Record for Standing {
    const KIND: &str = "standing";
}

pub fn today() -> Date {
    ZonedDateTime::now().date()
}

impl Standing {
    pub fn today(&self) -> Day {
        self.days.get(&today()).copied().unwrap_or_default()
    }

    pub fn count(&mut self, turns: u64, dollars: u64) {
        if self.days.len() > KEPT_DAYS {
            self.days.pop_first();
        }
        let day = self.days.entry(today()).or_default();
        (day.turns, day.dollars) = (day.turns + turns, day.dollars.saturating_add(dollars));
    }
}
