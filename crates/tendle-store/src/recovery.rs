//! Brings the database up to date after a crash.
//!
//! The journal is replayed, and each call that is still open is charged the estimate that its
//! reservation holds. Counters are then rebuilt from sums, never from single calls.

use rusqlite::Connection;

use crate::{Change, Contents, commit::commit, journal::Record, query};

pub fn recover(
    sql: &mut Connection,
    mut records: Vec<Record>,
) -> rusqlite::Result<(u64, Contents)> {
    let mut seq = query::applied(sql)?;
    records.retain(|(each, _)| *each > seq);
    records.sort_by_key(|(each, _)| *each);
    if let Some((last, _)) = records.last() {
        seq = *last;
        commit(
            sql,
            &records.into_iter().flat_map(|(_, changes)| changes).collect::<Vec<_>>(),
            seq,
        )?;
    }
    let mut orphans = query::orphan_settlements(sql)?;
    if !orphans.is_empty() {
        for (id, old) in query::contents(sql)?.desks {
            let is_own = |it: &Change| matches!(it, Change::Settle { posting, .. } if posting.scope.session == id);
            if old.has_work() && orphans.iter().any(is_own) {
                let mut desk = old.clone();
                desk.standing.verdict.note_cut_off();
                orphans.extend(Change::between(id, &old, &desk));
            }
        }
        commit(sql, &orphans, seq)?;
    }
    Ok((seq, query::contents(sql)?))
}
