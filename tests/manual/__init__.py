"""The commands of the README and docs/, typed as a reader would."""
