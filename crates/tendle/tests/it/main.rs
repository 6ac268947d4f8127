//! Tests of the real binary, with its daemon and keepers. Only the model provider is scripted.

mod breach;
mod budget;
mod daemon;
mod faults;
mod gateway;
mod keys;
mod look;
mod renewal;
mod run;
mod support;
mod upstream_faults;
mod usage_lines;
