//! An autopilot keeps its own records. The engine only passes on the news that they have changed.

use serde_json::json;
use tendle_core::{Name, Owner, Result, event::EventKind};

use crate::Engine;

impl Engine {
    pub fn announce_autopilot(&self, caller: Owner, name: &Name) -> Result<()> {
        let (message, data) = (format!("{name} has news"), json!({"autopilot": name}));
        self.store.propose(vec![self.event(caller, EventKind::AutopilotChanged, message, data)])
    }
}
