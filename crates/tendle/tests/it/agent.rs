//! Sessions of a scripted ACP agent.

mod approvals;
mod bad_agents;
mod checkpoints;
mod full_disk;
mod kills;
mod queue;
