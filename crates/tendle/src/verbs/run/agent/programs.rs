//! Finds the programs that a kind of agent needs on this machine.

use std::{
    path::Path,
    process::{Command, Stdio},
};

use tendle_api::toolbox::Programs;
use tendle_core::{Code, Error, Result, agent::Kind};

use super::bridge::Shelf;
use crate::verbs::run::tools::is_executable;

/// `search` is the session's PATH. All is checked before a bridge is installed.
pub fn find(kind: &Kind, search: &str, shelf: &Shelf) -> Result<Programs> {
    let program = on_path(&kind.program, search)
        .ok_or_else(|| missing(&kind.program, format!("run `{}`", kind.install)))?;
    let mut command = kind.command.clone();
    match &kind.bridge {
        Some(_) if on_path(&command[0], search).is_some() => {}
        Some(bridge) => {
            check_node(kind, search)?;
            command[0] = shelf.fetch(bridge, &command[0], on_path("npm", search))?;
        }
        None => check_node(kind, search)?,
    }
    Ok(Programs { command, program })
}

pub fn on_path(name: &str, search: &str) -> Option<String> {
    let folders = search.split(':').filter(|folder| folder.starts_with('/'));
    folders.map(|folder| format!("{folder}/{name}")).find(|path| is_executable(Path::new(path)))
}

pub fn missing(program: &str, hint: String) -> Error {
    Error::new(Code::AgentMissing, format!("{program} is not on your PATH"), hint)
}

fn check_node(kind: &Kind, search: &str) -> Result<()> {
    let Some(oldest @ [major, minor]) = kind.node else { return Ok(()) };
    let name = &kind.command[0];
    let hint = format!("install Node.js {major}.{minor} or later, which {name} runs on");
    let node = on_path("node", search).ok_or_else(|| missing("node", hint.clone()))?;
    let said = Command::new(&node).arg("--version").stdin(Stdio::null()).output();
    let version = said.map(|it| String::from_utf8_lossy(&it.stdout).trim().to_owned());
    let version = version.unwrap_or_default();
    let numbers = version.trim_start_matches('v').split('.').map(|it| it.parse().ok());
    let message = match numbers.take(2).collect::<Option<Vec<u32>>>() {
        Some(found) if found[..] >= oldest[..] => return Ok(()),
        Some(_) => format!("{node} is {version}, which is too old for {name}"),
        None => format!("{node} does not tell its version"),
    };
    Err(Error::new(Code::AgentMissing, message, hint))
}
