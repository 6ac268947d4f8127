"""The autopilot on real repositories and forges, with a scripted model."""
