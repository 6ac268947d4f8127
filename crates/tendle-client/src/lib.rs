//! How a program on the user's machine reaches the daemon, and carries on when the daemon dies.

pub mod exec;
mod files;
pub mod home;
pub mod launcher;
pub mod remote;
