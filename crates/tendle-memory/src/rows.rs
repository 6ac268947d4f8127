//! Entries as they are stored.

use rusqlite::{Connection, OptionalExtension, Params, Result, Row};
use serde::{Deserialize, Serialize};
use tendle_api::memory::{Entry, Revision};
use tendle_core::{
    Code, Error, Moment,
    memory::{Presence, Source, Trace},
};
use tendle_store::database::{from_json, key, rows, to_json};

use crate::{Asker, Outcome, Place, likeness::likeness};

pub const IS_SUPERSEDED: &str = "EXISTS (SELECT 1 FROM superseded s WHERE s.row = entries.row)";
const COLUMNS: &str = "row, id, thread, trace, text, details";
const MAX_HISTORY: usize = 50;

#[derive(Clone, PartialEq)]
pub struct Stored {
    /// 0 until it is.
    pub row: i64,
    pub id: String,
    pub thread: Option<String>,
    pub trace: Trace,
    pub text: String,
    pub details: Details,
    pub is_superseded: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Details {
    pub kind: String,
    pub sources: Vec<Source>,
    pub history: Vec<Revision>,
}

pub fn run(sql: &Connection, statement: &str, values: impl Params) -> Result<usize> {
    sql.prepare_cached(statement)?.execute(values)
}

impl Place {
    pub(crate) fn key(&self) -> (i64, &str) {
        (key(self.owner.0), self.scope.as_str())
    }
}

fn read(row: &Row) -> Result<Stored> {
    Ok(Stored {
        row: row.get(0)?,
        id: row.get(1)?,
        thread: row.get(2)?,
        trace: from_json(row, 3)?,
        text: row.get(4)?,
        details: from_json(row, 5)?,
        is_superseded: row.get(6)?,
    })
}

fn select(sql: &Connection, condition: &str, values: impl Params) -> Result<Vec<Stored>> {
    rows(
        sql,
        &format!("SELECT {COLUMNS}, {IS_SUPERSEDED} FROM entries WHERE {condition}"),
        values,
        read,
    )
}

impl Stored {
    pub fn at(sql: &Connection, row: i64) -> Result<Option<Self>> {
        Ok(select(sql, "row = ?", [row])?.pop())
    }

    pub fn with_id(sql: &Connection, place: &Place, id: &str) -> Result<Option<Self>> {
        let (owner, scope) = place.key();
        Ok(select(sql, "owner = ? AND scope = ? AND id = ?", (owner, scope, id))?.pop())
    }

    pub fn find(sql: &Connection, place: &Place, id: &str) -> Outcome<Self> {
        let message = || format!("there is no entry '{id:.60}' in the scope {}", place.scope);
        let hint = "recall it to find its id and its scope";
        Ok(Self::with_id(sql, place, id)?
            .ok_or_else(|| Error::new(Code::NotFound, message(), hint))?)
    }

    /// One that says the same, unless the two are in different threads.
    pub fn like(&self, sql: &Connection, place: &Place) -> Result<Option<Self>> {
        let (owner, scope) = place.key();
        let condition =
            "owner = ?1 AND scope = ?2 AND likeness = ?3 AND (?4 IS NULL OR thread = ?4) LIMIT 1";
        Ok(select(sql, condition, (owner, scope, likeness(&self.text), &self.thread))?.pop())
    }

    /// In the order of writing.
    pub fn page(sql: &Connection, place: &Place, after: i64) -> Result<Vec<Self>> {
        let (owner, scope) = place.key();
        select(
            sql,
            "owner = ? AND scope = ? AND row > ? ORDER BY row LIMIT 1000",
            (owner, scope, after),
        )
    }

    pub fn each(sql: &Connection, place: &Place, mut visit: impl FnMut(Self)) -> Result<()> {
        let mut after = 0;
        while let page = Self::page(sql, place, after)?
            && let Some(last) = page.last()
        {
            after = last.row;
            page.into_iter().for_each(&mut visit);
        }
        Ok(())
    }

    /// A new text waits for a new vector.
    pub fn put(&mut self, sql: &Connection, place: &Place, changed: &mut Vec<i64>) -> Result<()> {
        let (trace, details, likeness) =
            (to_json(&self.trace), to_json(&self.details), likeness(&self.text));
        let old: Option<String> = sql
            .prepare_cached("SELECT text FROM entries WHERE row = ?")?
            .query_row([self.row], |row| row.get(0))
            .optional()?;
        if old.is_none() {
            let (owner, scope) = place.key();
            run(
                sql,
                "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
                (owner, scope, &self.id, &self.thread, likeness, trace, &self.text, details),
            )?;
            self.row = sql.last_insert_rowid();
        } else {
            run(
                sql,
                "UPDATE entries SET likeness = ?, trace = ?, text = ?, details = ? WHERE row = ?",
                (likeness, trace, &self.text, details, self.row),
            )?;
        }
        if old.as_ref() != Some(&self.text) {
            run(sql, "DELETE FROM vectors WHERE row = ?", [self.row])?;
            run(sql, "REPLACE INTO pending VALUES (NULL, ?)", [self.row])?;
        }
        changed.push(self.row);
        Ok(())
    }

    /// What it has superseded comes back.
    pub fn delete(&self, sql: &Connection, changed: &mut Vec<i64>) -> Result<()> {
        changed.extend(rows(
            sql,
            "SELECT target FROM edges WHERE source = ?",
            [self.row],
            |row| row.get::<_, i64>(0),
        )?);
        changed.push(self.row);
        run(sql, "DELETE FROM entries WHERE row = ?", [self.row]).map(drop)
    }

    pub fn note(&mut self, asker: &Asker, change: &str, text: Option<String>) {
        let history = &mut self.details.history;
        // Saying the same thing again is not history.
        if history.last().is_none_or(|last| {
            (&*last.change, &last.text, &last.by) != (change, &text, &asker.name)
        }) {
            history.push(Revision {
                at: asker.now.to_string(),
                by: asker.name.clone(),
                change: change.into(),
                text,
            });
        }
        // The first record stays, and so does the first wording.
        let original = history.iter().position(|it| it.text.is_some());
        let (mut surplus, mut places) = (history.len().saturating_sub(MAX_HISTORY), 0..);
        history.retain(|_| {
            let at = places.next();
            let goes = surplus > 0 && at != Some(0) && at != original;
            surplus -= usize::from(goes);
            !goes
        });
    }

    pub fn presence(&self, now: Moment) -> Presence {
        match (self.is_superseded, self.trace.is_archived(now)) {
            (true, _) => Presence::Superseded,
            (_, true) => Presence::Archived,
            _ => Presence::Active,
        }
    }

    pub fn present(&self, now: Moment) -> Entry {
        Entry {
            id: self.id.clone(),
            text: self.text.clone(),
            tier: self.trace.tier,
            kind: self.details.kind.clone(),
            at: self.trace.at.to_string(),
            thread: self.thread.clone(),
            sources: self.details.sources.clone(),
            state: self.presence(now),
            weight: self.trace.weight(now),
            changed_files: Vec::new(),
        }
    }
}
