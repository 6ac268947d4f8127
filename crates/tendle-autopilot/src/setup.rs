//! Writing a first policy, and proving its check. No model is called, and no token is needed.

use std::{fs, io::Write, path::Path};

use tendle_core::{Context, Result};
use tendle_forge::{Kind, Place};
use tendle_policy::{Answers, FILES, ForgeKind, Policy, template, with_hosts};

pub use crate::sandbox::check::Failure;
use crate::{
    Autopilot, Host,
    pilot::Pilot,
    records::Standing,
    repository::Remote,
    situation::{
        self, Situation, default_branch, detect_in, guide, in_checkout, known_head, no_target,
        read_in,
    },
};

pub struct Setup<'a>(Pilot<'a>);

/// How the check went on the untouched target.
#[derive(Debug, serde::Serialize)]
pub struct Proof {
    pub commit: String,
    pub setup: Option<String>,
    pub command: Option<String>,
    pub failure: Option<Failure>,
    /// What the sandbox lacks of the repository.
    pub lack: Option<String>,
}

impl<'a> Setup<'a> {
    pub fn new(autopilot: &'a Autopilot, host: &'a dyn Host, checkout: &Path) -> Result<Self> {
        let mut pilot = Pilot::new(autopilot, host, checkout.into())?;
        pilot.is_attended = true;
        Ok(Self(pilot))
    }

    /// The name and content of the checkout's policy file.
    pub fn file(&self) -> Result<Option<(&'static str, Vec<u8>)>> {
        let read = |name| {
            read_in(&self.0.checkout, name).map(|it| it.map(|bytes| (name, bytes))).transpose()
        };
        FILES.into_iter().find_map(read).transpose()
    }

    fn head(&self, branch: &str, has_forge: bool) -> Result<String> {
        let Pilot { checkout, repository, .. } = &self.0;
        let head = known_head(checkout, branch, has_forge).ok_or_else(|| no_target(branch))?;
        repository.fetch(Remote::Checkout(checkout), &head, "seed").map(|()| head)
    }

    /// What the repository suggests.
    pub fn survey(&self) -> Result<Answers> {
        let (checkout, usual) = (&self.0.checkout, Policy::default());
        let known = situation::place(checkout, &usual, self.0.host.variables())?
            .map(|place| (place.kind, None));
        let probed =
            || Place::probe(&situation::origin(checkout)?).map(|(kind, url)| (kind, Some(url)));
        let (forge, forge_url) = match known.or_else(probed) {
            Some((Kind::GitHub, url)) => (ForgeKind::GitHub, url),
            Some((Kind::Gitea, url)) => (ForgeKind::Gitea, url),
            None => (ForgeKind::None, None),
        };
        let target = default_branch(checkout);
        Ok(Answers {
            detected: detect_in(
                &self.0.repository,
                &self.head(&target, forge != ForgeKind::None)?,
            )?,
            target,
            agent: usual.agent.kind,
            agent_command: Vec::new(),
            gates: usual.gates.actions,
            label: usual.forge.label,
            forge,
            forge_url,
            hosts: Vec::new(),
        })
    }

    pub fn write(&self, answers: &Answers) -> Result<()> {
        self.save(&template(answers))
    }

    /// A Kairos file stays as it is, and ours begins as a copy of it.
    pub fn allow(&self, hosts: &[String]) -> Result<()> {
        let (name, bytes) = self.file()?.unwrap_or((FILES[0], Vec::new()));
        self.save(&with_hosts(name, &bytes, hosts)?)
    }

    fn save(&self, text: &str) -> Result<()> {
        Policy::parse(FILES[0], text.as_bytes())?;
        // Half a policy would still be a valid one.
        let path = self.0.checkout.join(FILES[0]);
        let path = path.canonicalize().unwrap_or(path);
        let mode = fs::metadata(&path)
            .map_or(std::os::unix::fs::PermissionsExt::from_mode(0o644), |it| it.permissions());
        let draft = tempfile::Builder::new()
            .permissions(mode)
            .tempfile_in(path.parent().unwrap_or(&self.0.checkout));
        let saved = draft.and_then(|mut draft| {
            draft.write_all(text.as_bytes()).and_then(|()| Ok(draft.persist(&path)?))
        });
        saved.and_then(|file| file.sync_all()).doing(format_args!("write {}", path.display()))
    }

    /// By the checkout's policy alone, which is the one that is being written.
    pub fn prove(&self) -> Result<Proof> {
        let (pilot, checkout) = (&self.0, &self.0.checkout);
        let policy = guide(checkout, in_checkout(checkout)?.as_ref())?;
        let has_forge = situation::place(checkout, &policy, pilot.host.variables())?.is_some();
        let commit = self.head(&policy.branches.target, has_forge)?;
        let situation = Situation::new(
            policy,
            commit.clone(),
            &detect_in(&pilot.repository, &commit)?,
            checkout,
        );
        // What is cached may have needed a host that is no longer allowed.
        pilot.book.update(|it: &mut Standing| it.installed = None)?;
        let failure = match pilot.install(&situation)? {
            Ok(_) => pilot.check(&situation, &commit)?,
            Err(failure) => Some(failure),
        };
        let lack = pilot.repository.lack(&commit)?;
        Ok(Proof { commit, setup: situation.setup, command: situation.check, failure, lack })
    }
}
