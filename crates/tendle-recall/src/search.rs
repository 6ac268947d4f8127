//! Adds up the score and picks the best. `docs/recall.md` explains the weights.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use crate::dates::Periods;
use crate::index::Entry;
use crate::keywords::Term;
use crate::literal::{Held, Literal};
use crate::matching::Matches;
use crate::words::Kind;
use crate::{Index, Slot, Vector, shape};

const MEANING: f32 = 1.5;
const BEFORE: f32 = 0.3;
const AFTER: f32 = 0.1;
const THREAD: f32 = 0.4;
const LABEL: f32 = 2.0;
const DATE: f32 = 3.5;
const TELLS_WHEN: f32 = 0.5;
const ANSWERS_WHEN: f32 = 1.5;
const QUESTION: f32 = -0.5;
const BREVITY: f32 = 0.5;
/// An entry of this many terms loses nothing for brevity.
const FULL_LENGTH: usize = 20;
const WEIGHT: f32 = 0.25;
const RECENCY: f32 = 0.25;

const PARTS: [&str; 8] =
    ["keywords", "meaning", "neighbours", "thread", "label", "date", "time", "substance"];

/// Both from 0 to 1. They only nudge: of equal matches, the heavier and more recent comes first.
#[derive(Clone, Copy, Debug)]
pub struct Prior {
    pub weight: f32,
    pub recency: f32,
}

#[derive(Clone, Debug)]
pub struct Found {
    pub slot: Slot,
    pub score: f32,
    /// These add up to the score. Parts that are zero are left out.
    pub parts: Vec<(&'static str, f32)>,
}

impl Index {
    /// Best first. `prior` gives `None` for an entry that must not be returned, and is asked only
    /// about entries that have a chance.
    pub fn search(
        &self,
        cue: &str,
        meaning: Option<&Vector>,
        k: usize,
        prior: &dyn Fn(Slot) -> Option<Prior>,
    ) -> Vec<Found> {
        let (scorer, mut literal) = (Scorer::new(self, cue, meaning), Literal::new(self, cue));
        let mut best: BinaryHeap<Reverse<Candidate>> = BinaryHeap::new();
        for (slot, entry) in self.live() {
            let (matches, at_best) = (scorer.matches(slot), literal.at_best(slot));
            if !matches && at_best == Held::No {
                continue;
            }
            let score: f32 = scorer.parts(slot, entry).iter().sum();
            let bar = best
                .peek()
                .filter(|_| best.len() == k)
                .map(|Reverse(last)| (last.held, last.score));
            let falls_short = |held| bar.is_some_and(|bar| (held, score + WEIGHT + RECENCY) < bar);
            if falls_short(at_best) {
                continue;
            }
            let held = literal.held(slot, &entry.text);
            if falls_short(held) || (!matches && held == Held::No) {
                continue;
            }
            let Some(Prior { weight, recency }) = prior(slot) else { continue };
            let nudges = [WEIGHT * weight, RECENCY * recency];
            best.push(Reverse(Candidate {
                held,
                score: score + nudges[0] + nudges[1],
                slot,
                entry,
                nudges,
            }));
            if best.len() > k {
                best.pop();
            }
        }

        // From the last up, so that a literal match is lifted just above the entries that it beats.
        let mut found: Vec<Found> = Vec::with_capacity(best.len());
        let (mut tier, mut lift) = (Held::No, 0.0);
        while let Some(Reverse(Candidate { held, score, slot, entry, nudges })) = best.pop() {
            if held > tier {
                (tier, lift) = (
                    held,
                    1.0 + found.last().map_or(0.0, |beaten| (beaten.score - score).max(0.0)),
                );
            }
            let rest = [("weight", nudges[0]), ("recency", nudges[1]), ("literal", lift)];
            let parts = PARTS.into_iter().zip(scorer.parts(slot, entry)).chain(rest);
            found.push(Found {
                slot,
                score: score + lift,
                parts: parts.filter(|&(_, part)| part != 0.0).collect(),
            });
        }
        found.reverse();
        found
    }
}

struct Scorer<'a> {
    index: &'a Index,
    matches: Matches,
    /// By thread.
    best: Vec<f32>,
    /// The cue's, sorted.
    terms: Vec<Term>,
    periods: Periods,
    time: f32,
    /// By length.
    brevity: [f32; FULL_LENGTH + 1],
}

impl<'a> Scorer<'a> {
    fn new(index: &'a Index, cue: &str, meaning: Option<&Vector>) -> Self {
        let mut terms = index.keywords.look_up(cue, |kind| kind != Kind::Character).known;
        let matches = Matches::new(index, &terms, meaning);
        terms.sort_unstable();
        Self {
            index,
            best: index.threads.best(|slot| matches.words[slot] + MEANING * matches.meaning(slot)),
            matches,
            terms,
            periods: Periods::named_in(cue, index.latest),
            time: if shape::asks_when(cue) { ANSWERS_WHEN } else { TELLS_WHEN },
            brevity: std::array::from_fn(|length| {
                BREVITY * ((1 + length) as f32 / (1 + FULL_LENGTH) as f32).ln()
            }),
        }
    }

    fn matches(&self, slot: Slot) -> bool {
        let slot = slot as usize;
        self.matches.own[slot] > 0.0
            || (self.matches.meaning.is_some() && self.index.meanings.has(slot))
    }

    /// In the order of [`PARTS`]. Context counts by how far it differs from the entry itself, so
    /// entries within and without threads compete fairly.
    fn parts(&self, slot: Slot, entry: &Entry) -> [f32; PARTS.len()] {
        let (at, place) = (slot as usize, self.index.threads.place(slot));
        let (own, words, meaning) =
            (self.matches.own[at], self.matches.words[at], self.matches.meaning(at));
        let lead = |other: Option<Slot>| {
            other.map_or(0.0, |other| self.matches.meaning(other as usize) - meaning)
        };
        let only_if = |condition: bool, part: f32| if condition { part } else { 0.0 };
        [
            own,
            MEANING * meaning,
            words - own + BEFORE * lead(place.before) + AFTER * lead(place.after),
            place.thread.map_or(0.0, |thread| {
                THREAD * (self.best[thread as usize] - (words + MEANING * meaning))
            }),
            only_if(
                entry.label.is_some_and(|label| self.terms.binary_search(&label).is_ok()),
                LABEL,
            ),
            DATE * self.periods.nearness(entry.day),
            only_if(entry.tells_when, self.time),
            self.brevity[FULL_LENGTH.min(self.index.keywords.length(slot) as usize)]
                + only_if(entry.is_question, QUESTION),
        ]
    }
}

struct Candidate<'a> {
    held: Held,
    score: f32,
    slot: Slot,
    entry: &'a Entry,
    nudges: [f32; 2],
}

impl Ord for Candidate<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.held
            .cmp(&other.held)
            .then(self.score.total_cmp(&other.score))
            .then(self.slot.cmp(&other.slot))
    }
}

impl PartialOrd for Candidate<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Candidate<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Candidate<'_> {}
