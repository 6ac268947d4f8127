//! The client's side of a session's files: what goes in, and what comes back.
