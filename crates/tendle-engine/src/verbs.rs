//! The engine's public methods. Each names its caller, and sees only what that caller owns.

mod budget;
mod config;
pub mod events;
mod key;
pub mod logs;
mod memory;
pub mod output;
mod register;
mod run;
mod session;
pub mod start;
mod status;
mod usage;
