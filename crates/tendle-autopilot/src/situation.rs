//! The policy and the target as they are now. Neither is ever read from an agent's files.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    fs::File,
    io::{self, Read},
    path::Path,
    rc::Rc,
};

use tendle_core::{Code, Context, Error, Result};
use tendle_forge::{Author, Forge, Kind, Place};
use tendle_policy::{Detected, FILES, ForgeKind, MAX_BYTES, Policy, Violation, detect};
use tendle_workspace::git;

use crate::{
    pilot::Pilot,
    records::Bearings,
    repository::{Diff, Remote, Repository, ask, local_head, read_file},
    text::hash,
};

pub struct Situation<'a> {
    pub policy: Policy,
    /// The head of the target branch.
    pub target: String,
    pub forge: Option<Rc<Forge>>,
    /// The policy's commands, or else those that the target suggests.
    pub setup: Option<String>,
    pub check: Option<String>,
    pub has_ci: bool,
    /// The target's policy holds back some of what the checkout's allows.
    pub is_held_back: bool,
    checkout: &'a Path,
    /// Whether each login may write, as far as that has been asked.
    writers: RefCell<BTreeMap<String, bool>>,
}

impl<'a> Situation<'a> {
    pub fn new(policy: Policy, target: String, detected: &Detected, checkout: &'a Path) -> Self {
        let chosen = |own: &Option<String>, found: &Option<String>| {
            own.clone().or(found.clone()).filter(|it| !it.trim().is_empty())
        };
        let setup = chosen(&policy.check.setup, &detected.setup);
        let check = chosen(&policy.check.command, &detected.command);
        Self {
            policy,
            target,
            forge: None,
            setup,
            check,
            has_ci: !detected.ci.is_empty(),
            is_held_back: false,
            checkout,
            writers: RefCell::default(),
        }
    }

    pub fn trusts(&self, forge: &Forge, author: &Author) -> Result<bool> {
        self.policy.forge.trusted_authors.admits(&author.login, author.is_bot, || {
            let known = self.writers.borrow().get(&author.login).copied();
            let can_write = known.map_or_else(|| forge.can_write(&author.login), Ok)?;
            self.writers.borrow_mut().insert(author.login.clone(), can_write);
            Ok(can_write)
        })
    }

    /// Empty if the policy allows `diff`.
    pub fn judge(&self, diff: &Diff) -> Vec<Violation> {
        [self.policy.judge(&diff.edits, &diff.links), diff.unconverted.clone()].concat()
    }

    pub fn remote(&self) -> Remote<'_> {
        self.forge.as_deref().map_or(Remote::Checkout(self.checkout), Remote::Forge)
    }
}

fn first_policy(
    on: &str,
    read: impl Fn(&str) -> Result<Option<Vec<u8>>>,
) -> Result<Option<Policy>> {
    for name in FILES {
        if let Some(bytes) = read(name)? {
            return Policy::parse(&format!("{name}{on}"), &bytes).map(Some);
        }
    }
    Ok(None)
}

/// One byte more than a policy may have, so that a longer one is refused.
pub fn read_in(checkout: &Path, name: &str) -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    let read = File::open(checkout.join(name))
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
    match read {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.doing(format_args!("read {name}")).map(|_| Some(bytes)),
    }
}

pub fn in_checkout(checkout: &Path) -> Result<Option<Policy>> {
    if !checkout.join(".git").exists() {
        let message = format!("{} is not a git checkout", checkout.display());
        return Err(Error::new(Code::NotFound, message, "run `tendle autopilot start` in one"));
    }
    first_policy("", |name| read_in(checkout, name))
}

/// The checkout's idea of `branch`, which with a forge is that of its last fetch.
pub fn known_head(checkout: &Path, branch: &str, has_forge: bool) -> Option<String> {
    let tracked = has_forge.then(|| local_head(checkout, &format!("refs/remotes/origin/{branch}")));
    tracked.flatten().or_else(|| local_head(checkout, &format!("refs/heads/{branch}")))
}

pub fn default_branch(checkout: &Path) -> String {
    let short = |name| ask(checkout, &["symbolic-ref", "--quiet", "--short", name]);
    let origins = short("refs/remotes/origin/HEAD").map(|it| it.replacen("origin/", "", 1));
    let usual = ["main", "master"].map(String::from);
    let mut choices = origins.into_iter().chain(usual).chain(short("HEAD"));
    choices.find(|branch| known_head(checkout, branch, true).is_some()).unwrap_or("main".into())
}

/// The policy that says where the target is. A checkout may be on a branch that has none.
pub fn guide(checkout: &Path, own: Option<&Policy>) -> Result<Policy> {
    if let Some(own) = own {
        return Ok(own.clone());
    }
    let branch = default_branch(checkout);
    let head = known_head(checkout, &branch, true).unwrap_or("HEAD".into());
    let read = |name: &str| read_file(&mut git::command(checkout), &head, name);
    first_policy(&format!(" on {branch}"), read)?.ok_or_else(no_policy)
}

fn no_policy() -> Error {
    let message = format!("the repository has no {}", FILES[0]);
    Error::new(Code::InvalidPolicy, message, "run `tendle autopilot setup`")
}

pub fn no_target(branch: &str) -> Error {
    let message = format!("there is no branch '{branch}' to work on");
    Error::new(Code::InvalidPolicy, message, "commit and push it, or change branches.target")
}

pub fn origin(checkout: &Path) -> Option<String> {
    ask(checkout, &["remote", "get-url", "origin"])
}

pub fn place(
    checkout: &Path,
    policy: &Policy,
    variables: &BTreeMap<String, String>,
) -> Result<Option<Place>> {
    let kind = match policy.forge.kind {
        Some(ForgeKind::None) => return Ok(None),
        Some(ForgeKind::GitHub) => Some(Kind::GitHub),
        Some(ForgeKind::Gitea) => Some(Kind::Gitea),
        None => None,
    };
    let url = policy.forge.url.as_deref();
    match origin(checkout) {
        Some(origin) => Place::locate(&origin, kind, url, variables),
        None if kind.is_none() && url.is_none() => Ok(None),
        None => Err(Error::new(
            Code::InvalidPolicy,
            "the policy names a forge, and the checkout has no remote 'origin'",
            "run `git remote add origin URL`, or set forge.kind = \"none\"",
        )),
    }
}

pub fn bearings(policy: &Policy, place: Option<&Place>) -> Bearings {
    let Policy { branches, agent, check, .. } = policy;
    let (api, git) = place.map_or(("", ""), |place| (&place.api, place.git_url()));
    let tools =
        [&branches.prefix, &agent.kind].into_iter().chain(&agent.command).chain(&check.setup);
    Bearings {
        place: hash(&[&branches.target, api, git]),
        tools: hash(&tools.map(String::as_str).collect::<Vec<_>>()),
    }
}

fn has_changed(what: &str) -> Error {
    let message = format!("the checkout has changed {what} since the start");
    let hint = "go back to the branch that it was on, or if that is meant, run `tendle autopilot stop` and `start`";
    Error::new(Code::InvalidPolicy, message, hint)
}

pub fn detect_in(repository: &Repository, commit: &str) -> Result<Detected> {
    let read = |path: &str| repository.read(commit, path).ok().flatten();
    Ok(detect(&repository.tree(commit)?.paths(), &read))
}

impl Pilot<'_> {
    pub fn situation(&self) -> Result<Situation<'_>> {
        let (checkout, repository) = (&self.checkout, &self.repository);
        let own = in_checkout(checkout)?;
        let guide = guide(checkout, own.as_ref())?;
        let place = place(checkout, &guide, self.host.variables())?;
        let (now, then) = (bearings(&guide, place.as_ref()), self.orders()?.bearings);
        if then.is_some_and(|then| then.place != now.place) {
            return Err(has_changed("the target or the forge"));
        }
        let forge = place.map(|place| self.forge_at(place)).transpose()?;
        let remote = forge.as_deref().map_or(Remote::Checkout(checkout), Remote::Forge);
        let branch = &guide.branches.target;
        let target = remote.head_of(branch)?.ok_or_else(|| no_target(branch))?;

        let known = self.detected.take().filter(|(commit, _)| *commit == target);
        let detected = match known {
            Some((_, detected)) => detected,
            None => {
                // What the checkout has need not come over the network.
                let near = known_head(checkout, branch, true).filter(|_| !repository.has(&target));
                near.map(|near| repository.fetch(Remote::Checkout(checkout), &near, "seed"));
                repository.fetch(remote, &target, "target")?;
                detect_in(repository, &target)?
            }
        };
        let targets =
            first_policy(&format!(" on {branch}"), |name| repository.read(&target, name))?;
        let is_targets = targets.as_ref().is_some_and(|it| bearings(it, None).tools == now.tools);
        if !is_targets && own.is_some() && then.is_some_and(|then| then.tools != now.tools) {
            return Err(has_changed("branches.prefix, the agent or check.setup"));
        }
        let mut policy = match (own.clone(), targets) {
            (Some(own), Some(targets)) => own.stricter(targets),
            (own, targets) => own.or(targets).ok_or_else(no_policy)?,
        };
        policy.branches.target.clone_from(branch);
        let is_held_back = own.is_some_and(|own| own != policy);
        let situation = Situation::new(policy, target.clone(), &detected, checkout);
        self.detected.replace(Some((target, detected)));
        Ok(Situation { forge, is_held_back, ..situation })
    }

    fn forge_at(&self, place: Place) -> Result<Rc<Forge>> {
        let kept = self.forge.take().filter(|forge| *forge.place() == place);
        let forge =
            kept.map_or_else(|| self.open_forge(place, self.host.variables()).map(Rc::new), Ok)?;
        Ok(self.forge.borrow_mut().insert(forge).clone())
    }
}

impl crate::Autopilot {
    pub(crate) fn open_forge(
        &self,
        place: Place,
        variables: &BTreeMap<String, String>,
    ) -> Result<Forge> {
        let token = place.token(variables)?;
        Ok(Forge::open(place, token, &self.folder.join("forge")))
    }
}
