//! Reaches the daemon, and outlasts it.
