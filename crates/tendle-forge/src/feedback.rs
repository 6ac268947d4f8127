//! Everything that people have said about a pull request.

use std::collections::BTreeMap;

use serde::Deserialize;
use tendle_core::Result;

use crate::{
    Author, Comment, Feedback, Forge, Kind,
    issues::comment,
    wire::{Remark, or_default},
};

#[derive(Deserialize)]
struct Review {
    #[serde(default, deserialize_with = "or_default")]
    state: String,
    /// Gitea's. GitHub has a state for it.
    #[serde(default)]
    dismissed: bool,
    comments_count: Option<u64>,
    #[serde(flatten)]
    remark: Remark,
}

#[derive(Deserialize)]
struct Inline {
    pull_request_review_id: Option<u64>,
    path: String,
    line: Option<u64>,
    original_line: Option<u64>,
    position: Option<u64>,
    original_position: Option<u64>,
    #[serde(flatten)]
    remark: Remark,
}

impl Inline {
    fn place(&self, kind: Kind) -> String {
        let lines = match kind {
            Kind::GitHub => [self.line, self.original_line],
            // Lines of the new and the old file. GitHub's positions count lines of the diff.
            Kind::Gitea => [self.position, self.original_position],
        };
        match lines.into_iter().flatten().find(|line| *line > 0) {
            Some(line) => format!("{}:{line}", self.path),
            None => self.path.clone(),
        }
    }
}

impl Forge {
    /// The conversation, submitted reviews and their inline comments, oldest first.
    pub fn feedback(&self, pull: u64) -> Result<Feedback> {
        let signer = self.signer()?;
        let conversation = self.conversation(pull)?;
        let mut reviews: Vec<Review> = self.all(self.list(&format!("/pulls/{pull}/reviews")))?;
        reviews.retain(|it| !matches!(it.state.as_str(), "PENDING" | "REQUEST_REVIEW"));
        reviews.sort_by_key(|it| (it.remark.writing.time(), it.remark.id));
        reviews.dedup_by_key(|it| it.remark.id);

        let dated = |source, it: &Remark| (it.writing.time(), comment(source, it, &signer));
        let mut all: Vec<_> = conversation.iter().map(|it| dated("comment", it)).collect();
        all.extend(reviews.iter().map(|it| dated("review", &it.remark)));
        for inline in self.inline(pull, &reviews)? {
            let (time, comment) = dated("inline", &inline.remark);
            all.push((time, Comment { place: Some(inline.place(self.place.kind)), ..comment }));
        }
        all.retain(|(_, comment)| !comment.body.trim().is_empty());
        all.sort_by_key(|(time, _)| *time);
        let comments = all.into_iter().map(|(_, comment)| comment).collect();
        Ok(Feedback { comments, changes_requested_by: objectors(&reviews) })
    }

    fn inline(&self, pull: u64, submitted: &[Review]) -> Result<Vec<Inline>> {
        let mut all: Vec<Inline> = Vec::new();
        match self.place.kind {
            Kind::GitHub => {
                all = self.all(self.list(&format!("/pulls/{pull}/comments")))?;
                let is_submitted = |id| submitted.iter().any(|review| review.remark.id == id);
                all.retain(|it| it.pull_request_review_id.is_none_or(is_submitted));
            }
            Kind::Gitea => {
                for review in submitted.iter().filter(|it| it.comments_count != Some(0)) {
                    let path = format!("/pulls/{pull}/reviews/{}/comments", review.remark.id);
                    all.extend(self.get::<Vec<Inline>>(&path)?);
                }
            }
        }
        all.sort_by_key(|it| it.remark.id);
        all.dedup_by_key(|it| it.remark.id);
        Ok(all)
    }
}

fn objectors(reviews: &[Review]) -> Vec<Author> {
    let mut objectors = BTreeMap::new();
    for review in reviews.iter().filter(|review| !review.dismissed) {
        let author = review.remark.writing.author();
        match review.state.as_str() {
            "CHANGES_REQUESTED" | "REQUEST_CHANGES" => {
                objectors.insert(author.login.clone(), author)
            }
            "APPROVED" => objectors.remove(&author.login),
            _ => None,
        };
    }
    objectors.into_values().collect()
}
