//! GitHub, Gitea and Forgejo, as the autopilot needs them.
//!
//! Calls block and print nothing. The two APIs are so alike that one client speaks both, and each
//! module says where they part.

mod access;
mod address;
mod alerts;
mod cache;
mod checks;
mod client;
mod feedback;
mod inert;
mod issues;
mod limit;
mod marker;
mod merge;
mod model;
mod pages;
mod place;
mod probe;
mod pulls;
mod reply;
mod token;
mod wire;

pub use client::Forge;
pub use inert::{inert, title};
pub use model::{Alert, Author, Checks, Comment, Feedback, Issue, Merge, Pull, PullState, Signal};
pub use place::{Kind, Place};
pub use token::VARIABLES;
