//! What the autopilot needs of this machine, found as `run` finds it.

use std::path::Path;

use tendle_api::run::{Run, Start};
use tendle_autopilot::Host;
use tendle_core::{Result, config::Config, sandbox::Mount};
use tendle_policy::Agent;
use tendle_snapshot::Listing;

use crate::{
    caller::{Caller, Variables},
    home::Home,
    output::{Printer, safe, to_stderr},
    verbs::run::{
        agent::{
            Flags,
            programs::{missing, on_path},
        },
        sandbox, tools,
    },
};

pub struct Machine {
    caller: Caller,
    home: Home,
    out: Printer,
    may_install_bridge: bool,
}

impl Machine {
    pub fn new(home: &Home, may_install_bridge: bool, out: Printer) -> Self {
        let mut caller = Caller::new(home);
        // The loop's session has an empty value for what an earlier start had set.
        caller.variables.retain(|_, value| !value.is_empty());
        Self { caller, home: home.clone(), out, may_install_bridge }
    }

    pub fn for_loop(home: &Home) -> Self {
        Self::new(home, false, Printer { json: false })
    }
}

impl Host for Machine {
    fn variables(&self) -> &Variables {
        &self.caller.variables
    }

    fn start(&self) -> Result<Start> {
        self.caller.start(&Config::default())
    }

    fn fit(&self, run: &mut Run, files: &mut Listing, agent: Option<&Agent>) -> Result<Vec<Mount>> {
        if let Some(Agent { kind, command, .. }) = agent {
            Flags::of_kind(kind, self.may_install_bridge).fit(
                run,
                command.clone(),
                &self.home,
                self.out,
            )?;
        }
        let variables = sandbox::variables_of(run);
        let search = variables.get("PATH").map_or("", String::as_str);
        if let Some(name) =
            run.command.first().filter(|it| !it.contains('/') && on_path(it, search).is_none())
        {
            return Err(missing(name, "install it, or mend agent.command".into()));
        }
        sandbox::bring(run, variables.get("HOME"), files)?;
        Ok(tools::mounts(
            &variables,
            Path::new(&run.directory),
            sandbox::program_of(run).as_deref(),
        ))
    }

    /// Not on stdout, where an agent's words could pass for a usage line.
    fn say(&self, line: &str) {
        if !self.out.json {
            to_stderr(&(safe(line) + "\n"));
        }
    }
}
