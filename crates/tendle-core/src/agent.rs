//! An agent that is driven over ACP, as data: what it is told, what it asks, and what comes of both.
//!
//! ```text
//!  tell ──► Queue ──► Talk ──► outbox ──► the agent's stdin
//!             ▲        │ ▲
//!    outcomes └────────┘ └─── lines of its stdout
//!                      └──► approvals ──► a rule, or a person
//! ```
//!
//! A [`Desk`] holds all of it, and is committed with the offset that the output has been read to.
//! Only the [`Talk`] belongs to the agent's process and goes into checkpoints. The rest is history.

mod approval;
mod desk;
mod entry;
#[cfg(test)]
mod fuzz;
mod kind;
mod queue;
mod rule;
mod talk;
#[cfg(test)]
mod tests;
mod tool;
mod verdict;
mod wire;

pub use approval::{Approval, Decision};
pub use desk::{Activity, Desk, Effect, Scene, Standing, Unwritten};
pub use entry::Entry;
pub use kind::{Bridge, GENERIC, Kind, Route, Values};
pub use queue::{Hold, Instruction, MAX_TEXT_BYTES, Progress, Queue};
pub use rule::{Mode, Rule};
pub use talk::{MAX_MESSAGE_BYTES, Talk};
pub use tool::{Tool, ToolKind};
pub use verdict::Verdict;

use crate::shown::cut;
