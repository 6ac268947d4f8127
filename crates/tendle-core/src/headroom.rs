//! What a provider last said of its rate limits.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Headroom {
    /// Of the answer that said so.
    pub status: u16,
    pub windows: Vec<Window>,
    /// A call was refused, and so is any other until then.
    #[schemars(with = "Option<String>")]
    pub blocked_until: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "RateWindow")]
pub struct Window {
    pub name: String,
    /// From 0 to 1.
    pub used: f64,
    #[schemars(with = "String")]
    pub resets_at: Timestamp,
}

impl Headroom {
    /// Calls that were under way together end in any order, and none lifts another's block.
    pub fn after(self, earlier: Option<&Self>) -> Self {
        let Some(earlier) = earlier else { return self };
        Self {
            status: self.status,
            windows: if self.windows.is_empty() { earlier.windows.clone() } else { self.windows },
            blocked_until: self.blocked_until.max(earlier.blocked_until),
        }
    }
}
