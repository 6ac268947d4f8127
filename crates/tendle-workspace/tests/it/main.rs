//! The crate without a daemon, against real git. The binary's tests cover whole commands.

mod archives;
mod branches;
mod hostile_changes;
mod merges;
mod patches;
mod repositories;
mod secrets;
mod selection;
mod sizes;
mod support;
