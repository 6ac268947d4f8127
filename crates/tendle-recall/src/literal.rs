//! Finds the entries that hold a cue as it was typed.

use memchr::memmem::Finder;

use crate::words::{self, Kind};
use crate::{Index, Slot};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Held {
    No,
    /// The cue has capitals, and the entry has them otherwise.
    InOtherCase,
    Exactly,
}

/// Which bytes a text has, but for their highest bit. It spares reading most texts for a cue like `*`.
#[derive(Clone, Copy)]
pub struct Bytes(u128);

impl Bytes {
    pub fn of(bytes: impl Iterator<Item = u8>) -> Self {
        Self(bytes.fold(0, |set, byte| set | 1 << (byte % 128)))
    }

    fn includes(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

pub struct Literal<'a> {
    cue: &'a str,
    exact: Finder<'a>,
    /// The cue in lower case, unless case decides.
    lowered: Option<Finder<'static>>,
    /// Room for a text in lower case.
    buffer: Vec<u8>,
    has_capitals: bool,
    /// By slot. Only these texts need reading.
    possible: Vec<bool>,
}

impl<'a> Literal<'a> {
    pub fn new(index: &Index, cue: &'a str) -> Self {
        let cue = cue.trim();
        // A whole name may be only a part of an entry's: `a.rs` in `lib.a.rs`.
        let terms = index.keywords.look_up(cue, |kind| kind == Kind::Plain);
        let is_wordless = !cue.is_empty() && terms.known.is_empty() && terms.unknown == 0;
        let mut possible = vec![false; index.entries.len()];
        if let (Some(&rarest), 0) = (terms.known.first(), terms.unknown) {
            index
                .keywords
                .postings(rarest)
                .iter()
                .for_each(|posting| possible[posting.slot as usize] = true);
        }
        let has_capitals = cue.bytes().any(|byte| byte.is_ascii_uppercase());
        // `AND` is not the `and` that most entries have.
        let case_matters = is_wordless && cue.bytes().skip(1).any(|byte| byte.is_ascii_uppercase());
        if is_wordless {
            let needed =
                Bytes::of(cue.bytes().filter(|byte| case_matters || !byte.is_ascii_alphabetic()));
            index
                .live()
                .for_each(|(slot, entry)| possible[slot as usize] = entry.bytes.includes(needed));
        }
        let lowered = (!case_matters).then(|| Finder::new(&cue.to_ascii_lowercase()).into_owned());
        Self { cue, exact: Finder::new(cue), lowered, buffer: Vec::new(), has_capitals, possible }
    }

    /// The most that [`Self::held`] can give, without reading the text.
    pub fn at_best(&self, slot: Slot) -> Held {
        if self.possible[slot as usize] { Held::Exactly } else { Held::No }
    }

    pub fn held(&mut self, slot: Slot, text: &str) -> Held {
        if !self.possible[slot as usize] {
            return Held::No;
        }
        let is_in = |finder: &Finder, bytes: &[u8]| {
            finder.find_iter(bytes).any(|at| stands_alone(self.cue, text, at))
        };
        if self.has_capitals && is_in(&self.exact, text.as_bytes()) {
            return Held::Exactly;
        }
        let Some(lowered) = &self.lowered else { return Held::No };
        self.buffer.clear();
        self.buffer.extend(text.as_bytes().iter().map(u8::to_ascii_lowercase));
        match (is_in(lowered, &self.buffer), self.has_capitals) {
            (false, _) => Held::No,
            (true, true) => Held::InOtherCase,
            (true, false) => Held::Exactly,
        }
    }
}

/// `ABC-1234` does not hold `ABC-123`, nor does `1.2.3` hold `1.2`.
fn stands_alone(cue: &str, text: &str, start: usize) -> bool {
    !runs_on(cue.chars().next(), text[..start].chars().rev())
        && !runs_on(cue.chars().next_back(), text[start + cue.len()..].chars())
}

fn runs_on(edge: Option<char>, mut beyond: impl Iterator<Item = char>) -> bool {
    let in_word = |c: char| c == '_' || (c.is_alphanumeric() && !words::is_unspaced(c));
    let is_digit = |c: Option<char>| c.is_some_and(|c| c.is_ascii_digit());
    match beyond.next() {
        Some('.') => is_digit(edge) && is_digit(beyond.next()),
        next => edge.is_some_and(in_word) && next.is_some_and(in_word),
    }
}
