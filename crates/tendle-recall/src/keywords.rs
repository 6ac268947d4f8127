//! Which entries hold which terms, and what each match is worth by BM25.

use hashbrown::HashMap;
use rust_stemmers::{Algorithm, Stemmer};

use crate::Slot;
use crate::words::{self, Kind};

/// How soon repeats of a term stop counting.
const SATURATION: f32 = 1.2;
/// How much a long entry is discounted.
const DISCOUNT: f32 = 0.5;
/// Imagined entries without any term, so that a match is worth something in a tiny store.
const UNSEEN: f32 = 20.0;
/// Anything longer is a hash or a blob, which has no stem and is slow to look for one in.
const LONGEST_STEMMED: usize = 40;

/// The number of a stem.
pub type Term = u32;

#[derive(Clone, Copy)]
pub struct Posting {
    pub slot: Slot,
    count: u32,
}

/// The terms of a cue.
#[derive(Default)]
pub struct Terms {
    /// Those that some entry holds, rarest first.
    pub known: Vec<Term>,
    pub unknown: usize,
}

#[derive(Default)]
pub struct Keywords {
    /// Spares stemming a word twice.
    words: HashMap<Box<str>, Term>,
    stems: HashMap<Box<str>, Term>,
    /// By term, in the order of slots.
    postings: Vec<Vec<Posting>>,
    /// By slot.
    lengths: Vec<u32>,
    total_length: u64,
    entries: u32,
}

impl Keywords {
    /// Shows each word to `see`, and gives the entry's distinct terms.
    pub fn insert(&mut self, slot: Slot, text: &str, see: impl FnMut(&str)) {
        let mut terms = self.learn(text, see);
        if self.lengths.len() <= slot as usize {
            self.lengths.resize(slot as usize + 1, 0);
        }
        self.lengths[slot as usize] = terms.len() as u32;
        self.total_length += terms.len() as u64;
        self.entries += 1;
        terms.sort_unstable();
        for repeats in terms.chunk_by(|a, b| a == b) {
            let postings = &mut self.postings[repeats[0] as usize];
            let at = match postings.last() {
                Some(last) if last.slot > slot => {
                    postings.partition_point(|posting| posting.slot < slot)
                }
                _ => postings.len(),
            };
            postings.insert(at, Posting { slot, count: repeats.len() as u32 });
        }
    }

    /// `text` is what was inserted.
    pub fn remove(&mut self, slot: Slot, text: &str) {
        for term in self.learn(text, |_| ()) {
            if let Some(at) = self.position(term, slot) {
                self.postings[term as usize].remove(at);
            }
        }
        self.total_length -= u64::from(self.lengths[slot as usize]);
        self.entries -= 1;
    }

    /// The terms of `text`, of the kinds that are `wanted`.
    pub fn look_up(&self, text: &str, wanted: impl Fn(Kind) -> bool) -> Terms {
        let (mut known, mut unknown) = (Vec::new(), Vec::new());
        words::split(text, |word, kind| {
            if wanted(kind) && !words::is_stop_word(word) {
                let term = self.words.get(word).or_else(|| self.stems.get(&stem(word)));
                match term.filter(|&&term| !self.postings(term).is_empty()) {
                    Some(&term) => known.push(term),
                    None => unknown.push(stem(word)),
                }
            }
        });
        known.sort_unstable_by_key(|&term| (self.postings(term).len(), term));
        known.dedup();
        unknown.sort_unstable();
        unknown.dedup();
        Terms { known, unknown: unknown.len() }
    }

    pub fn postings(&self, term: Term) -> &[Posting] {
        &self.postings[term as usize]
    }

    pub fn length(&self, slot: Slot) -> u32 {
        self.lengths[slot as usize]
    }

    pub fn matches(&self, term: Term) -> impl Iterator<Item = (Slot, f32)> {
        let postings = self.postings(term);
        let rarity = ((self.entries as f32 + UNSEEN + 1.0) / (postings.len() as f32 + 0.5)).ln();
        let per_term = DISCOUNT * self.entries as f32 / self.total_length as f32;
        postings.iter().map(move |&Posting { slot, count }| {
            let half = SATURATION * (1.0 - DISCOUNT + per_term * self.length(slot) as f32);
            (slot, rarity * (SATURATION + 1.0) * count as f32 / (count as f32 + half))
        })
    }

    fn position(&self, term: Term, slot: Slot) -> Option<usize> {
        self.postings(term).binary_search_by_key(&slot, |posting| posting.slot).ok()
    }

    /// The terms of `text` in order, numbering the new ones. There is at least one.
    pub fn learn(&mut self, text: &str, mut see: impl FnMut(&str)) -> Vec<Term> {
        let mut terms = Vec::with_capacity(text.len() / 6);
        words::split(text, |word, _| {
            if words::is_stop_word(word) {
                return;
            }
            see(word);
            terms.push(self.words.get(word).copied().unwrap_or_else(|| {
                let term = self.number(stem(word));
                // Numbers and ids are many, and seldom come again.
                if is_stemmed(word) {
                    self.words.insert(word.into(), term);
                }
                term
            }));
        });
        if terms.is_empty() {
            terms.push(self.number(wordless(text)));
        }
        terms
    }

    fn number(&mut self, stem: Box<str>) -> Term {
        *self.stems.entry(stem).or_insert_with(|| {
            self.postings.push(Vec::new());
            self.postings.len() as Term - 1
        })
    }
}

/// The space keeps it apart from every stem.
fn wordless(text: &str) -> Box<str> {
    format!(" {}", text.trim().to_lowercase()).into()
}

fn is_stemmed(word: &str) -> bool {
    word.len() <= LONGEST_STEMMED && word.bytes().all(|byte| byte.is_ascii_lowercase())
}

fn stem(word: &str) -> Box<str> {
    if is_stemmed(word) {
        Stemmer::create(Algorithm::English).stem(word).into()
    } else {
        word.into()
    }
}
