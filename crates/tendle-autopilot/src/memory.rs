//! What a turn recalls, and what it leaves in memory.

use tendle_api::memory::{Change, Hit, In, Recall, Write};
use tendle_core::{
    Code, Result,
    memory::{self, Review, Tier},
};

use crate::{
    Autopilot,
    daemon::found,
    pilot::Pilot,
    prompt::Background,
    records::{Dream, Outcome, Source, Standing, Subject, Turn},
    text::{cut, line},
    turn::report::Report,
};

pub const RECALLED: usize = 8;
pub const CUE_BYTES: usize = 600;
const RECENT_TURNS: u32 = 5;
const SHOWN_DRAFTS: usize = 5;
const MAX_LESSONS: usize = 5;
const MAX_LESSON_BYTES: usize = 2000;

type Changer = fn(String) -> Change;

impl Autopilot {
    pub(crate) fn scoped<T>(&self, request: T) -> Result<In<T>> {
        Ok(In { scope: self.scope()?, request })
    }

    pub(crate) fn recall(&self, cue: &str, k: usize, tier: Option<Tier>) -> Result<Vec<Hit>> {
        let recall =
            self.scoped(Recall { cue: cue.into(), k: Some(k), tier, ..Recall::default() })?;
        Ok(self.daemon.call(async |client| client.recall(&recall).await)?.hits)
    }

    /// Returns its id. The same words merge into one entry, so this can be repeated.
    pub(crate) fn remember(&self, text: &str, tier: Tier, kind: &str, turn: u64) -> Result<String> {
        let sources = vec![memory::Source { name: format!("autopilot turn {turn}"), hash: None }];
        let write = Write {
            text: cut(text.trim(), MAX_LESSON_BYTES),
            tier: Some(tier),
            kind: Some(kind.into()),
            sources,
            ..Write::default()
        };
        let write = self.scoped(write)?;
        Ok(self.daemon.call(async |client| client.remember(&write).await)?.entry.id)
    }

    /// Does nothing if the entry has gone.
    pub(crate) fn change_entry(&self, change: Change) -> Result<()> {
        let change = self.scoped(change)?;
        found(self.daemon.call(async |client| client.change_entry(&change).await)).map(drop)
    }
}

impl Pilot<'_> {
    pub fn recall_for(&self, turn: &mut Turn) -> Result<Background> {
        let cue = line(&format!("{} {}", turn.job.title, turn.job.cue), CUE_BYTES);
        let hits = if cue.is_empty() { Vec::new() } else { self.recall(&cue, RECALLED, None)? };
        let memories: Vec<_> =
            hits.into_iter().map(|hit| Source { id: hit.entry.id, text: hit.entry.text }).collect();
        let staged =
            self.book.open_ones::<Dream>()?.into_iter().rev().flat_map(|dream| dream.drafts);
        let staged = staged.filter(|it| {
            it.state == Review::Proposed && !matches!(it.subject, Subject::Prune { .. })
        });
        let drafts: Vec<_> = staged.take(SHOWN_DRAFTS).collect();
        let (mut turns, fresh_after) =
            (self.book.last::<Turn>(RECENT_TURNS)?, self.book.only::<Standing>()?.fresh_after);
        turns.retain(|it| it.number > fresh_after);
        turn.recall.cue = cue;
        turn.recall.shown = memories
            .iter()
            .map(|it| Source { id: it.id.clone(), text: line(&it.text, 200) })
            .collect();
        turn.recall.drafts = drafts.iter().map(|it| it.id.clone()).collect();
        Ok(Background { memories, drafts, turns, lack: None })
    }

    /// A turn can touch only the entries and drafts that it was shown. Returns what it would prune.
    pub fn learn(
        &self,
        turn: &mut Turn,
        outcome: Outcome,
        reason: &str,
        report: &Report,
    ) -> Result<Vec<Subject>> {
        let shown = turn.recall.shown.clone();
        let among = |ids: &[String]| {
            shown.iter().filter(|it| ids.contains(&it.id)).cloned().collect::<Vec<_>>()
        };
        let changes: [(_, Changer); 3] = [
            (&report.helpful, |id| Change::Reinforce { id }),
            (&report.promote, |id| Change::Promote { id }),
            (&report.demote, |id| Change::Demote { id }),
        ];
        for (ids, change) in changes {
            among(ids).into_iter().try_for_each(|it| self.change_entry(change(it.id)))?;
        }
        for (ids, accepts) in [(&report.accept, true), (&report.reject, false)] {
            for id in turn.recall.drafts.iter().filter(|id| ids.contains(id)) {
                let review =
                    |accepts| found(self.review(id, accepts, &format!("turn {}", turn.number)));
                match review(accepts) {
                    // Such as an edge that would close a circle.
                    Err(error) if error.code == Code::WrongState => review(false)?,
                    decided => decided?,
                };
            }
        }
        turn.recall.expected = among(&report.helpful).into_iter().map(|it| it.id).collect();
        let lessons = report.lessons.iter().filter(|it| !it.trim().is_empty()).take(MAX_LESSONS);
        turn.lessons = lessons.map(|it| cut(it.trim(), MAX_LESSON_BYTES)).collect();
        let written =
            turn.lessons.iter().map(|it| self.remember(it, Tier::Short, "lesson", turn.number));
        let written = written.collect::<Result<Vec<_>>>()?;
        if !written.is_empty() {
            // A case holds only what its cue has found once.
            let found =
                self.recall(&turn.recall.cue, RECALLED, None)?.into_iter().map(|hit| hit.entry.id);
            turn.recall.expected.extend(found.filter(|id| written.contains(id)));
        }
        if matches!(outcome, Outcome::Refused | Outcome::CheckFailed | Outcome::OverBudget) {
            let text = format!("Work on \"{}\" ended as {outcome}. {reason}", turn.job.title);
            self.remember(&text, Tier::Short, "episode", turn.number)?;
        }
        Ok(among(&report.prune).into_iter().map(|entry| Subject::Prune { entry }).collect())
    }
}
