//! The terminal app with a single slash command, `/x`, over which it panics.
//! A test sees whether the terminal is given back.

use clap::Command;
use tendle_client::home::Home;
use tendle_tui::Commands;

fn main() -> tendle_core::Result<()> {
    let definition = Command::new("tendle").subcommand_required(true).subcommand(Command::new("x"));
    let commands = Commands::new(definition, |_, _| false, |_| panic!("as the test has asked"));
    tendle_tui::run(commands, Home::locate()?, None).map(drop)
}
