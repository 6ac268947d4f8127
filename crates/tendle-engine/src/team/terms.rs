//! What a member's sessions, keys and notifications may be. Nothing of a member's reaches the host.

use std::path::Path;

use tendle_api::run::Run;
use tendle_core::{
    Code, Error, Owner, Result,
    agent::{GENERIC, Kind},
    config::{Config, PUBLISH_KEY},
    host::HostPattern,
    limits::refusal,
    provider::Secret,
    sandbox::{SYSTEM, USUAL_PATH},
};
use tendle_store::SessionRecord;

use crate::{Engine, notifier::channels::Channels};

fn not_for_members(what: &str, hint: &str) -> Error {
    Error::new(Code::NotPermitted, format!("on this server only an administrator can {what}"), hint)
}

impl Engine {
    /// Gives `run` the server's tools, if it asks for them.
    pub(crate) fn equip(&self, caller: Owner, run: &mut Run) -> Result<()> {
        if self.team.member(caller).is_some() {
            if run.sandbox.as_ref().is_some_and(|it| !it.mounts.is_empty()) {
                return Err(not_for_members(
                    "mount its paths",
                    "leave out --mount; `tendle cp` copies files in",
                ));
            }
            run.uses_toolbox = true;
        }
        if !run.uses_toolbox {
            return Ok(());
        }
        let toolbox = &self.team.now().team.toolbox;
        let variables =
            [("PATH".into(), USUAL_PATH.into())].into_iter().chain(toolbox.environment.clone());
        run.start.environment.extend(variables.map(|(name, value)| (name, Secret(value))));
        run.sandbox.iter_mut().for_each(|it| drop(it.mounts.splice(..0, toolbox.mounts.clone())));
        if let Some(agent) = run.agent.as_mut().filter(|it| it.kind != GENERIC) {
            let kind = Kind::named(&agent.kind)?;
            let programs = toolbox.agents.get(&agent.kind).ok_or_else(|| {
                let hint =
                    format!("on the server, run `{}` and then `tendle serve` again", kind.install);
                Error::new(Code::AgentMissing, format!("the server has no {}", agent.kind), hint)
            })?;
            run.command.splice(..0, programs.command.clone());
            agent.program = Some(programs.program.clone());
        }
        Ok(())
    }

    /// A host that `before` had is let be, since limits may have been tightened. The proxy refuses it.
    pub(crate) fn check_terms(
        &self,
        record: &SessionRecord,
        before: Option<&Config>,
    ) -> Result<()> {
        let settings = record.config.settings();
        let sets = |start: &str| record.config.values().keys().any(|key| key.starts_with(start));
        if sets("cost.rate.") && self.books.lock().credit_pool(&record.pools).is_some() {
            let message = "a session on shared keys cannot set its own prices";
            return Err(Error::new(
                Code::NotPermitted,
                message,
                "leave out cost.rate.*, or use a key of your own",
            ));
        }
        let Some(member) = self.team.member(record.owner) else { return Ok(()) };
        if record.sandbox.is_none() {
            return Err(not_for_members(
                "run a program outside a sandbox",
                "use `tendle run`, without `--isolation none`",
            ));
        } else if sets(PUBLISH_KEY) {
            return Err(not_for_members("publish a port", "leave out --publish"));
        } else if settings.upstream_base_url.is_some() {
            return Err(not_for_members(
                "set metering.upstream_base_url",
                "use `tendle key add --base-url`",
            ));
        }
        // CRIU runs in the sandbox with capabilities, and loads its libraries from there.
        let is_the_systems = |path: &&String| {
            SYSTEM
                .iter()
                .chain(&["/proc", "/sys", "/dev"])
                .any(|top| Path::new(path).starts_with(top))
        };
        if let Some(path) =
            record.sandbox.iter().flat_map(|it| [&it.workspace, &it.home]).find(is_the_systems)
        {
            let what =
                format!("have a workspace or home at {path:.200}, among the system's folders");
            return Err(not_for_members(
                &what,
                "run it from another folder, such as one in your home",
            ));
        }
        let is_new = |host: &&HostPattern| {
            before.is_none_or(|it| !it.settings().network.allowed.contains(host))
        };
        match settings
            .network
            .allowed
            .iter()
            .filter(is_new)
            .find(|it| !it.may_pass(&member.limits.hosts))
        {
            Some(host) => {
                Err(refusal(&member.name, "hosts", format!("your sessions may not reach {host}")))
            }
            None => Ok(()),
        }
    }

    pub(crate) fn check_model(&self, owner: Owner, model: &str) -> Result<()> {
        match self.team.member(owner).filter(|it| !it.limits.allows_model(model)) {
            Some(member) => Err(refusal(
                &member.name,
                "models",
                format!("your account may not call {model:.100}"),
            )),
            None => Ok(()),
        }
    }

    pub(crate) fn check_upstream(&self, owner: Owner, address: &str) -> Result<()> {
        match self.team.member(owner).filter(|it| !it.limits.allows_upstream(address)) {
            Some(member) => Err(refusal(
                &member.name,
                "upstreams",
                format!("your keys may not lead to {address:.200}"),
            )),
            None => Ok(()),
        }
    }

    pub(crate) fn check_channels(&self, owner: Owner, channels: &Channels) -> Result<()> {
        let Some(member) = self.team.member(owner) else { return Ok(()) };
        if channels.command.is_some() {
            return Err(not_for_members(
                "be notified through a command",
                "use `tendle notify set --url -`",
            ));
        }
        match channels.url.as_ref().filter(|url| !member.limits.allows_webhook(&url.0)) {
            Some(_) => Err(refusal(
                &member.name,
                "webhooks",
                "your account may not use that webhook's address",
            )),
            None => Ok(()),
        }
    }

    /// Where a member's CRIU is looked for. It runs with capabilities, so they have no say in that.
    pub(crate) fn servers_path(&self) -> String {
        self.team.now().team.toolbox.environment.get("PATH").cloned().unwrap_or_default()
    }
}
