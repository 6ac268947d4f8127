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
    rows::Stored,
    shelf::Shelf,
};

const DEFAULT_HITS: usize = 10;
const MAX_HITS: usize = 1000;
/// What has just been written is worth waiting for. A large import is not.
const MAX_AWAITED: u64 = 64;
const PATIENCE: Duration = Duration::from_secs(2);
const MAX_SCOPES_TRIED: usize = 20;

impl Memory {
    /// It changes nothing, so what is recalled often does not rise for that.
    pub fn recall(self: &Arc<Self>, asker: &Asker, recall: Recall) -> Result<Recalled> {
        check_text("cue", &recall.cue)?;
        let k = Some(recall.k.unwrap_or(DEFAULT_HITS)).filter(|k| (1..=MAX_HITS).contains(k));
        let k = k.ok_or_else(|| {
            Error::new(Code::Usage, format!("k is from 1 to {MAX_HITS}"), "ask for another number")
        })?;
        let vector = self
            .embed(Role::Cue, &[&recall.cue])
            .map(|mut vectors| Vector::new(&vectors.remove(0)));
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
        let explanation = hits
            .is_empty()
            .then(|| state.explain(asker, &recall, vector.as_ref().ok()))
            .transpose()?;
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
        let wider = Recall { tier: None, archived: true, ..recall.clone() };
        let here = match (
            self.search(asker, own, &wider, vector, 1)?.pop().map(|hit| hit.entry),
            all.get(own),
        ) {
            (Some(entry), _) if entry.state == Presence::Archived => {
                "only archived entries match; `--archived` shows them".into()
            }
            (Some(entry), _) => {
                format!("only entries of the tier {0} match; `--tier {0}` shows them", entry.tier)
            }
            (None, Some(count)) => {
                format!("none of the {count} entries in the scope {own} matches")
            }
            (None, None) if all.is_empty() && !asker.is_confined => "the store is empty".into(),
            (None, None) => format!("the scope {own} is empty"),
        };
        for other in
            all.keys().filter(|other| *other != own && !asker.is_confined).take(MAX_SCOPES_TRIED)
        {
            // By keywords, since by meaning something is always nearest.
            if !self.search(asker, other, &wider, None, 1)?.is_empty() {
                return Ok(format!(
                    "{here}, but the scope {other} has a match; `--all-scopes` shows it"
                ));
            }
        }
        Ok(here)
    }
}
