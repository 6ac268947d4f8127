//! Relations between entries. Anybody may propose one, and it counts once it is accepted.

use std::{collections::BTreeMap, sync::Arc};

use rusqlite::{Connection, Params};
use tendle_api::{
    Version,
    memory::{Edge, Graph, Link},
};
use tendle_core::{
    Code, Error, Moment, Result,
    memory::{Relation, Review, check_label},
};
use tendle_store::database::rows;

use crate::{
    Asker, Fault, Memory, Outcome, Place,
    rows::{Stored, run},
};

const MAX_GRAPH_ENTRIES: usize = 200;

/// Each with the rows at its two ends.
fn select(
    sql: &Connection,
    condition: &str,
    values: impl Params,
) -> Outcome<Vec<(Edge, [i64; 2])>> {
    let query = format!(
        "SELECT number, a.id, relation, b.id, review, author, source, target FROM edges
         JOIN entries a ON a.row = source JOIN entries b ON b.row = target WHERE {condition} ORDER BY number"
    );
    Ok(rows(sql, &query, values, |row| {
        let edge = Edge {
            id: format!("e{}", row.get::<_, i64>(0)?),
            from: row.get(1)?,
            relation: row.get::<_, String>(2)?.parse().unwrap_or(Relation::Related),
            to: row.get(3)?,
            state: row.get::<_, String>(4)?.parse().unwrap_or(Review::Proposed),
            by: row.get(5)?,
        };
        Ok((edge, [row.get(6)?, row.get(7)?]))
    })?)
}

pub fn of(sql: &Connection, row: i64) -> Outcome<Vec<(Edge, [i64; 2])>> {
    select(sql, "source = ?1 OR target = ?1", [row])
}

pub fn counts(sql: &Connection, place: &Place) -> Outcome<BTreeMap<Review, u64>> {
    let edges = select(sql, "a.owner = ? AND a.scope = ?", place.key())?;
    Ok(Review::ALL
        .iter()
        .map(|review| {
            (*review, edges.iter().filter(|(edge, _)| edge.state == *review).count() as u64)
        })
        .collect())
}

/// One that is there already stays as it has been judged.
fn propose(
    sql: &Connection,
    place: &Place,
    [from, to]: [&str; 2],
    relation: Relation,
    by: &str,
) -> Outcome<(Edge, [i64; 2])> {
    let ends =
        (Stored::find(sql, place, from)?.row, relation.as_str(), Stored::find(sql, place, to)?.row);
    if from == to {
        return Err(
            Error::new(Code::InvalidValue, "an edge needs two entries", "name another").into()
        );
    }
    run(
        sql,
        "INSERT OR IGNORE INTO edges VALUES (NULL, ?, ?, ?, 'proposed', ?)",
        (ends.0, ends.1, ends.2, by),
    )?;
    Ok(select(sql, "source = ? AND relation = ? AND target = ?", ends)?.remove(0))
}

fn judge(
    sql: &Connection,
    place: &Place,
    (mut edge, ends): (Edge, [i64; 2]),
    review: Review,
    changed: &mut Vec<i64>,
) -> Outcome<(Edge, [i64; 2])> {
    let below = "WITH RECURSIVE below (row) AS (VALUES (?2) UNION
        SELECT target FROM edges JOIN below ON source = row WHERE relation = 'supersedes' AND review = 'accepted')
        SELECT 1 FROM below WHERE row = ?1";
    let supersedes = (edge.relation, review) == (Relation::Supersedes, Review::Accepted);
    if supersedes && sql.prepare_cached(below)?.exists(ends)? {
        let message =
            format!("{} supersedes {} already, so both would leave recall", edge.to, edge.from);
        return Err(Error::new(
            Code::WrongState,
            message,
            format!("reject that edge first; see `tendle memory graph {}`", edge.to),
        )
        .into());
    }
    run(
        sql,
        "UPDATE edges SET review = ? WHERE source = ? AND relation = ? AND target = ?",
        (review.as_str(), ends[0], edge.relation.as_str(), ends[1]),
    )?;
    // Or the fact would be lost altogether once its successor had faded.
    if let (true, Some(mut new), Some(old)) =
        (supersedes, Stored::at(sql, ends[0])?, Stored::at(sql, ends[1])?)
    {
        new.trace.tier = new.trace.tier.max(old.trace.tier);
        new.put(sql, place, changed)?;
    }
    changed.push(ends[1]);
    edge.state = review;
    Ok((edge, ends))
}

/// Of an export. What has been decided here stays so.
pub fn restore(
    sql: &Connection,
    place: &Place,
    edge: &Edge,
    changed: &mut Vec<i64>,
) -> Outcome<()> {
    check_label("author of an edge", &edge.by)?;
    let found = propose(sql, place, [&edge.from, &edge.to], edge.relation, &edge.by)?;
    let is_open = found.0.state == Review::Proposed;
    is_open.then(|| judge(sql, place, found, edge.state, changed)).transpose().map(drop)
}

fn graph(sql: &Connection, rows: &[i64], edges: Vec<Edge>, now: Moment) -> Outcome<Graph> {
    let entries = rows
        .iter()
        .filter_map(|row| Stored::at(sql, *row).transpose())
        .map(|it| it.map(|it| it.present(now)));
    Ok(Graph { schema_version: Version, entries: entries.collect::<Result<_, _>>()?, edges })
}

impl Memory {
    pub fn link(self: &Arc<Self>, asker: &Asker, link: Link) -> Result<Graph> {
        self.write(&asker.place, |sql, changed| {
            let (edge, ends) = match &link {
                Link::Propose { from, relation, to } => {
                    propose(sql, &asker.place, [from, to], *relation, &asker.name)?
                }
                Link::Accept { id } | Link::Reject { id } => {
                    let ((owner, scope), number) = (
                        asker.place.key(),
                        id.strip_prefix('e').and_then(|it| it.parse::<i64>().ok()),
                    );
                    let missing = || {
                        Error::new(
                            Code::NotFound,
                            format!("there is no edge '{id:.40}' in the scope {scope}"),
                            "run `tendle memory graph ID`",
                        )
                    };
                    let found = select(
                        sql,
                        "number = ? AND a.owner = ? AND a.scope = ?",
                        (number, owner, scope),
                    )?
                    .pop()
                    .ok_or_else(missing)?;
                    judge(
                        sql,
                        &asker.place,
                        found,
                        if let Link::Accept { .. } = link {
                            Review::Accepted
                        } else {
                            Review::Rejected
                        },
                        changed,
                    )?
                }
            };
            graph(sql, &ends, vec![edge], asker.now)
        })
    }

    /// What can be reached from an entry, nearest first. A rejected edge is shown, and not followed.
    pub fn graph(self: &Arc<Self>, asker: &Asker, id: &str) -> Result<Graph> {
        let sql = &self.lock().sql;
        let (mut rows, mut edges, mut next) =
            (vec![Stored::find(sql, &asker.place, id)?.row], Vec::<Edge>::new(), 0);
        while let Some(row) = rows.get(next).copied() {
            for (edge, ends) in of(sql, row)? {
                let other = if ends[0] == row { ends[1] } else { ends[0] };
                let known = rows.iter().position(|row| *row == other);
                let is_followed = known.is_none()
                    && edge.state != Review::Rejected
                    && rows.len() < MAX_GRAPH_ENTRIES;
                rows.extend(is_followed.then_some(other));
                edges.extend(
                    (known.is_some_and(|at| at > next)
                        || is_followed
                        || (known.is_none() && next == 0))
                        .then_some(edge),
                );
            }
            next += 1;
        }
        graph(sql, &rows, edges, asker.now).map_err(Fault::into)
    }
}
