//! Sessions on a commit: the agent's, the install's and the check's.

pub mod check;

use std::{cell::Cell, collections::BTreeMap, fs, sync::Arc};

use tendle_api::{
    Client,
    logs::{self, Source},
    run::{Run, Sandbox},
    session::{Instance, Target},
};
use tendle_core::{
    Context, Id, Name, Result,
    config::{ALLOW_KEY, AUTOPILOT_KEY},
};
use tendle_policy::Agent;
use tendle_snapshot::Progress;
use tendle_workspace::{Request, gather};

use crate::{Autopilot, pilot::Pilot, situation::Situation};

/// A repository's size is its owner's affair. What an agent adds is bounded by this too.
const MAX_WORKSPACE_BYTES: u64 = 32 << 30;
const MAX_CHANGE_BYTES: &str = "64M";

tendle_core::words! {
    /// The end of a session's name.
    pub enum Role {
        Turn = "turn",
        Check = "check",
        Install = "deps",
    }
}

pub struct Plan<'a> {
    pub id: Id,
    pub role: Role,
    /// Without one the workspace is empty.
    pub commit: Option<&'a str>,
    /// The session that has installed its dependencies.
    pub installed: Option<Id>,
    pub agent: Option<&'a Agent>,
    /// Its command, keys, memory and further config.
    pub run: Run,
}

impl Autopilot {
    pub(crate) fn name_of(&self, role: Role) -> Result<Name> {
        format!("{}-{role}", self.name).parse()
    }
}

impl Pilot<'_> {
    /// Takes the place of any earlier session in that role.
    pub fn launch(&self, situation: &Situation, plan: Plan) -> Result<Instance> {
        let name = self.name_of(plan.role)?;
        let source = match plan.commit {
            Some(commit) => {
                self.repository.check_out(commit).map(|()| self.repository.top.clone())?
            }
            None => self.folder.join("empty"),
        };
        fs::create_dir_all(&source).doing("make an empty workspace")?;
        let mut files = gather(Request {
            directory: source.clone(),
            workspace: Some(source.clone()),
            include: Vec::new(),
            home: self.host.variables().get("HOME").map(Into::into),
            // The workspace lies in the real one, and holds none of it.
            state_directory: self.folder.join("forge"),
            max_bytes: MAX_WORKSPACE_BYTES,
        })?
        .listing;

        let hosts: Vec<_> = situation.policy.network.iter().map(ToString::to_string).collect();
        let mut config = BTreeMap::from([
            (AUTOPILOT_KEY.to_owned(), self.name.to_string()),
            // A failure here is the loop's to deal with.
            ("notify.enabled".into(), "false".into()),
            ("workspace.max_size".into(), MAX_CHANGE_BYTES.into()),
        ]);
        config.extend((!hosts.is_empty()).then(|| (ALLOW_KEY.into(), hosts.join(","))));
        config.extend(plan.run.config);
        // Paths in messages and in installed scripts are then those that the user knows.
        let workspace = self.checkout.to_string_lossy().into_owned();
        let mut run = Run {
            id: Some(plan.id),
            name: Some(name.clone()),
            directory: workspace.clone(),
            start: self.host.start()?,
            // What an agent wrote runs in a check too, and must find no key there.
            only_named_keys: plan.agent.is_none(),
            config,
            ..plan.run
        };
        let mounts = self.host.fit(&mut run, &mut files, plan.agent)?;
        let upload = self.daemon.remote.upload(Arc::new((files, Progress::default())), &source);
        run.sandbox = Some(Sandbox {
            files: self.daemon.block_on(upload)?,
            workspace,
            // So that `apply` cannot go round the policy.
            is_copy: false,
            mounts,
            additions_of: plan.installed,
        });
        self.daemon.remove(&Target::Name(name))?;
        Ok(self.daemon.call(async |client| client.run(&run).await)?.instance)
    }

    /// Passes a session's output on from `after`, which it moves. A session is removed with its log.
    pub async fn relay(
        &self,
        client: &mut Client,
        session: &Target,
        after: &Cell<Option<u64>>,
        follow: bool,
    ) -> Result<()> {
        let query = logs::Query { after: after.get(), follow, ..logs::Query::default() };
        let mut stream = client.logs(session, query).await?;
        while let Some(lines) = stream.next().await? {
            for line in lines {
                after.set(Some(line.position));
                match line.stream {
                    Source::Transcript if line.text.starts_with(['>', '=']) => {}
                    Source::Engine | Source::Err => {}
                    Source::Transcript => self.host.say(&format!("    {}", line.text)),
                    Source::Out => self.host.say(&format!("      {}", line.text)),
                }
            }
        }
        Ok(())
    }
}
