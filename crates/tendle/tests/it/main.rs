//! Tests of the real binary, with its daemon and keepers. Only the model provider is scripted.

mod adapter_check;
mod adapters;
mod breach;
mod budget;
mod checkpoint_faults;
mod checkpoint_spend;
mod checkpoints;
mod daemon;
mod doctor;
mod exec;
mod faults;
mod fleet;
mod gateway;
mod keys;
mod look;
mod network;
mod observed;
mod renewal;
mod restarts;
mod run;
mod sandbox;
mod secrets;
mod support;
mod upstream_faults;
mod usage_lines;
mod workspace;
