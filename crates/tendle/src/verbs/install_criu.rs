//! Runs `scripts/install-criu`, which the binary carries for those who have no source folder.

use std::{os::unix::process::CommandExt, path::PathBuf, process::Command};

use tendle_core::{Context, Result};

const SCRIPT: &str = include_str!("../../../../scripts/install-criu");

#[derive(clap::Args)]
pub struct Args {
    /// It goes to PREFIX/bin [default: /usr/local for root, and otherwise ~/.local]
    prefix: Option<PathBuf>,
}

pub fn execute(args: Args) -> Result<u8> {
    let mut bash = Command::new("bash");
    Err(bash.args(["-c", SCRIPT, "tendle install-criu"]).args(args.prefix).exec()).doing("run bash")
}
