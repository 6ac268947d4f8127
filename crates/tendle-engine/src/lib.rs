//! Supervised, budgeted sessions.
//!
//! One task, the supervisor, owns each session's record and its keeper. Everything else reads the
//! record through a watch and asks the supervisor for changes. Spend is counted in one place, the
//! books. Each public method of [`Engine`] is in the file of its verb under `verbs`.
//!
//! `examples/embed.rs` is a whole program that embeds it.

mod books;
mod channel;
mod crossings;
mod embedders;
mod enclosure;
mod engine;
mod files;
mod keyring;
mod launch;
mod listener;
mod needs;
mod notices;
mod notifier;
mod outfit;
mod pulse;
mod purse;
pub mod secrets;
mod session;
mod spawner;
mod supervisor;
mod team;
mod verbs;
mod views;
mod wiring;

pub use embedders::MODELS;
pub use enclosure::INSTALL_CRIU;
pub use engine::{Clock, Engine, Options, has_keepers};
pub use outfit::BRIDGES;
pub use tendle_api::random_id;
pub use tendle_keeper::spawner::serve as serve_spawner;
pub use tendle_store::{AccountRecord, DATABASE};
pub use verbs::{events::EventReader, logs::LogReader, output::OutputReader};
pub use verbs::{exec::Channel, figures::Figures, start::Probe};
pub use verbs::{fleet::FleetReader, transcript::TranscriptReader};
pub use wiring::MEMORY_VARIABLE;
pub use {tendle_api as api, tendle_core as core, tendle_memory as memory};
