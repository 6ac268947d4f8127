//! The version of the API as a whole. It goes up by one with each release that adds operations.

/// In a request, the client's version. In an answer, the server's.
pub const HEADER: &str = "tendle-protocol";

pub const CURRENT: u32 = 3;
