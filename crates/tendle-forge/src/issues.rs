//! Issues, and the conversation under an issue or a pull request.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;
use tendle_core::{Code, Result};

use crate::{
    Comment, Forge, Issue, Kind,
    address::encode,
    marker::{Marker, Signer, unsigned},
    wire::{Remark, Repository, Writing, or_default},
};

#[derive(Deserialize)]
struct Listed {
    number: u64,
    html_url: String,
    title: String,
    #[serde(default, deserialize_with = "or_default")]
    labels: Vec<Label>,
    #[serde(default)]
    comments: u64,
    pull_request: Option<IgnoredAny>,
    #[serde(flatten)]
    writing: Writing,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

impl Forge {
    /// The open issues that have `label`, oldest first.
    pub fn issues(&self, label: &str) -> Result<Vec<Issue>> {
        // To both forges, a comma separates two labels.
        let filter =
            if label.contains(',') { "".into() } else { format!("&labels={}", encode(label)) };
        let listed = match self.listed(&format!("state=open{filter}")) {
            // Where they are turned off, Gitea refuses to list them.
            Err(error) if error.code == Code::ForgeRefused && !self.has_issues()? => Vec::new(),
            listed => listed?,
        };
        let issues = listed.into_iter().map(|it| Issue {
            number: it.number,
            url: it.html_url,
            title: it.title,
            author: it.writing.author(),
            body: unsigned(&it.writing.body).unwrap_or(&it.writing.body).into(),
            labels: it.labels.into_iter().map(|label| label.name).collect(),
            comments: it.comments,
        });
        // Gitea ignores a filter on a label that it does not know.
        let label = label.to_lowercase();
        Ok(issues.filter(|it| it.labels.iter().any(|it| it.to_lowercase() == label)).collect())
    }

    /// Oldest first.
    pub fn comments(&self, issue: u64) -> Result<Vec<Comment>> {
        let (remarks, signer) = (self.conversation(issue)?, self.signer()?);
        Ok(remarks.iter().map(|remark| comment("comment", remark, &signer)).collect())
    }

    /// Posts `body` unless we have posted the same there before.
    pub fn ensure_comment(&self, number: u64, body: &str) -> Result<()> {
        let (marker, signer) = (Marker::of(body), self.signer()?);
        let is_it = |it: &Remark| signer.wrote(&it.writing) && marker.is_in(&it.writing.body);
        if !self.conversation(number)?.iter().any(is_it) {
            let body = json!({ "body": marker.sign(body) });
            self.learn_signer(&self.post(&format!("/issues/{number}/comments"), &body)?);
        }
        Ok(())
    }

    /// Opens an issue unless we have opened one of this title before, even if that is closed.
    pub fn ensure_issue(&self, title: &str, body: &str) -> Result<u64> {
        let (marker, signer) = (Marker::of(title), self.signer()?);
        // Not by a search, whose index lags behind.
        let filter = match (&signer, self.place.kind) {
            (Signer::Login(login), Kind::GitHub) => format!("&creator={}", encode(login)),
            (Signer::Login(login), Kind::Gitea) => format!("&created_by={}", encode(login)),
            (Signer::SomeApp, _) => String::new(),
        };
        let is_it = |it: &Listed| signer.wrote(&it.writing) && marker.is_in(&it.writing.body);
        if let Some(found) = self.listed(&format!("state=all{filter}"))?.into_iter().find(is_it) {
            return Ok(found.number);
        }
        let made: Listed =
            self.post("/issues", &json!({ "title": title, "body": marker.sign(body) }))?;
        self.learn_signer(&made.writing);
        Ok(made.number)
    }

    pub(crate) fn conversation(&self, number: u64) -> Result<Vec<Remark>> {
        let path = format!("/issues/{number}/comments");
        let mut remarks: Vec<Remark> = match self.place.kind {
            Kind::GitHub => self.all(self.list(&path))?,
            Kind::Gitea => {
                let reply = self.fetch(&self.url(&path))?;
                // It says that of a deleted issue too, and then no wait would help.
                if reply.status == 500 {
                    self.get::<IgnoredAny>(&format!("/issues/{number}"))?;
                }
                self.read(&reply)?
            }
        };
        remarks.sort_by_key(|remark| remark.id);
        remarks.dedup_by_key(|remark| remark.id);
        Ok(remarks)
    }

    fn has_issues(&self) -> Result<bool> {
        let settings = self.get::<Repository>("")?.settings;
        let is_elsewhere = settings.get("external_tracker").is_some_and(|it| it.is_object());
        Ok(!is_elsewhere && settings.get("has_issues").is_none_or(|it| it != false))
    }

    fn listed(&self, query: &str) -> Result<Vec<Listed>> {
        let rest = match self.place.kind {
            // A new issue then changes only the last page.
            Kind::GitHub => "sort=created&direction=asc",
            Kind::Gitea => "type=issues",
        };
        let mut issues: Vec<Listed> = self.all(self.list(&format!("/issues?{query}&{rest}")))?;
        issues.retain(|issue| issue.pull_request.is_none());
        issues.sort_by_key(|issue| issue.number);
        issues.dedup_by_key(|issue| issue.number);
        Ok(issues)
    }
}

/// Each `source` counts its ids by itself.
pub(crate) fn comment(source: &str, remark: &Remark, signer: &Signer) -> Comment {
    let Remark { id, writing } = remark;
    let ours = unsigned(&writing.body).filter(|_| signer.wrote(writing));
    Comment {
        id: format!("{source}-{id}"),
        author: writing.author(),
        body: ours.unwrap_or(&writing.body).into(),
        place: None,
        is_ours: ours.is_some(),
    }
}
