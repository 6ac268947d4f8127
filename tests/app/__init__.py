"""The terminal app, in a real pty."""
