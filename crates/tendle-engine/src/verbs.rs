//! The engine's public methods. Each names its caller, and sees only what that caller owns.

mod account;
mod agent;
mod approval;
mod backup;
mod budget;
mod changes;
mod checkpoint;
mod config;
mod credit;
pub mod events;
pub mod exec;
pub mod figures;
mod fork;
mod gate;
mod key;
pub mod logs;
mod memory;
mod notify;
pub mod output;
mod register;
mod remember;
mod run;
mod session;
pub mod start;
mod status;
mod store;
mod usage;
