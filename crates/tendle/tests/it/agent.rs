//! Sessions of a scripted ACP agent.

mod approvals;
mod bad_agents;
mod checkpoints;
mod kills;
mod queue;
