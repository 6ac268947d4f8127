//! Carries out what an agent asks.

use std::sync::Arc;

use serde_json::{Value, json};
use tendle_api::memory::{Call, Change, Link, Recall, Write};
use tendle_core::Result;

use crate::{Asker, Memory};

impl Memory {
    pub fn serve(self: &Arc<Self>, asker: &Asker, call: Call) -> Result<Value> {
        Ok(match call {
            Call::Recall { cue, k, tier } => {
                json!(self.recall(asker, Recall { cue, k, tier, ..Recall::default() })?)
            }
            Call::Write { text, tier, kind, sources } => json!(
                self.remember(asker, Write { text, tier, kind, sources, ..Write::default() })?
            ),
            Call::Reinforce { id } => json!(self.change(asker, Change::Reinforce { id })?),
            Call::Revise { id, text, sources } => {
                json!(self.change(asker, Change::Revise { id, text, sources })?)
            }
            Call::Link { from, relation, to } => {
                json!(self.link(asker, Link::Propose { from, relation, to })?)
            }
        })
    }
}
