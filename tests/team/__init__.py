"""A team's server, and its members' machines."""
