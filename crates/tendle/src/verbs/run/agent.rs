//! `run --agent`: finds the agent, and stays until it is ready or has done its task.

use std::{collections::BTreeMap, path::Path};

use tendle_api::{
    run::{Agent, Run, Started},
    session::{Target, Wait},
};
use tendle_core::{
    Code, Error, Result,
    agent::{GENERIC, Kind, Mode},
    config::MODE_KEY,
};

use crate::{
    output::{Printer, notice},
    remote::Remote,
    verbs::tell,
};

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Agent")]
#[group(id = "agent-flags")]
pub struct Flags {
    /// Run an agent that takes instructions and asks for approval. With `acp`, COMMAND is the agent
    #[arg(long, value_name = "claude|codex|gemini|opencode|hermes|acp", conflicts_with = "tty")]
    pub agent: Option<String>,
    /// What it may do without asking: nothing, edits in the workspace, or all but reach new hosts [default: ask]
    #[arg(long, value_name = "ask|edits|sandbox", requires = "agent")]
    approve: Option<Mode>,
    /// Its first instruction
    #[arg(long, value_name = "TEXT", requires = "agent", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    task: Option<String>,
}

fn on_path(name: &str, search: &str) -> Option<String> {
    let folders = search.split(':').filter(|folder| folder.starts_with('/'));
    folders.map(|folder| format!("{folder}/{name}")).find(|path| Path::new(path).is_file())
}

impl Flags {
    pub fn add_to(&self, config: &mut BTreeMap<String, String>) {
        config.extend(self.approve.map(|mode| (MODE_KEY.into(), mode.to_string())));
    }

    /// Makes `run` that of an agent. `given` is what followed `--`.
    pub fn fit(&self, run: &mut Run, given: Vec<String>) -> Result<()> {
        let Some(name) = &self.agent else { return Ok(()) };
        let (kind, search) =
            (Kind::named(name)?, run.start.environment.get("PATH").map_or("", |path| &path.0));
        if name == GENERIC && given.is_empty() {
            return Err(Error::new(
                Code::Usage,
                "--agent acp needs the agent's command",
                "add `-- COMMAND`",
            ));
        }
        let program = on_path(&kind.program, search);
        if kind.command.first().is_some_and(|command| on_path(command, search).is_none()) {
            return Err(Error::new(
                Code::AgentMissing,
                format!("{} is not on your PATH", kind.program),
                format!("run `{}`", kind.install),
            ));
        }
        run.command = kind.command.iter().cloned().chain(given).collect();
        (run.agent, run.terminal) = (Some(Agent { kind: name.clone(), program }), None);
        Ok(())
    }

    pub async fn attend(
        self,
        mut started: Started,
        is_detached: bool,
        remote: &Remote,
        out: Printer,
    ) -> Result<u8> {
        let (target, name) = (Target::Id(started.instance.id), started.instance.name.clone());
        match self.task {
            Some(task) => {
                let told = tell::tell(&target, task, remote).await?;
                if !is_detached {
                    return tell::follow(&told, remote, out).await;
                }
                started.instance = told.instance;
            }
            None if is_detached => {}
            None => {
                let ready = Wait { state: None, idle: true };
                started.instance = remote
                    .carry_on(async |client| client.wait(&target, ready).await)
                    .await?
                    .instance;
                if let Some(cause) = &started.instance.failed_cause {
                    let hint = format!(
                        "see `tendle logs {name}`, then `tendle start {name}` or `tendle remove {name}`"
                    );
                    return Err(Error::new(
                        Code::StartFailed,
                        format!("session '{name}' has failed: {cause}"),
                        hint,
                    ));
                }
                (!out.json).then(|| notice(&format!("it waits for `tendle tell {name} TEXT`")));
            }
        }
        out.print(&started, |_| format!("{name}\n")).map(|()| 0)
    }
}
