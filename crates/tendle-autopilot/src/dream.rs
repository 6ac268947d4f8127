//! Turns that consolidate memory. What they draft is staged, and is in no recall until it is accepted.

pub mod review;

use std::collections::{HashMap, HashSet};

use tendle_api::memory::{Hit, Whole};
use tendle_core::{
    Result,
    memory::{Presence, Tier},
};

use crate::{
    Autopilot,
    memory::CUE_BYTES,
    pilot::Pilot,
    records::{Attempts, Dream, Job, JobKind, Source, Subject},
    situation::Situation,
    text::{cut, hash, line},
    turn::report::DreamReport,
};

/// One dream looks at the newest so many, and is given at most so many.
const MAX_CANDIDATES: usize = 200;
const MAX_GIVEN: usize = 80;
const MAX_GROUP: usize = 8;
const NEIGHBOURS: usize = 3;
const MAX_ENTRY_BYTES: usize = 2000;
const MAX_DRAFTS: usize = 50;

impl Autopilot {
    /// Short-term entries that no dream has had, oldest first.
    pub(crate) fn unresolved(&self) -> Result<Vec<Source>> {
        let dreamt = self.book.all::<Dream>()?.into_iter().flat_map(|dream| dream.groups).flatten();
        let (dreamt, whole): (HashSet<_>, _) =
            (dreamt.map(|it| it.id).collect(), Whole { scope: self.scope()? });
        self.daemon.call(async |client| {
            let (mut records, mut found) = (client.export(&whole).await?, Vec::new());
            while let Some(records) = records.next().await? {
                let entries = records.into_iter().map(|record| record.entry);
                let entries = entries.filter(|it| {
                    it.tier == Tier::Short
                        && it.state == Presence::Active
                        && !dreamt.contains(&it.id)
                });
                found.extend(
                    entries.map(|it| Source { id: it.id, text: cut(&it.text, MAX_ENTRY_BYTES) }),
                );
            }
            Ok(found)
        })
    }
}

impl Pilot<'_> {
    pub fn dream_job(&self, situation: &Situation, is_asked: bool) -> Result<Option<Job>> {
        let (dreams, whole) = (&situation.policy.dreams, Whole { scope: self.scope()? });
        let threshold = if is_asked { 2 } else { dreams.threshold };
        if !dreams.enabled {
            return Ok(None);
        }
        let stats = self.daemon.call(async |client| client.memory_stats(&whole).await)?;
        if stats.stm < threshold || (!is_asked && self.dreamless_at.get() == Some(stats.entries)) {
            return Ok(None);
        }
        let unresolved = self.unresolved()?;
        let groups = match unresolved.len() as u64 >= threshold {
            true => self.group(&unresolved[unresolved.len().saturating_sub(MAX_CANDIDATES)..])?,
            false => Vec::new(),
        };
        let ids: Vec<_> = groups.iter().flatten().map(|it| it.id.as_str()).collect();
        let (key, title) =
            (format!("dream {}", hash(&ids)), format!("consolidate {} memories", ids.len()));
        let job = Job { kind: JobKind::Dream, key, title, groups, ..Job::default() };
        let is_set_aside =
            self.book.get::<Attempts>(Attempts::id_of(&job))?.is_some_and(|it| it.is_set_aside());
        let is_worth_it = !job.groups.is_empty() && (is_asked || !is_set_aside);
        self.dreamless_at.set((!is_worth_it).then_some(stats.entries));
        Ok(is_worth_it.then_some(job))
    }

    fn group(&self, entries: &[Source]) -> Result<Vec<Vec<Source>>> {
        let places: HashMap<_, _> =
            entries.iter().enumerate().map(|(at, it)| (it.id.as_str(), at)).collect();
        let nearest = |entry: &Source| {
            let hits =
                self.recall(&line(&entry.text, CUE_BYTES), 4 * NEIGHBOURS, Some(Tier::Short))?;
            // Recall by meaning ranks everything, and 0 is the likeness of an average entry.
            let is_alike = |hit: &Hit| {
                ["keywords", "meaning"].iter().filter_map(|it| hit.parts.get(*it)).sum::<f32>()
                    > 0.0
            };
            let others = hits.iter().filter(|hit| hit.entry.id != entry.id && is_alike(hit));
            Ok(others
                .filter_map(|hit| places.get(hit.entry.id.as_str()).copied())
                .take(NEIGHBOURS)
                .collect())
        };
        let nearest = entries.iter().map(nearest).collect::<Result<Vec<_>>>()?;
        let groups = mutual_groups(&nearest).into_iter();
        Ok(groups.map(|group| group.into_iter().map(|at| entries[at].clone()).collect()).collect())
    }
}

/// Joins entries that are among each other's nearest. One that everything resembles a little joins nothing.
fn mutual_groups(nearest: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let (mut taken, mut groups, mut given) = (HashSet::new(), Vec::new(), 0);
    for first in 0..nearest.len() {
        let (mut group, mut next) = (Vec::from_iter(taken.insert(first).then_some(first)), 0);
        while let Some(&member) = group.get(next) {
            next += 1;
            let mutual = nearest[member].iter().filter(|other| nearest[**other].contains(&member));
            let room = MAX_GROUP - group.len();
            group.extend(
                mutual.filter(|other| taken.insert(**other)).take(room).collect::<Vec<_>>(),
            );
        }
        if group.len() > 1 && given + group.len() <= MAX_GIVEN {
            given += group.len();
            groups.push(group);
        }
    }
    groups
}

/// The error is for the agent.
pub fn subjects_of(report: DreamReport, groups: &[Vec<Source>]) -> Result<Vec<Subject>, String> {
    let given = |id: &String| {
        let found = groups.iter().flatten().find(|it| it.id == *id);
        found.cloned().ok_or_else(|| format!("{id:.40?} is not one of the ids that you were given"))
    };
    let lessons = report.lessons.into_iter().map(|lesson| {
        lesson.sources.iter().try_for_each(|id| given(id).map(drop))?;
        match lesson.text.trim() {
            text if text.is_empty() || lesson.sources.is_empty() => {
                Err("a lesson needs a text and sources".into())
            }
            text => {
                Ok(Subject::Lesson { text: cut(text, MAX_ENTRY_BYTES), sources: lesson.sources })
            }
        }
    });
    let edges = report.edges.iter().filter(|edge| edge.from != edge.to);
    let edges = edges.map(|edge| {
        Ok(Subject::Edge {
            from: given(&edge.from)?,
            relation: edge.relation,
            to: given(&edge.to)?,
        })
    });
    let prunes = report.prune.iter().map(|id| given(id).map(|entry| Subject::Prune { entry }));
    lessons.chain(edges).chain(prunes).take(MAX_DRAFTS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_group_only_if_each_recalls_the_other() {
        let nearest = [vec![2, 1], vec![3], vec![0], vec![1, 0], vec![0, 1]];
        assert_eq!(mutual_groups(&nearest), [[0, 2], [1, 3]]);
    }

    #[test]
    fn a_long_chain_is_cut_into_groups() {
        let chain: Vec<_> =
            (0..12_usize).map(|at| vec![at.saturating_sub(1), (at + 1).min(11)]).collect();
        assert_eq!(mutual_groups(&chain).iter().map(Vec::len).collect::<Vec<_>>(), [MAX_GROUP, 4]);
    }
}
