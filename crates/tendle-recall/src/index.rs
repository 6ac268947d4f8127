//! What is kept of each entry, and how it changes.

use tendle_core::{Day, Moment};

use crate::keywords::{Keywords, Term};
use crate::literal::Bytes;
use crate::meanings::Meanings;
use crate::threads::Threads;
use crate::{Vector, shape};

/// Counts from 0 in the order of [`Index::add`], which is the order of writing.
pub type Slot = u32;

#[derive(Clone, Copy, Debug)]
pub struct Document<'a> {
    pub text: &'a str,
    pub at: Moment,
    pub thread: Option<&'a str>,
}

#[derive(Default)]
pub struct Index {
    /// By slot. A removed entry leaves a gap.
    pub(crate) entries: Vec<Option<Entry>>,
    pub(crate) keywords: Keywords,
    pub(crate) meanings: Meanings,
    pub(crate) threads: Threads,
    pub(crate) latest: Day,
}

pub(crate) struct Entry {
    pub text: Box<str>,
    pub bytes: Bytes,
    pub day: Day,
    /// The first term of its label.
    pub label: Option<Term>,
    pub is_question: bool,
    pub tells_when: bool,
}

impl Index {
    pub fn add(&mut self, document: Document) -> Slot {
        let slot = self.entries.len() as Slot;
        self.entries.push(None);
        self.replace(slot, document);
        slot
    }

    /// Drops the entry's vector. A removed entry comes back in its old place.
    ///
    /// # Panics
    /// If `slot` did not come from [`Self::add`].
    pub fn replace(&mut self, slot: Slot, Document { text, at, thread }: Document) {
        self.remove(slot);
        let label = shape::label(text)
            .and_then(|label| self.keywords.learn(label, |_| ()).first().copied());
        let mut tells_when = false;
        self.keywords.insert(slot, text, |word| tells_when |= shape::is_time_word(word));
        self.threads.join(slot, thread);
        self.latest = self.latest.max(at.day());
        self.entries[slot as usize] = Some(Entry {
            text: text.into(),
            bytes: Bytes::of(text.bytes()),
            day: at.day(),
            label,
            is_question: shape::is_question(text),
            tells_when,
        });
    }

    pub fn remove(&mut self, slot: Slot) {
        if let Some(entry) = self.entries.get_mut(slot as usize).and_then(Option::take) {
            self.keywords.remove(slot, &entry.text);
            self.meanings.unset(slot);
            self.threads.leave(slot);
        }
    }

    /// Does nothing for a removed entry, or if the vector's width is not that of the others.
    pub fn set_vector(&mut self, slot: Slot, vector: &Vector) {
        if self.entry(slot).is_some() {
            self.meanings.set(slot, vector);
        }
    }

    /// The next vector may have another width.
    pub fn clear_vectors(&mut self) {
        self.meanings = Meanings::default();
    }

    pub(crate) fn entry(&self, slot: Slot) -> Option<&Entry> {
        self.entries.get(slot as usize)?.as_ref()
    }

    pub(crate) fn live(&self) -> impl Iterator<Item = (Slot, &Entry)> {
        self.entries
            .iter()
            .enumerate()
            .filter_map(|(slot, entry)| Some((slot as Slot, entry.as_ref()?)))
    }
}
