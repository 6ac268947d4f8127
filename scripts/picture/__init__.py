"""The pictures of the README, which scripts/pictures makes."""
