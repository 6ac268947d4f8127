//! GitHub, Gitea and Forgejo, as the autopilot needs them.
