//! `run --agent`: finds the agent, and stays until it is ready or has done its task.

pub mod bridge;
pub mod programs;

use std::collections::BTreeMap;

use tendle_api::{
    run::{Agent, Run, Started},
    session::{Target, Wait},
};
use tendle_core::{
    Code, Error, Result,
    agent::{GENERIC, Kind, Mode},
    config::MODE_KEY,
    sandbox::Programs,
};

use self::bridge::Shelf;
use crate::{
    home::Home,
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
    /// Install the agent's ACP bridge with npm if it is missing, without asking
    #[arg(long, requires = "agent")]
    install_bridge: bool,
}

impl Flags {
    pub fn of_kind(kind: &str, install_bridge: bool) -> Self {
        Self { agent: Some(kind.into()), install_bridge, ..Self::default() }
    }

    pub fn add_to(&self, config: &mut BTreeMap<String, String>) {
        config.extend(self.approve.map(|mode| (MODE_KEY.into(), mode.to_string())));
    }

    /// Makes `run` that of an agent. `given` is what followed `--`.
    pub fn fit(&self, run: &mut Run, given: Vec<String>, home: &Home, out: Printer) -> Result<()> {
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
        let (command, program) = if name == GENERIC || run.uses_toolbox {
            (Vec::new(), None)
        } else {
            let shelf = Shelf { home, may_install: self.install_bridge, out };
            let Programs { command, program } = programs::find(kind, search, &shelf)?;
            (command, Some(program))
        };
        run.command = [command, given].concat();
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
