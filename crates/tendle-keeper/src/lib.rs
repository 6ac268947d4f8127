//! The small process that holds one session's program, and outlives the daemon.
//!
//! A keeper is single-threaded, has no async runtime, and is forked from one [`spawner`], so a
//! hundred of them share nearly all their memory. All Linux-only code lives in this crate.

pub mod cgroup;
mod channels;
#[cfg(test)]
mod fuzz;
pub mod heap;
mod init;
mod jobs;
mod keeper;
mod life;
mod link;
mod mask;
pub mod peer;
mod place;
pub mod process;
pub mod program;
pub mod protocol;
pub mod repair;
pub mod sandbox;
pub mod socket;
pub mod spawner;
pub mod spool;
pub mod tree;
pub mod unlinked;
mod wire;
