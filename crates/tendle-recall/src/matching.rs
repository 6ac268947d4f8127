//! How well the words and the meaning of every entry match a cue.

use crate::keywords::Term;
use crate::{Index, Slot, Vector};

/// Only the rarest terms of a long cue are looked up.
const MOST_TERMS: usize = 64;
/// The share of a term's worth that passes to the next two entries of a thread, and the previous two.
const FORWARD: [f32; 2] = [0.5, 0.5];
const BACKWARD: [f32; 2] = [0.5, 0.3];
/// An answer seldom repeats the words of its question.
const TO_ANSWER: f32 = 0.9;

/// Each by slot.
pub struct Matches {
    /// BM25 of the entry's own words.
    pub own: Vec<f32>,
    /// The same, where each term may be borrowed from an entry nearby.
    pub words: Vec<f32>,
    /// In standard deviations. `None` if there is nothing to compare.
    pub meaning: Option<Vec<f32>>,
}

impl Matches {
    pub fn new(index: &Index, terms: &[Term], meaning: Option<&Vector>) -> Self {
        let slots = index.entries.len();
        let meaning = meaning.and_then(|cue| index.meanings.nearness(cue, slots));
        let mut matches = Self { own: vec![0.0; slots], words: vec![0.0; slots], meaning };
        matches.match_words(index, &terms[..terms.len().min(MOST_TERMS)]);
        matches.guess_missing_meanings(index);
        matches
    }

    pub fn meaning(&self, slot: usize) -> f32 {
        self.meaning.as_ref().map_or(0.0, |meaning| meaning[slot])
    }

    fn match_words(&mut self, index: &Index, terms: &[Term]) {
        // Keeps long cues and short ones on one scale.
        let scale = (terms.len() as f32).sqrt().recip();
        // The last term that reached each entry, and its worth there: only the best source counts.
        let mut reached = vec![(Term::MAX, 0.0); self.words.len()];
        for &term in terms {
            let mut offer = |slot: Slot, worth: f32| {
                let (last, best) = reached[slot as usize];
                let best = if last == term { best } else { 0.0 };
                self.words[slot as usize] += (worth - best).max(0.0);
                reached[slot as usize] = (term, worth.max(best));
            };
            for (slot, worth) in index.keywords.matches(term) {
                let worth = worth * scale;
                self.own[slot as usize] += worth;
                offer(slot, worth);
                let place = index.threads.place(slot);
                if let Some(after) = place.after {
                    let asks = index.entry(slot).is_some_and(|entry| entry.is_question);
                    offer(after, worth * if asks { TO_ANSWER } else { FORWARD[0] });
                    if let Some(further) = index.threads.place(after).after {
                        offer(further, worth * FORWARD[1]);
                    }
                }
                if let Some(before) = place.before {
                    offer(before, worth * BACKWARD[0]);
                    if let Some(further) = index.threads.place(before).before {
                        offer(further, worth * BACKWARD[1]);
                    }
                }
            }
        }
    }

    /// An entry that waits for its vector is taken to do as well by meaning as it does by words.
    fn guess_missing_meanings(&mut self, index: &Index) {
        let Some(meaning) = &mut self.meaning else { return };
        let best = |scores: &[f32]| scores.iter().copied().fold(0.0, f32::max);
        let (best_meaning, best_words) = (best(meaning), best(&self.own));
        for (slot, &own) in self.own.iter().enumerate() {
            if !index.meanings.has(slot) && own > 0.0 {
                meaning[slot] = best_meaning * own / best_words;
            }
        }
    }
}
