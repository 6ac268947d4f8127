//! Finds entries with nearly the same words, without comparing a text to all.

use crate::keywords::Term;
use crate::{Index, Slot};

const MOST: usize = 8;
/// The least share of their terms that two texts have in common.
const ALIKE: f32 = 0.6;
/// An entry is found if it holds one of this many of the text's rarest terms.
const PROBES: usize = 4;
/// No further term is probed beyond this many entries.
const BUDGET: usize = 20_000;

/// Each term flips one bit, so two sketches differ in no more bits than their texts do in terms.
#[derive(Clone, Copy, Default)]
pub struct Sketch {
    bits: [u64; 2],
    terms: u32,
}

impl Sketch {
    pub fn of(terms: &[Term]) -> Self {
        let mut bits = [0; 2];
        for term in terms {
            let bit = term.wrapping_mul(0x9E37_79B9) >> 25;
            bits[bit as usize / 64] ^= 1 << (bit % 64);
        }
        Self { bits, terms: terms.len() as u32 }
    }

    /// A lower bound on the number of terms that only one of the two has.
    fn distance(self, other: Self) -> u32 {
        let flipped = (self.bits[0] ^ other.bits[0]).count_ones()
            + (self.bits[1] ^ other.bits[1]).count_ones();
        flipped.max(self.terms.abs_diff(other.terms))
    }
}

impl Index {
    /// Entries with nearly the same words as `text`, for merging duplicates: a few candidates, most
    /// alike first. Word order, endings and stop words are ignored, so the caller has the last word.
    pub fn resembling(&self, text: &str) -> Vec<Slot> {
        let terms = self.keywords.look_up(text, |_| true);
        let size = terms.known.len() + terms.unknown;
        if size == 0 {
            let same = self
                .keywords
                .look_up_wordless(text)
                .map_or(&[][..], |term| self.keywords.postings(term));
            return same.iter().map(|posting| posting.slot).take(MOST).collect();
        }
        let sketch = Sketch::of(&terms.known);
        let furthest = (size as f32 * (1.0 / ALIKE - 1.0)).ceil() as u32;
        let (mut near, mut seen) = (Vec::new(), 0);
        for &term in terms.known.iter().take(PROBES) {
            let postings = self.keywords.postings(term);
            if seen > 0 && seen + postings.len() > BUDGET {
                break;
            }
            seen += postings.len();
            let distances =
                postings.iter().map(|p| (sketch.distance(self.sketches[p.slot as usize]), p.slot));
            near.extend(distances.filter(|&(distance, _)| distance <= furthest));
        }
        // An entry is in `near` once for each probe at most.
        if near.len() > MOST * PROBES {
            near.select_nth_unstable(MOST * PROBES);
            near.truncate(MOST * PROBES);
        }
        near.sort_unstable();
        near.dedup();

        let likeness = |slot: Slot| {
            let shared =
                terms.known.iter().filter(|&&term| self.keywords.holds(slot, term)).count();
            shared as f32 / (size + self.sketches[slot as usize].terms as usize - shared) as f32
        };
        let is_same = |slot| self.entry(slot).is_some_and(|entry| *entry.text == *text);
        let mut alike: Vec<_> =
            near.iter().map(|&(_, slot)| (likeness(slot), is_same(slot), slot)).collect();
        alike.retain(|&(likeness, ..)| likeness >= ALIKE);
        alike.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        alike.into_iter().take(MOST).map(|(.., slot)| slot).collect()
    }
}
