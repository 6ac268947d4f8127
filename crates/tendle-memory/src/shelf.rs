//! One scope in memory: its index, and what decides which entries count.

use rusqlite::{Connection, OptionalExtension, Result};
use tendle_api::memory::Recall;
use tendle_core::{Moment, memory::Trace};
use tendle_recall::{Document, Found, Index, Prior, Slot, Vector};
use tendle_store::database::from_json;

use crate::{
    Place,
    rows::{IS_SUPERSEDED, Stored},
};

#[derive(Default)]
pub struct Shelf {
    index: Index,
    /// By slot, and so in the order of their rows.
    cards: Vec<Card>,
}

struct Card {
    row: i64,
    /// `None` once it is forgotten or superseded.
    trace: Option<Trace>,
}

impl Shelf {
    pub fn load(sql: &Connection, place: &Place) -> Result<Self> {
        let query = format!(
            "SELECT row, trace, text, thread, {IS_SUPERSEDED}, vector
            FROM entries LEFT JOIN vectors USING (row) WHERE owner = ? AND scope = ? ORDER BY row"
        );
        let (mut shelf, mut statement) = (Self::default(), sql.prepare_cached(&query)?);
        let mut rows = statement.query(place.key())?;
        while let Some(row) = rows.next()? {
            let trace: Trace = from_json(row, 1)?;
            let slot = shelf.index.add(Document {
                text: row.get_ref(2)?.as_str()?,
                at: trace.at,
                thread: row.get_ref(3)?.as_str_or_null()?,
            });
            shelf.cards.push(Card {
                row: row.get(0)?,
                trace: Some(trace).filter(|_| row.get(4) == Ok(false)),
            });
            row.get_ref(5)?
                .as_blob_or_null()?
                .and_then(Vector::from_bytes)
                .inspect(|vector| shelf.index.set_vector(slot, vector));
        }
        Ok(shelf)
    }

    fn slot(&self, row: i64) -> Option<Slot> {
        self.cards.binary_search_by_key(&row, |card| card.row).ok().map(|at| at as Slot)
    }

    /// Takes in what has become of these rows.
    pub fn refresh(&mut self, sql: &Connection, rows: &[i64]) -> Result<()> {
        for &row in rows {
            let (stored, slot) = (Stored::at(sql, row)?, self.slot(row));
            let trace = stored.as_ref().filter(|it| !it.is_superseded).map(|it| it.trace);
            let document = stored.as_ref().map(|it| Document {
                text: &it.text,
                at: it.trace.at,
                thread: it.thread.as_deref(),
            });
            let lacks_vector = || {
                sql.prepare_cached("SELECT 1 FROM vectors WHERE row = ?")?
                    .query_row([row], |_| Ok(()))
                    .optional()
                    .map(|it| it.is_none())
            };
            match (slot, document) {
                (None, Some(document)) => {
                    self.index.add(document);
                    self.cards.push(Card { row, trace });
                }
                // It has one unless its text may be new.
                (Some(slot), Some(document)) if lacks_vector()? => {
                    self.index.replace(slot, document)
                }
                (Some(slot), None) => self.index.remove(slot),
                _ => {}
            }
            slot.inspect(|slot| self.cards[*slot as usize].trace = trace);
        }
        Ok(())
    }

    pub fn set_vector(&mut self, row: i64, vector: &Vector) {
        self.slot(row).inspect(|slot| self.index.set_vector(*slot, vector));
    }

    pub fn clear_vectors(&mut self) {
        self.index.clear_vectors();
    }

    /// Each with its row.
    pub fn search(
        &self,
        recall: &Recall,
        meaning: Option<&Vector>,
        k: usize,
        now: Moment,
    ) -> Vec<(i64, Found)> {
        let prior = |slot: Slot| {
            let trace = self.cards[slot as usize]
                .trace
                .filter(|it| recall.tier.is_none_or(|tier| tier == it.tier))?;
            (recall.archived || !trace.is_archived(now))
                .then(|| Prior { weight: trace.weight(now), recency: trace.recency(now) })
        };
        self.index
            .search(&recall.cue, meaning, k, &prior)
            .into_iter()
            .map(|found| (self.cards[found.slot as usize].row, found))
            .collect()
    }
}
