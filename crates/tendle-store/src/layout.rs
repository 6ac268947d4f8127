//! Names in the state directory that the engine and a backup must agree on.

pub const DATABASE: &str = "tendle.db";
pub const SNAPSHOTS: &str = "store";
/// The inits of sandboxes, by their hash.
pub const INITS: &str = "inits";
/// A folder for each, by its id.
pub const SESSIONS: &str = "sessions";

/// In a session's folder: its log.
pub const SPOOL: &str = "spool";
/// In a session's folder: what an agent prints.
pub const ACP_SPOOL: &str = "acp";
/// In a session's folder: the home of a program on the host.
pub const HOME: &str = "home";
