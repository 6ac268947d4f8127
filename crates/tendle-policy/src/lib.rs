//! The autopilot's policy file, and what it allows. Nothing here does I/O.

mod detect;
mod diff;
mod glob;
mod judge;
mod kubernetes;
mod links;
mod names;
mod network;
mod parse;
mod policy;
mod scope;
mod stricter;
mod template;
mod trust;

pub use detect::{Detected, detect};
pub use diff::{Edit, Node, Violation};
pub use judge::touches_migrations;
pub use kubernetes::is_kubernetes;
pub use names::is_dependency_file;
pub use network::with_hosts;
pub use policy::{
    Action, Agent, Behavior, Branches, Check, Dreams, Forge, ForgeKind, Freshness, Gates,
    OnTimeout, Permissions, Policy, Verification,
};
pub use scope::Scope;
pub use template::{Answers, template};
pub use trust::Trust;

/// At the top of a repository. The first that exists is read.
pub const FILES: [&str; 2] = [".tendle.toml", ".backant.toml"];

pub const MAX_BYTES: usize = 64 * 1024;
