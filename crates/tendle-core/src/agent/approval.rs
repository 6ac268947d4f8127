//! A request that waits for a person.

use serde::{Deserialize, Serialize};

use super::Tool;
use crate::Moment;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    /// Random and never used again, so that a late answer cannot meet another request.
    pub id: String,
    pub at: Moment,
    pub tool: Tool,
}

crate::words! {
    pub enum Decision {
        Approved = "approved",
        Denied = "denied",
        /// Nobody answered in time, which is not a no.
        Expired = "expired",
        /// It ended with its turn or its agent.
        Withdrawn = "withdrawn",
    }
}
