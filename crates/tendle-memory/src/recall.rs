//! Finding entries, and saying why none was found.

use std::{collections::hash_map::Entry, sync::Arc, time::Duration};

use tendle_api::{
    Version,
    memory::{Hit, Recall, Recalled},
};
use tendle_core::{
    Code, Error, Result,
    memory::{Presence, Scope},
};
use tendle_recall::Vector;

use crate::{
    Asker, Memory, Outcome, Place, Role, State,
    entries::{check_text, scopes},
    mask::mask,
    rows::Stored,
    shelf::Shelf,
};

const DEFAULT_HITS: usize = 10;
const MAX_HITS: usize = 1000;
/// What has just been written is worth waiting for. A large import is not.
const MAX_AWAITED: u64 = 64;
const PATIENCE: Duration = Duration::from_secs(2);
/// Of other scopes, so that an explanation does not hold writes up.
const MAX_ENTRIES_TRIED: u64 = 20_000;

impl Memory {
    /// It changes nothing, so what is recalled often does not rise for that.
    pub fn recall(self: &Arc<Self>, asker: &Asker, recall: Recall) -> Result<Recalled> {
        check_text("cue", &recall.cue)?;
        let k = Some(recall.k.unwrap_or(DEFAULT_HITS)).filter(|k| (1..=MAX_HITS).contains(k));
        let k = k.ok_or_else(|| {
            Error::new(Code::Usage, format!("k is from 1 to {MAX_HITS}"), "ask for another number")
        })?;
        // It may go to a server.
        let mut cue = recall.cue.clone();
        mask(&mut cue);
        let vector =
            self.embed(Role::Cue, &[&cue]).map(|mut vectors| Vector::new(&vectors.remove(0)));
        let mut meaning = self.meaning()?;
        if vector.is_ok() && (1..=MAX_AWAITED).contains(&meaning.pending) {
            meaning = self.embedded(PATIENCE)?;
        }
        meaning.problem = vector.as_ref().err().cloned().or(meaning.problem);

        let (mut state, own) = (self.lock(), &asker.place.scope);
        let wanted = match recall.all_scopes && !asker.is_confined {
            true => scopes(&state.sql, asker)?.into_keys().collect(),
            false => vec![own.clone()],
        };
        let mut hits = Vec::new();
        for scope in &wanted {
            hits.extend(state.search(asker, scope, &recall, vector.as_ref().ok(), k)?);
        }
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        hits.truncate(k);
        let has_words =
            |hit: &Hit| ["keywords", "literal"].iter().any(|part| hit.parts.contains_key(*part));
        let explanation = match &hits[..] {
            [] => Some(state.explain(asker, &recall, vector.as_ref().ok())?),
            // By meaning something is always nearest, which must not hide a better match.
            found if found.iter().any(has_words) => None,
            _ => state.match_aside(asker, &recall, None)?.or(state.match_elsewhere(
                asker,
                &recall,
                MAX_ENTRIES_TRIED / 10,
            )?),
        };
        Ok(Recalled { schema_version: Version, scope: own.clone(), hits, explanation, meaning })
    }
}

impl State {
    fn search(
        &mut self,
        asker: &Asker,
        scope: &Scope,
        recall: &Recall,
        vector: Option<&Vector>,
        k: usize,
    ) -> Outcome<Vec<Hit>> {
        let shelf =
            match self.shelves.entry(Place { owner: asker.place.owner, scope: scope.clone() }) {
                Entry::Occupied(loaded) => loaded.into_mut(),
                Entry::Vacant(place) => {
                    Shelf::load(&self.sql, place.key()).map(|shelf| place.insert(shelf))?
                }
            };
        let mut hits = Vec::new();
        for (row, found) in shelf.search(recall, vector, k, asker.now) {
            let parts = found.parts.into_iter().map(|(name, part)| (name.into(), part)).collect();
            hits.extend(Stored::at(&self.sql, row)?.map(|it| Hit {
                entry: it.present(asker.now),
                scope: scope.clone(),
                score: found.score,
                parts,
            }));
        }
        Ok(hits)
    }

    fn explain(
        &mut self,
        asker: &Asker,
        recall: &Recall,
        vector: Option<&Vector>,
    ) -> Outcome<String> {
        let (all, own) = (scopes(&self.sql, asker)?, &asker.place.scope);
        let here = self.match_aside(asker, recall, vector)?.unwrap_or_else(|| match all.get(own) {
            Some(count) => format!("none of the {count} entries in the scope {own} matches"),
            None if all.is_empty() && !asker.is_confined => "the store is empty".into(),
            None => format!("the scope {own} is empty"),
        });
        let elsewhere = self.match_elsewhere(asker, recall, MAX_ENTRIES_TRIED)?;
        Ok(elsewhere.map_or(here.clone(), |elsewhere| format!("{here}, but {elsewhere}")))
    }

    /// Among what the recall has left out of its own scope.
    fn match_aside(
        &mut self,
        asker: &Asker,
        recall: &Recall,
        vector: Option<&Vector>,
    ) -> Outcome<Option<String>> {
        let best = self.search(asker, &asker.place.scope, &widened(recall), vector, 1)?.pop();
        Ok(best.and_then(|Hit { entry, .. }| match entry.state {
            Presence::Archived if !recall.archived => {
                Some("an archived entry matches; `--archived` shows it".into())
            }
            _ => recall.tier.filter(|tier| *tier != entry.tier).map(|_| {
                format!("an entry of the tier {0} matches; `--tier {0}` shows it", entry.tier)
            }),
        }))
    }

    /// Loads up to `most` entries to find out.
    fn match_elsewhere(
        &mut self,
        asker: &Asker,
        recall: &Recall,
        most: u64,
    ) -> Outcome<Option<String>> {
        if asker.is_confined || recall.all_scopes {
            return Ok(None);
        }
        let (all, wider) = (scopes(&self.sql, asker)?, widened(recall));
        let mut tried = 0;
        for (other, count) in all.iter().filter(|(other, _)| **other != asker.place.scope) {
            let place = Place { owner: asker.place.owner, scope: other.clone() };
            let is_loaded = self.shelves.contains_key(&place);
            if !is_loaded && tried + count > most {
                continue;
            }
            let found = self.search(asker, other, &wider, None, 1)?;
            if !is_loaded {
                self.shelves.remove(&place);
                tried += count;
            }
            if !found.is_empty() {
                return Ok(Some(format!("the scope {other} has a match; `--all-scopes` shows it")));
            }
        }
        Ok(None)
    }
}

fn widened(recall: &Recall) -> Recall {
    Recall { tier: None, archived: true, ..recall.clone() }
}
