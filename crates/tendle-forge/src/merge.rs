//! Merges exactly the commit that was checked.

use serde_json::{Value, json};
use tendle_core::Result;
use ureq::http::Method;

use crate::{Forge, Kind, Merge, PullState, reply::Reply, wire::Repository};

/// Each method and the setting that allows it, the preferred one first.
fn methods(kind: Kind) -> &'static [(&'static str, &'static str)] {
    match kind {
        Kind::GitHub => &[
            ("squash", "allow_squash_merge"),
            ("merge", "allow_merge_commit"),
            ("rebase", "allow_rebase_merge"),
        ],
        Kind::Gitea => &[
            ("squash", "allow_squash_merge"),
            ("merge", "allow_merge_commits"),
            ("rebase", "allow_rebase"),
            ("rebase-merge", "allow_rebase_explicit"),
            ("fast-forward-only", "allow_fast_forward_only_merge"),
        ],
    }
}

impl Forge {
    /// The forge itself refuses unless the head is still `head`. Already merged is `Merged`.
    pub fn merge(&self, number: u64, head: &str) -> Result<Merge> {
        let pull = self.pull(number)?;
        match pull.state {
            PullState::Merged { commit } => return Ok(Merge::Merged { commit }),
            PullState::Closed => return Ok(Merge::Refused("the pull request is closed".into())),
            // Gitea takes an empty head for any head.
            PullState::Open if head.is_empty() || pull.head != head => {
                return Ok(Merge::Refused(format!("the head has moved to {}", pull.head)));
            }
            PullState::Open => {}
        }
        let settings = self.get::<Repository>("")?.settings;
        let mut reason = "the repository allows no merge method".to_owned();
        for (method, setting) in methods(self.place.kind) {
            if settings.get(*setting) == Some(&Value::Bool(false)) {
                continue;
            }
            let reply = self.ask_to_merge(number, head, method)?;
            if reply.is_success() {
                reason = "the forge has not finished the merge".into();
                break;
            }
            // Gitea's answers to a conflict: 500 until it has noticed it, then that it is busy.
            let is_busy = reply.message().contains("try again later");
            if self.place.kind == Kind::Gitea && (reply.status == 500 || is_busy) {
                reason = "there is a conflict, or the forge is not ready yet".into();
                break;
            }
            if !matches!(reply.status, 405 | 409 | 422 | 423) {
                return Err(self.failure(&reply));
            }
            reason = reply.message();
            // A branch's rules may forbid a method that the repository's settings allow.
            if !reason.contains("not allowed") {
                break;
            }
        }
        // Gitea's answer names no commit, and a refusal may mean that someone else was faster.
        Ok(match self.pull(number)?.state {
            PullState::Merged { commit } => Merge::Merged { commit },
            _ => Merge::Refused(reason),
        })
    }

    fn ask_to_merge(&self, number: u64, head: &str, method: &str) -> Result<Reply> {
        let (verb, body) = match self.place.kind {
            Kind::GitHub => (Method::PUT, json!({ "merge_method": method, "sha": head })),
            Kind::Gitea => (Method::POST, json!({ "Do": method, "head_commit_id": head })),
        };
        self.send(verb, &self.url(&format!("/pulls/{number}/merge")), None, Some(&body))
    }
}
