//! Names, money, config and the rules. Nothing here does I/O or reads a clock.

pub mod account;
pub mod admission;
pub mod agent;
pub mod budget;
pub mod checkpoint;
pub mod config;
mod config_value;
pub mod credit;
pub mod digest;
pub mod error;
pub mod event;
pub mod exec;
#[cfg(test)]
mod fuzz;
pub mod headroom;
pub mod host;
pub mod id;
pub mod lifecycle;
pub mod limits;
pub mod lines;
pub mod manifest;
pub mod memory;
pub mod message;
pub mod money;
pub mod name;
pub mod output;
pub mod provider;
pub mod rates;
pub mod restart;
pub mod sandbox;
pub mod schema;
pub mod shown;
pub mod time;
pub mod usage;
pub mod usage_line;
mod word;

pub use digest::Digest;
pub use error::{Code, Context, Error, Result};
pub use id::{Id, Owner};
pub use money::Money;
pub use name::Name;
pub use provider::Provider;
#[doc(hidden)]
pub use schemars;
pub use time::{Day, Moment};
