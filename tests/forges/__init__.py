"""Forges on loopback: a real Gitea, and a stand-in for GitHub."""
