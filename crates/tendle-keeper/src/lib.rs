//! The small process that holds one session's program, and outlives the daemon.
//!
//! A keeper is single-threaded, has no async runtime, and is forked from one [`spawner`], so a
//! hundred of them share nearly all their memory. All Linux-only code lives in this crate.

mod cgroup;
mod input;
mod keeper;
mod link;
mod output;
pub mod peer;
pub mod process;
mod program;
pub mod protocol;
pub mod socket;
pub mod spawner;
pub mod spool;
pub mod tree;
pub mod unlinked;
