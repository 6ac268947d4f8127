//! What a server lends its sandboxes: the tools and agents that `run` would find on this machine.

use std::{collections::BTreeMap, path::Path};

use tendle_api::toolbox::Toolbox;
use tendle_core::{Result, agent::Kind, sandbox::USUAL_PATH};

use super::{
    agent::{bridge::Shelf, programs},
    tools,
};
use crate::{
    caller::{Caller, TOOLS},
    home::Home,
    output::{Printer, notice},
};

pub const AGENTS: [&str; 5] = ["claude", "codex", "gemini", "opencode", "hermes"];

/// An agent that cannot be made ready is left out, with a notice: the server is of use without it.
pub fn survey(home: &Home, may_install_bridges: bool, out: Printer) -> Result<Toolbox> {
    let mut environment = Caller::new(home).variables;
    // Version managers keep their files in the home, and look for them at the same path inside.
    environment.retain(|name, _| name == "HOME" || TOOLS.contains(&name.as_str()));
    // A service account's own shell is often one that refuses.
    environment.remove("SHELL");
    let shell = ["/bin/bash", "/bin/sh"].into_iter().find(|path| Path::new(path).is_file());
    environment.extend(shell.map(|path| ("SHELL".into(), path.into())));
    // Both are always set, since CRIU is looked for in them, and a client's must not count.
    environment.entry("HOME".into()).or_insert_with(|| "/home/tendle".into());
    let search = environment.entry("PATH".into()).or_insert_with(|| USUAL_PATH.into()).clone();

    // A server asks no questions.
    let quiet = Printer { json: out.json || !may_install_bridges };
    let shelf = Shelf { home, may_install: may_install_bridges, out: quiet };
    let mut agents = BTreeMap::new();
    for name in AGENTS {
        let kind = Kind::named(name)?;
        if programs::on_path(&kind.program, &search).is_none() {
            continue;
        }
        match programs::find(kind, &search, &shelf) {
            Ok(found) => drop(agents.insert(name.to_owned(), found)),
            Err(error) if !out.json => notice(&format!("{name} is not offered: {error}")),
            Err(_) => {}
        }
    }
    let commands = agents.values().filter_map(|found| found.command.first()).map(String::as_str);
    let mounts = tools::mounts(&environment, "/workspace".as_ref(), commands);
    Ok(Toolbox { environment, mounts, agents })
}
