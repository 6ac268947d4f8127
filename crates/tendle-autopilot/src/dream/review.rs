//! Deciding drafts, and looking back at dreams.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use tendle_api::{
    Version,
    memory::{Change, Link},
};
use tendle_core::{
    Code, Error, Result,
    memory::{Relation, Review, Tier},
};

use crate::{
    Autopilot,
    daemon::found,
    records::{Draft, Dream, JobKind, Subject, Turn},
};

#[derive(Debug, Serialize)]
pub struct Stats {
    pub schema_version: Version<1>,
    pub dreams: usize,
    pub last_at: Option<Timestamp>,
    pub dollars: u64,
    /// Short-term entries that no dream has had.
    pub unresolved: usize,
    pub drafts: BTreeMap<Review, usize>,
    pub staged: Vec<Draft>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "DraftsDecided")]
pub struct Decided {
    pub schema_version: Version<1>,
    pub drafts: Vec<Draft>,
}

impl Autopilot {
    /// A person's review.
    pub fn decide(&self, id: &str, accepts: bool) -> Result<Decided> {
        let drafts = self.review(id, accepts, "a person");
        self.announce();
        Ok(Decided { schema_version: Version, drafts: drafts? })
    }

    /// `id` is a dream's, or one of its drafts'.
    pub fn dream(&self, id: &str) -> Result<Dream> {
        let number = id.split('.').next().and_then(|number| number.parse().ok());
        let dream = number.map(|number| self.book.get::<Dream>(number)).transpose()?.flatten();
        dream
            .filter(|it| !id.contains('.') || it.drafts.iter().any(|draft| draft.id == id))
            .ok_or_else(|| {
                let message = format!("there is no dream or draft '{id:.40}'");
                Error::new(Code::NotFound, message, "run `tendle autopilot dream stats`")
            })
    }

    /// Decides that draft, or all of that dream's that are staged, and returns them.
    pub(crate) fn review(&self, id: &str, accepts: bool, by: &str) -> Result<Vec<Draft>> {
        let Dream { number, mut drafts, .. } = self.dream(id)?;
        drafts.retain(|it| it.state == Review::Proposed && (!id.contains('.') || it.id == id));
        if drafts.is_empty() {
            let hint = format!("run `tendle autopilot dream replay {number}`");
            return Err(Error::new(
                Code::NotFound,
                format!("nothing of '{id}' is still staged"),
                hint,
            ));
        }
        for draft in &mut drafts {
            if accepts {
                draft.entry_id = self.enact(&draft.subject, number)?;
            }
            draft.state = if accepts { Review::Accepted } else { Review::Rejected };
            draft.decided_by = Some(by.into());
            self.book.amend(Some(number), |dream: &mut Dream| {
                dream
                    .drafts
                    .iter_mut()
                    .filter(|it| it.id == draft.id)
                    .for_each(|it| *it = draft.clone())
            })?;
        }
        Ok(drafts)
    }

    fn enact(&self, subject: &Subject, turn: u64) -> Result<Option<String>> {
        match subject {
            Subject::Lesson { text, sources } => {
                let id = self.remember(text, Tier::Long, "lesson", turn)?;
                // A lesson in the words of a source is that very entry.
                let mut others = sources.iter().filter(|source| **source != id);
                others
                    .try_for_each(|source| self.link(source, Relation::Supports, &id))
                    .map(|()| Some(id))
            }
            Subject::Edge { from, relation, to } => {
                self.link(&from.id, *relation, &to.id).map(|()| None)
            }
            Subject::Prune { entry } => {
                self.change_entry(Change::Forget { id: entry.id.clone() }).map(|()| None)
            }
        }
    }

    /// Does nothing if one of the two has been forgotten.
    fn link(&self, from: &str, relation: Relation, to: &str) -> Result<()> {
        let send = |link| {
            let link = self.scoped(link)?;
            found(self.daemon.call(async |client| client.link(&link).await))
        };
        let proposed = send(Link::Propose { from: from.into(), relation, to: to.into() })?;
        let mut edges = proposed.into_iter().flat_map(|graph| graph.edges);
        edges.try_for_each(|edge| send(Link::Accept { id: edge.id }).map(drop))
    }

    pub fn dream_stats(&self) -> Result<Stats> {
        let (all, mut turns) = (self.book.all::<Dream>()?, self.book.all::<Turn>()?);
        turns.retain(|turn| turn.job.kind == JobKind::Dream);
        let drafts = || all.iter().flat_map(|dream| &dream.drafts);
        let count = |state: &Review| (*state, drafts().filter(|it| it.state == *state).count());
        let dreams = || all.iter().filter(|dream| !dream.groups.is_empty());
        Ok(Stats {
            schema_version: Version,
            dreams: dreams().count(),
            last_at: dreams().next_back().map(|dream| dream.at),
            dollars: turns.iter().map(|turn| turn.spend.dollars).sum(),
            unresolved: self.unresolved()?.len(),
            drafts: Review::ALL.iter().map(count).collect(),
            staged: drafts().filter(|it| it.state == Review::Proposed).cloned().collect(),
        })
    }
}
