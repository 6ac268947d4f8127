//! How a program on the user's machine reaches the daemon or a team's server, and outlasts it.

pub mod exec;
mod files;
pub mod grants;
pub mod home;
mod kept;
pub mod launcher;
pub mod logins;
pub mod oauth;
pub mod remote;
pub mod server;
