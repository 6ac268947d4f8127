//! The autopilot's policy file, and what it allows.
