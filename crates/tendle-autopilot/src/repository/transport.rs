//! Fetching, and the one place that pushes.

use std::path::Path;

use tendle_core::{Code, Error, Result};
use tendle_forge::Forge;
use tendle_workspace::git;

use super::{Repository, ask, local_head};

const FETCH: [&str; 7] = [
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-auto-gc",
    "--no-recurse-submodules",
    "--update-shallow",
];
/// The token is the only login, and a silent connection ends.
const SETTINGS: [(&str, &str); 5] = [
    ("credential.helper", ""),
    ("core.askPass", ""),
    ("http.followRedirects", "false"),
    ("http.lowSpeedLimit", "1"),
    ("http.lowSpeedTime", "60"),
];

/// Where the target is, and where branches go.
#[derive(Clone, Copy)]
pub enum Remote<'a> {
    Forge(&'a Forge),
    Checkout(&'a Path),
}

impl Remote<'_> {
    pub fn head_of(self, branch: &str) -> Result<Option<String>> {
        match self {
            Self::Forge(forge) => forge.head_of(branch),
            Self::Checkout(checkout) => Ok(local_head(checkout, &format!("refs/heads/{branch}"))),
        }
    }
}

impl Repository {
    /// Does nothing if `commit` is here. `name` keeps it.
    pub fn fetch(&self, from: Remote, commit: &str, name: &str) -> Result<()> {
        // A commit alone may be what is left of a fetch that was cut short.
        if ask(&self.top, &["rev-parse", "--verify", "-q", &format!("refs/{name}")]).as_deref()
            == Some(commit)
        {
            return Ok(());
        }
        let refspec = format!("+{commit}:refs/{name}");
        match from {
            _ if self.has(commit) && self.is_whole(commit) => self.keep(name, Some(commit)),
            Remote::Forge(forge) => self.exchange(forge, &FETCH, &refspec),
            Remote::Checkout(checkout) => {
                let mut git = self.users_git();
                git::run(git.args(FETCH).arg(checkout).arg(refspec), "read the checkout").map(drop)
            }
        }
    }

    fn is_whole(&self, commit: &str) -> bool {
        self.run(&["rev-list", "--objects", "--quiet", commit, "--not", "--all"]).is_ok()
    }

    /// Moves `branch` forward from `known`, and fails if it is anywhere else.
    pub fn push(&self, to: Remote, branch: &str, commit: &str, known: Option<&str>) -> Result<()> {
        let refspec = format!("{commit}:refs/heads/{branch}");
        match to {
            Remote::Forge(forge) => {
                let lease =
                    format!("--force-with-lease=refs/heads/{branch}:{}", known.unwrap_or(""));
                let alone = ["--no-follow-tags", "--no-signed", "--no-recurse-submodules"];
                self.exchange(forge, &[&["push", "--quiet", &lease], &alone[..]].concat(), &refspec)
            }
            // Unlike a push, this runs none of the checkout's hooks.
            Remote::Checkout(checkout) => {
                let mut git = git::command(checkout);
                git::run(git.args(&FETCH[..6]).arg(&self.top).arg(refspec), "make the branch")
                    .map(drop)
            }
        }
    }

    fn exchange(&self, forge: &Forge, arguments: &[&str], refspec: &str) -> Result<()> {
        let mut git = self.users_git();
        let own = SETTINGS.map(|(key, value)| (key.to_owned(), value.to_owned()));
        let settings: Vec<_> = own.into_iter().chain(forge.git_config()).collect();
        // Anybody can read a command line, but not these.
        git.env("GIT_CONFIG_COUNT", settings.len().to_string());
        for (at, (key, value)) in settings.iter().enumerate() {
            git.env(format!("GIT_CONFIG_KEY_{at}"), key)
                .env(format!("GIT_CONFIG_VALUE_{at}"), value);
        }
        git.args(arguments).args(["--", forge.place().git_url(), refspec]);
        git::run(&mut git, arguments[0]).map(drop).map_err(explain)
    }
}

fn explain(error: Error) -> Error {
    let says = |signs: &[&str]| signs.iter().any(|sign| error.message.contains(sign));
    let (code, hint) = if says(&["could not read Username", "Authentication failed", "error: 403"])
    {
        (Code::ForgeToken, "run `tendle autopilot stop`, and `start` with a token that may push")
    } else if says(&["rejected]"]) {
        (Code::ForgeRefused, "see the branch and its rules on the forge; the commit is kept")
    } else {
        (Code::ForgeUnavailable, "check the forge and the network; it is tried again by itself")
    };
    Error::new(code, error.message, hint)
}
