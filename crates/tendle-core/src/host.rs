//! Which hosts a sandbox may reach.
