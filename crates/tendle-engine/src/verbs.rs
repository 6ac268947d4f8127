//! The engine's public methods. Each names its caller, and sees only what that caller owns.

mod budget;
mod config;
pub mod events;
mod key;
pub mod logs;
pub mod output;
mod run;
mod session;
mod usage;
