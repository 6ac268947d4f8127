//! Branches, and the pull requests from them.

use serde::Deserialize;
use serde_json::json;
use tendle_core::Result;

use crate::{
    Forge, Kind, Pull, PullState,
    address::{encode, encode_branch},
    marker::fit,
    wire::{Repository, or_default},
};

#[derive(Deserialize)]
struct Listed {
    number: u64,
    html_url: String,
    state: String,
    merged_at: Option<String>,
    /// Before a merge, GitHub's is that of a trial.
    merge_commit_sha: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    draft: bool,
    head: End,
    base: End,
}

#[derive(Deserialize)]
struct End {
    #[serde(rename = "ref")]
    branch: String,
    /// Gitea keeps the branch's name only here once the branch is deleted.
    label: Option<String>,
    sha: String,
    repo: Option<Identity>,
}

#[derive(Deserialize, PartialEq)]
struct Identity {
    id: i64,
}

#[derive(Deserialize)]
struct Reference {
    #[serde(rename = "ref")]
    name: String,
    object: Object,
}

#[derive(Deserialize)]
struct Object {
    sha: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum References {
    Many(Vec<Reference>),
    One(Reference),
}

impl Listed {
    fn is_from(&self, branch: &str) -> bool {
        let is_named = self.head.branch == branch || self.head.label.as_deref() == Some(branch);
        is_named && self.head.repo.is_some() && self.head.repo == self.base.repo
    }
}

impl From<Listed> for Pull {
    fn from(it: Listed) -> Self {
        let state = match (it.merged_at, it.state.as_str()) {
            (Some(_), _) => PullState::Merged { commit: it.merge_commit_sha.unwrap_or_default() },
            (None, "open") => PullState::Open,
            (None, _) => PullState::Closed,
        };
        let (head, target) = (it.head.sha, it.base.branch);
        Self { number: it.number, url: it.html_url, state, head, target, is_draft: it.draft }
    }
}

impl Forge {
    pub fn head_of(&self, branch: &str) -> Result<Option<String>> {
        // Both match a prefix. For a missing branch, GitHub's empty list has an ETag and a 404 none.
        let route = match self.place.kind {
            Kind::GitHub => "matching-refs",
            Kind::Gitea => "refs",
        };
        let reply =
            self.fetch(&self.url(&format!("/git/{route}/heads/{}", encode_branch(branch))))?;
        // 409 is GitHub's answer for a repository without commits.
        if matches!((reply.status, self.place.kind), (404, Kind::Gitea) | (409, _)) {
            return Ok(None);
        }
        let references = match self.read(&reply)? {
            References::Many(references) => references,
            References::One(reference) => vec![reference],
        };
        let name = format!("refs/heads/{branch}");
        Ok(references.into_iter().find(|it| it.name == name).map(|it| it.object.sha))
    }

    pub fn pull(&self, number: u64) -> Result<Pull> {
        self.get::<Listed>(&format!("/pulls/{number}")).map(Pull::from)
    }

    /// Opens a pull request unless there is one, in any state, from this repository's `branch`.
    pub fn ensure_pull(&self, branch: &str, target: &str, title: &str, body: &str) -> Result<Pull> {
        let found = self.candidates(branch, target)?.into_iter().filter(|it| it.is_from(branch));
        if let Some(found) = found.max_by_key(|it| (it.state == "open", it.number)) {
            return Ok(found.into());
        }
        let pull = json!({ "head": branch, "base": target, "title": title, "body": fit(body) });
        self.post::<Listed>("/pulls", &pull).map(Pull::from)
    }

    fn candidates(&self, branch: &str, target: &str) -> Result<Vec<Listed>> {
        if self.place.kind == Kind::GitHub {
            // The remote may still have the name of a former owner.
            let owner = self.get::<Repository>("")?.owner.login;
            let head = encode(&format!("{owner}:{branch}"));
            return self.all(self.list(&format!("/pulls?state=all&head={head}")));
        }
        // Gitea cannot filter by head. It finds one by both ends, however old, and the newest page
        // has any that was given another target.
        let mut pulls: Vec<Listed> = self.read(&self.fetch(&self.list("/pulls?state=all").url)?)?;
        let path = format!("/pulls/{}/{}", encode(target), encode_branch(branch));
        let reply = self.fetch(&self.url(&path))?;
        if reply.status != 404 {
            pulls.push(self.read(&reply)?);
        }
        Ok(pulls)
    }
}
