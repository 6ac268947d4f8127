//! How each API asks for output and reports usage.

mod bill;
mod chat;
mod few;
mod gemini;
mod messages;
mod responses;
mod thinking;

pub use chat::Chat;
pub use gemini::Gemini;
pub use messages::Messages;
pub use responses::Responses;
use serde_json::value::RawValue;
use tendle_core::{Money, Result, usage::Usage};

use crate::{object::Object, prices::Host};

pub trait Dialect: Sync {
    /// Reads a request, and changes it if it would not report its usage otherwise.
    fn inspect(&self, body: &mut Object) -> Result<Ask>;

    fn limit_output(&self, body: &mut Object, limit: u64, host: Host) -> Result<()>;

    /// Takes in a whole reply, or one event of a stream.
    fn read(&self, json: &[u8], reading: &mut Reading) -> serde_json::Result<Seen>;
}

#[derive(Clone, Copy, Default)]
pub enum Output {
    /// Up to the client's limit, if it set one, which can be lowered.
    Limited(Option<u64>),
    /// About this much, and the API has no way to limit it.
    Fixed(u64),
    #[default]
    None,
}

/// What a request says about its cost.
#[derive(Default)]
pub struct Ask {
    pub output: Output,
    /// How many replies beyond the first.
    pub more_choices: u64,
    /// The lowest output limit that the provider accepts for this request.
    pub minimum: u64,
    pub streamed: bool,
    pub tier: Option<String>,
    pub is_regional: bool,
    /// The provider adds input that it has stored, such as earlier turns.
    pub continues: bool,
    /// The provider works on after it has answered, so no usage will come.
    pub in_background: bool,
    /// The gateway asked for a usage chunk that the client did not.
    pub hides_usage: bool,
}

/// What a reply has said so far.
#[derive(Debug, Default)]
pub struct Reading {
    usage: Option<Usage>,
    /// Billed as well, and not a part of the provider's totals.
    aside: Usage,
    /// The same for the work of other models, each at its own price.
    pub other_models: Vec<(String, Usage)>,
    /// `usage` is not just a running total.
    pub is_final: bool,
    /// Nothing more will come.
    pub has_ended: bool,
    pub model: Option<String>,
    pub tier: Option<String>,
    /// The provider has reported an error, in spite of its status.
    pub has_error: bool,
    /// The size of the output, for an estimate.
    pub written_bytes: u64,
    /// The provider's own figure for the cost.
    pub billed: Option<Money>,
}

impl Reading {
    /// What the model that answered has used.
    pub fn own(&self) -> Option<Usage> {
        self.usage.map(|usage| usage.plus(self.aside))
    }

    pub fn so_far(&self) -> Option<Usage> {
        Some(self.other_models.iter().fold(self.own()?, |sum, (_, usage)| sum.plus(*usage)))
    }

    pub fn exact(&self) -> Option<Usage> {
        self.so_far().filter(|_| self.is_final)
    }

    /// The provider gave up before it did any work.
    pub fn is_rejection(&self) -> bool {
        self.has_error && self.usage.is_none() && self.written_bytes == 0
    }

    fn note_model(&mut self, model: Option<&RawValue>) {
        self.model = self.model.take().or_else(|| text(model));
    }

    fn note_tier(&mut self, tier: Option<&RawValue>) {
        self.tier = text(tier).or(self.tier.take());
    }

    /// Counts a piece of output, less the JSON around it.
    fn note_output(&mut self, json: Option<&RawValue>, wrapping: usize) {
        self.written_bytes +=
            json.map_or(0, |json| json.get().len().saturating_sub(wrapping)) as u64;
    }
}

/// Fields that only refine a charge are read leniently, so that an odd one never hides the usage.
fn text(json: Option<&RawValue>) -> Option<String> {
    serde_json::from_str(json?.get()).ok().filter(|text: &String| (1..=256).contains(&text.len()))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Seen {
    OnlyUsage,
    Other,
}
