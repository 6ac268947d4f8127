//! Counts the usage lines in a session's output, each exactly once.
//!
//! Charges are written in one record with the offset that they were read up to, so the next engine
//! goes on from there.

use std::collections::{BTreeMap, BTreeSet};

use tendle_core::{
    budget::Breach,
    output::{Frame, Stream},
    rates::Rates,
    usage::{Basis, Charge, Tally},
    usage_line::{Scanner, UsageLine},
};
use tendle_gateway::prices::Catalogs;
use tendle_keeper::{protocol::Command, spool};
use tendle_store::{Change, Cursor, SessionRecord};

use super::{RELEASE_STEP, Supervisor};
use crate::Engine;

/// The model of a line that names none, in a session whose config names none.
const UNNAMED: &str = "unnamed";

/// Enough for 16 million consecutive numbers. Beyond that the lowest are forgotten, and a repeat of
/// one would count again.
const MAX_SEEN_WORDS: usize = 1 << 18;

#[derive(Default)]
pub struct Lines {
    pub(super) cursor: Cursor,
    /// The sequence numbers that have been counted, 64 to a word.
    seen: BTreeMap<u64, u64>,
    /// The cursor as the store has it.
    saved_offset: u64,
}

impl Lines {
    pub fn new(cursor: Cursor, seen: BTreeMap<u64, u64>) -> Self {
        Self { saved_offset: cursor.offset, cursor, seen }
    }

    /// For a start at this offset of the spool.
    pub(super) fn for_new_run(&self, offset: u64) -> Self {
        Self::new(
            Cursor {
                offset,
                carry: Vec::new(),
                malformed_lines: 0,
                repeated_lines: 0,
                closed: false,
                unpriced: None,
                ..self.cursor.clone()
            },
            BTreeMap::new(),
        )
    }

    pub(super) fn saved_offset(&self) -> u64 {
        self.saved_offset
    }

    /// The lines in `output` that count, and the words of `seen` that they changed.
    fn scan<'a>(
        &mut self,
        output: impl Iterator<Item = &'a [u8]>,
    ) -> (Vec<UsageLine>, Vec<(u64, u64)>) {
        let mut scanner = Scanner { carry: std::mem::take(&mut self.cursor.carry) };
        let (mut fresh, mut words) = (Vec::new(), BTreeSet::new());
        for bytes in output.filter(|_| !self.cursor.closed) {
            scanner.feed(bytes, |line| {
                let Ok(line) = line else { return self.cursor.malformed_lines += 1 };
                let (word, bit) = (line.sequence / 64, 1 << (line.sequence % 64));
                let bits = self.seen.entry(word).or_default();
                if *bits & bit == 0 {
                    *bits |= bit;
                    words.insert(word);
                    fresh.push(line);
                } else {
                    self.cursor.repeated_lines += 1;
                }
            });
        }
        self.cursor.carry = scanner.carry;
        self.cursor.counted_lines += fresh.len() as u64;
        while self.seen.len() > MAX_SEEN_WORDS {
            words.extend(self.seen.pop_first().map(|(word, _)| word));
        }
        (
            fresh,
            words
                .into_iter()
                .map(|word| (word, self.seen.get(&word).copied().unwrap_or(0)))
                .collect(),
        )
    }
}

impl Engine {
    pub(crate) fn reported_rates(
        &self,
        record: &SessionRecord,
        model: &str,
        input_tokens: u64,
    ) -> Option<Rates> {
        let listed = self.gateway.prices.find(&Catalogs::makers(), model);
        record.config.settings().rates.over(
            listed.and_then(|listed| listed.rates(self.now(), Default::default(), input_tokens)),
        )
    }
}

impl Supervisor {
    /// Reads one chunk of the spool. Returns whether anything was charged.
    pub(super) fn read_lines(&mut self) -> bool {
        let spooled = self.link.as_ref().map_or(0, |link| link.status.spooled);
        let from = self.lines.cursor.offset;
        let chunk = if self.lines.cursor.closed && !self.session.is_agent {
            Ok(spool::Chunk::default())
        } else {
            spool::read(&self.session.keepers_spool(), from)
        };
        let chunk = chunk.unwrap_or_else(|error| {
            tracing::error!(
                "cannot read the output of session '{}': {error}",
                self.session.scope.name
            );
            spool::Chunk::default()
        });
        // What cannot be read is passed over, or the program would wait for it for ever.
        self.lines.cursor.offset =
            if chunk.bytes.is_empty() { from.max(spooled) } else { chunk.end() };
        if self.session.is_agent {
            self.hear(&chunk);
            return false;
        }
        let output = Frame::all(&chunk.bytes).filter(|frame| frame.stream == Stream::Out);
        self.count(output.map(|frame| frame.payload), false)
    }

    pub(super) async fn read_all_lines(&mut self) {
        while self.has_unread_output() {
            self.read_lines();
            tokio::task::yield_now().await;
        }
    }

    pub(super) async fn read_last_lines(&mut self) {
        loop {
            let before = self.lines.cursor.offset;
            self.read_lines();
            if self.lines.cursor.offset == before {
                break;
            }
            tokio::task::yield_now().await;
        }
        // The last line need not end in a newline.
        self.count([&b"\n"[..]].into_iter(), true);
        self.lines.seen = BTreeMap::new();
    }

    /// Counts what the program has printed until now, and nothing after it.
    pub(super) async fn close_lines(&mut self) {
        self.command(&Command::Flush).await;
        self.read_all_lines().await;
        self.lines.cursor.closed = true;
        self.save_lines();
    }

    pub(super) fn save_lines(&mut self) {
        self.count(std::iter::empty(), true);
    }

    /// For a program that is about to use the same sequence numbers for new lines.
    pub(super) fn forget_lines(&mut self) {
        let sequences =
            std::mem::take(&mut self.lines.seen).into_keys().map(|word| (word, 0)).collect();
        self.lines.cursor.carry.clear();
        let (session, cursor) = (self.session.scope.session, self.lines.cursor.clone());
        self.engine.store.record(vec![Change::Cursor { session, cursor, sequences }]);
    }

    fn count<'a>(&mut self, output: impl Iterator<Item = &'a [u8]>, must_save: bool) -> bool {
        let record = self.session.record();
        // An observed adapter is metered at the gateway alone.
        let (lines, sequences) = self.lines.scan(output.filter(|_| !record.is_observed()));
        let is_far_ahead = self.lines.cursor.offset >= self.lines.saved_offset + RELEASE_STEP;
        if lines.is_empty() && !is_far_ahead && !must_save {
            return false;
        }
        let (scope, at) = (&self.session.scope, self.engine.now());
        let mut by_model = BTreeMap::<&str, Tally>::new();
        for line in &lines {
            let model = line.model.as_ref().or(record.config.settings().model.as_ref());
            let model = model.map_or(UNNAMED, |model| &model[..model.floor_char_boundary(256)]);
            let tokens = line.tokens();
            let cost = self
                .engine
                .reported_rates(&record, model, tokens.input)
                .map(|rates| rates.cost(&tokens.into()));
            if cost.is_none() && self.lines.cursor.unpriced.is_none() {
                let (session, is_configured) = (scope.name.clone(), line.model.is_none());
                self.lines.cursor.unpriced =
                    Some(Breach::Unpriced { session, model: model.into(), is_configured });
            }
            let charge = Charge { model: String::new(), tokens, cost, basis: Basis::Reported };
            by_model.entry(model).or_default().add(&Tally::from(&charge));
        }

        let (mut changes, mut crossings) = (Vec::new(), Vec::new());
        for (model, tally) in by_model {
            crossings
                .extend(self.engine.books.update(|pages| pages.charge(scope, &tally, at.day())));
            changes.push(Change::Report { scope: scope.clone(), at, model: model.into(), tally });
        }
        changes.push(Change::Cursor {
            session: scope.session,
            cursor: self.lines.cursor.clone(),
            sequences,
        });
        self.engine.post(&self.session, changes, crossings);
        self.lines.saved_offset = self.lines.cursor.offset;
        !lines.is_empty()
    }
}
