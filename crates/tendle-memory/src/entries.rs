//! Writing entries, changing them and looking at them.

use std::{collections::BTreeMap, sync::Arc};

use rusqlite::Connection;
use tendle_api::{
    Version,
    memory::{Change, Prune, Pruned, Record, Stats, Write, Written},
};
use tendle_core::{
    Code, Error, Moment, Result,
    memory::{MAX_TEXT_BYTES, Presence, Source, Tier, Trace, check_label},
};
use tendle_store::database;
use tendle_store::database::rows;

use crate::{
    Asker, Fault, Memory, Outcome, edges,
    mask::mask,
    rows::{Details, Stored},
};

const MAX_SOURCES: usize = 32;
const PLAIN_TYPE: &str = "note";

pub fn check_text(what: &str, text: &str) -> Result<()> {
    match text.len() {
        _ if text.trim().is_empty() => {
            Err(Error::new(Code::InvalidValue, format!("the {what} is empty"), "give some words"))
        }
        ..=MAX_TEXT_BYTES => Ok(()),
        length => Err(Error::new(
            Code::TooLarge,
            format!("the {what} has {length} bytes, and may have 16 KiB"),
            "split it up",
        )),
    }
}

pub fn moment(text: &str) -> Result<Moment> {
    text.parse().map_err(|_| {
        Error::new(
            Code::InvalidValue,
            format!("'{text:.40}' is not a time"),
            "write it as 2027-01-02T09:00:00Z",
        )
    })
}

/// Returns whether anything was masked.
fn clean_sources(sources: &mut [Source]) -> Result<bool> {
    if sources.len() > MAX_SOURCES {
        return Err(Error::new(
            Code::TooLarge,
            format!("an entry may have {MAX_SOURCES} sources"),
            "name fewer",
        ));
    }
    sources
        .iter()
        .flat_map(|it| [&it.name].into_iter().chain(&it.hash))
        .try_for_each(|it| check_label("source", it))?;
    Ok(sources.iter_mut().fold(false, |any, source| mask(&mut source.name) | any))
}

/// Checks and masks it. Returns whether anything was masked.
pub fn draft(mut write: Write, default_tier: Tier, asker: &Asker) -> Result<(Stored, bool)> {
    check_text("text", &write.text)?;
    for (what, label) in [("id", &write.id), ("type", &write.kind), ("thread", &write.thread)] {
        label.iter().try_for_each(|label| check_label(what, label))?;
    }
    let texts = [&mut write.text].into_iter().chain(&mut write.kind).chain(&mut write.thread);
    let is_masked = texts.fold(clean_sources(&mut write.sources)?, |any, text| mask(text) | any);
    let (tier, at) =
        (write.tier.unwrap_or(default_tier), write.at.as_deref().map_or(Ok(asker.now), moment)?);
    let touched = if tier == Tier::Short { at.min(asker.now) } else { asker.now };
    let random = || format!("m{:010x}", tendle_api::random_id().0 >> 24);
    let mut stored = Stored {
        row: 0,
        id: write.id.unwrap_or_else(random),
        thread: write.thread,
        trace: Trace { tier, at, touched, reinforcements: 0 },
        text: write.text,
        details: Details {
            kind: write.kind.unwrap_or_else(|| PLAIN_TYPE.into()),
            sources: write.sources,
            history: Vec::new(),
        },
        is_superseded: false,
    };
    stored.note(asker, "written", None);
    Ok((stored, is_masked))
}

pub enum Effect {
    Added,
    Revised,
    Merged,
}

/// With `has_own_id` it is that entry, whatever others say.
pub fn store(
    sql: &Connection,
    asker: &Asker,
    mut new: Stored,
    has_own_id: bool,
    changed: &mut Vec<i64>,
) -> Outcome<(Stored, Effect)> {
    let place = &asker.place;
    let found = match has_own_id {
        true => Stored::with_id(sql, place, &new.id)?,
        false => new.like(sql, place)?,
    };
    let Some(old) = found else {
        return Ok(new.put(sql, place, changed).map(|()| (new, Effect::Added))?);
    };
    let differs = (&new.text, new.trace.tier, &new.details.kind)
        != (&old.text, old.trace.tier, &old.details.kind);
    let (mut entry, is_revision) = (old.clone(), has_own_id && differs);
    if is_revision || old.details.kind == PLAIN_TYPE {
        entry.details.kind = new.details.kind;
    }
    if is_revision {
        entry.note(asker, "revised", Some(old.text.clone()));
        (entry.text, entry.trace.touched, entry.trace.tier) =
            (new.text, new.trace.touched, new.trace.tier);
    } else if new.text != old.text
        && old.details.history.iter().all(|it| it.text.as_ref() != Some(&new.text))
    {
        entry.note(asker, "merged", Some(new.text));
    }
    // Having been said again is no evidence, since it may just have been recalled. What had faded cannot have been.
    if entry.trace.is_archived(asker.now) {
        entry.trace.touched = entry.trace.touched.max(new.trace.touched);
    }
    entry.trace.tier = entry.trace.tier.max(new.trace.tier);
    for source in new.details.sources {
        let sources = &mut entry.details.sources;
        match sources.iter().position(|known| known.name == source.name) {
            Some(at) if is_revision => sources[at] = source,
            // It may have been written back unchecked, and must stay flagged.
            Some(_) => {}
            None => sources.extend((sources.len() < MAX_SOURCES).then_some(source)),
        }
    }
    if entry != old {
        entry.put(sql, place, changed)?;
    }
    Ok((entry, if is_revision { Effect::Revised } else { Effect::Merged }))
}

/// After a write, which is undone if this fails.
pub fn check_room(sql: &Connection, asker: &Asker) -> Outcome<()> {
    let Some((most, refusal)) = &asker.room else { return Ok(()) };
    let mut beyond =
        sql.prepare_cached("SELECT 1 FROM entries WHERE owner = ?1 LIMIT 1 OFFSET ?2")?;
    let values = (database::key(asker.place.owner.0), i64::try_from(*most).unwrap_or(i64::MAX));
    if beyond.exists(values)? { Err(refusal.clone().into()) } else { Ok(()) }
}

pub fn record(sql: &Connection, stored: Stored, now: Moment) -> Outcome<Record> {
    Ok(Record {
        schema_version: Version,
        entry: stored.present(now),
        touched: stored.trace.touched.to_string(),
        reinforcements: stored.trace.reinforcements,
        edges: edges::of(sql, stored.row)?.into_iter().map(|(edge, _)| edge).collect(),
        history: stored.details.history,
    })
}

impl Memory {
    /// It is durable and found by keyword when this returns. Its vector follows.
    pub fn remember(self: &Arc<Self>, asker: &Asker, write: Write) -> Result<Written> {
        let has_own_id = write.id.is_some();
        let (new, masked) = draft(write, Tier::Short, asker)?;
        let (stored, effect) = self.write(&asker.place, |sql, changed| {
            let stored = store(sql, asker, new, has_own_id, changed)?;
            check_room(sql, asker).map(|()| stored)
        })?;
        Ok(Written {
            schema_version: Version,
            entry: stored.present(asker.now),
            merged: matches!(effect, Effect::Merged),
            masked,
        })
    }

    pub fn inspect(self: &Arc<Self>, asker: &Asker, id: &str) -> Result<Record> {
        let sql = &self.lock().sql;
        Ok(record(sql, Stored::find(sql, &asker.place, id)?, asker.now)?)
    }

    /// Returns the entry as it is now, or as it was before it was forgotten.
    pub fn change(self: &Arc<Self>, asker: &Asker, change: Change) -> Result<Record> {
        let (Change::Reinforce { id }
        | Change::Revise { id, .. }
        | Change::Promote { id }
        | Change::Demote { id }
        | Change::Forget { id }) = change.clone();
        let is_erasure = matches!(change, Change::Forget { .. });
        let changed = self.write(&asker.place, |sql, changed| {
            let mut entry = Stored::find(sql, &asker.place, &id)?;
            match change {
                Change::Forget { .. } => {
                    return record(sql, entry.clone(), asker.now)
                        .and_then(|last| Ok(entry.delete(sql, changed).map(|()| last)?));
                }
                Change::Reinforce { .. } => {
                    entry.trace.reinforce(asker.now);
                    entry.note(asker, "reinforced", None);
                }
                Change::Revise { mut text, mut sources, .. } => {
                    check_text("text", &text)?;
                    mask(&mut text);
                    sources.as_deref_mut().map(clean_sources).transpose()?;
                    let old = std::mem::replace(&mut entry.text, text);
                    entry.details.sources = sources.unwrap_or(entry.details.sources);
                    entry.note(asker, "revised", Some(old));
                }
                Change::Promote { .. } | Change::Demote { .. } => {
                    let (tier, what) = if let Change::Promote { .. } = change {
                        (Tier::Long, "promoted")
                    } else {
                        (Tier::Short, "demoted")
                    };
                    entry.trace.tier = tier;
                    entry.note(asker, what, None);
                }
            }
            entry.trace.touched = asker.now;
            entry.put(sql, &asker.place, changed)?;
            record(sql, entry, asker.now)
        })?;
        is_erasure.then(|| self.scrub());
        Ok(changed)
    }

    /// Deleted text stays in the write-ahead log until that is emptied.
    fn scrub(&self) {
        let _ = self.state.lock().sql.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
    }

    pub fn prune(self: &Arc<Self>, asker: &Asker, Prune { ids }: Prune) -> Result<Pruned> {
        let confirmed = ids.map(std::collections::HashSet::<String>::from_iter);
        let entries = self.write(&asker.place, |sql, changed| {
            let mut doomed = Vec::new();
            let is_doomed = |it: &Stored| {
                it.presence(asker.now) != Presence::Active
                    && confirmed.as_ref().is_none_or(|ids| ids.contains(&it.id))
            };
            Stored::each(sql, &asker.place, |entry| doomed.extend(Some(entry).filter(is_doomed)))?;
            doomed
                .iter()
                .filter(|_| confirmed.is_some())
                .try_for_each(|entry| entry.delete(sql, changed))?;
            Ok(doomed.iter().map(|entry| entry.present(asker.now)).collect())
        })?;
        confirmed.is_some().then(|| self.scrub());
        Ok(Pruned { schema_version: Version, deleted: confirmed.is_some(), entries })
    }

    /// The next entries, and where to go on from. None at the end.
    pub fn export(self: &Arc<Self>, asker: &Asker, after: i64) -> Result<(Vec<Record>, i64)> {
        let sql = &self.lock().sql;
        let page = Stored::page(sql, &asker.place, after).map_err(Fault::from)?;
        let last = page.last().map_or(after, |it| it.row);
        Ok((page.into_iter().map(|it| record(sql, it, asker.now)).collect::<Outcome<_>>()?, last))
    }

    pub fn stats(self: &Arc<Self>, asker: &Asker) -> Result<Stats> {
        let (meaning, state) = (self.meaning()?, self.lock());
        let gather = || -> Outcome<Stats> {
            let mut counts = BTreeMap::<_, u64>::new();
            Stored::each(&state.sql, &asker.place, |it| {
                *counts.entry((it.presence(asker.now), it.trace.tier)).or_default() += 1
            })?;
            let count = |presence, tiers: &[Tier]| {
                tiers.iter().filter_map(|tier| counts.get(&(presence, *tier))).sum()
            };
            Ok(Stats {
                schema_version: Version,
                scope: asker.place.scope.clone(),
                entries: counts.values().sum(),
                stm: count(Presence::Active, &[Tier::Short]),
                ltm: count(Presence::Active, &[Tier::Long]),
                archived: count(Presence::Archived, Tier::ALL),
                superseded: count(Presence::Superseded, Tier::ALL),
                edges: edges::counts(&state.sql, &asker.place)?,
                scopes: scopes(&state.sql, asker)?,
                meaning,
            })
        };
        Ok(gather()?)
    }
}

/// The asker's, each with its number of entries.
pub fn scopes(
    sql: &Connection,
    asker: &Asker,
) -> Outcome<BTreeMap<tendle_core::memory::Scope, u64>> {
    let query = "SELECT scope, count(*) FROM entries WHERE owner = ? GROUP BY scope";
    let counts = rows(sql, query, [asker.place.key().0], |row| {
        Ok((row.get::<_, String>(0)?, row.get::<_, u32>(1)?))
    })?;
    Ok(counts
        .into_iter()
        .filter_map(|(scope, count)| Some((scope.try_into().ok()?, count.into())))
        .collect())
}
