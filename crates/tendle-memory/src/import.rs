//! Reads JSON Lines: all of them, or none.

use std::{collections::HashMap, sync::Arc};

use serde::Deserialize;
use serde_json::Value;
use tendle_api::memory::{Edge, Imported, Revision, Write};
use tendle_core::{Code, Error, Result, memory::Tier};

use crate::{
    Asker, Memory, edges,
    entries::{Effect, check_room, draft, moment, store},
    mask::mask,
    rows::Stored,
};

/// What an export has besides what a person would write.
#[derive(Deserialize)]
struct Line {
    #[serde(flatten)]
    write: Write,
    touched: Option<String>,
    #[serde(default)]
    reinforcements: u8,
    #[serde(default)]
    history: Vec<Revision>,
    #[serde(default)]
    edges: Vec<Edge>,
}

struct Read {
    number: usize,
    entry: Stored,
    has_own_id: bool,
    /// Then it says when it was last changed.
    is_exported: bool,
    edges: Vec<Edge>,
}

fn on_line(number: usize, error: Error) -> Error {
    Error::new(
        Code::InvalidValue,
        format!("line {number}: {}, so nothing was imported", error.message),
        error.hint,
    )
}

/// An error never quotes the line, which may hold a secret.
fn read(number: usize, bytes: &[u8], asker: &Asker) -> Result<(Read, bool)> {
    let invalid = |cause: &str| {
        Error::new(
            Code::InvalidValue,
            cause,
            r#"each line is an object such as {"text": "…", "tier": "ltm"}, in UTF-8"#,
        )
    };
    let text = str::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains('\0'))
        .ok_or_else(|| invalid("it is not UTF-8"))?;
    let mut value: Value = serde_json::from_str(text)
        .map_err(|error| invalid(&format!("it is not JSON, from column {}", error.column())))?;
    let fields = value.as_object_mut().ok_or_else(|| invalid("it is not an object"))?;
    fields.retain(|_, field| !field.is_null());
    for (name, field) in fields
        .iter_mut()
        .filter(|(name, _)| ["text", "id", "tier", "type", "at", "thread"].contains(&name.as_str()))
    {
        match field {
            Value::Number(number) if name == "id" || name == "thread" => {
                *field = number.to_string().into()
            }
            Value::String(tier) if name == "tier" && tier.parse::<Tier>().is_err() => {
                return Err(invalid("its tier is neither stm nor ltm"));
            }
            Value::String(_) => {}
            _ => return Err(invalid(&format!("its {name} is not text"))),
        }
    }
    if fields.get("schema_version").is_some_and(|version| version != 1) {
        return Err(invalid("it is from a later version of tendle"));
    }
    let has_text = fields.contains_key("text");
    let cause = if has_text {
        "its sources, history or edges are not as `export` writes them"
    } else {
        "it has no text"
    };
    let mut line = Line::deserialize(value).map_err(|_| invalid(cause))?;
    let has_own_id = line.write.id.is_some();
    // What a person brings in must not fade away unasked.
    let (mut entry, is_masked) = draft(line.write, Tier::Long, asker)?;
    entry.trace.touched =
        line.touched.as_deref().map_or(Ok(entry.trace.touched), moment)?.min(asker.now);
    entry.trace.reinforcements = line.reinforcements;
    line.history.iter_mut().filter_map(|it| it.text.as_mut()).for_each(|text| _ = mask(text));
    entry.details.history = line.history;
    entry.note(asker, "imported", None);
    Ok((
        Read { number, entry, has_own_id, is_exported: line.touched.is_some(), edges: line.edges },
        is_masked,
    ))
}

impl Memory {
    pub fn import(self: &Arc<Self>, asker: &Asker, bytes: &[u8]) -> Result<Imported> {
        let (mut imported, mut lines, mut seen) = (Imported::default(), Vec::new(), HashMap::new());
        for (number, line) in (1..).zip(bytes.split(|byte| *byte == b'\n')) {
            // Files that were joined have a mark each.
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
            if !line.is_empty() {
                let (line, is_masked) =
                    read(number, line, asker).map_err(|error| on_line(number, error))?;
                if let Some(first) = seen.insert(line.entry.id.clone(), number) {
                    return Err(on_line(
                        number,
                        Error::new(
                            Code::InvalidValue,
                            format!("its id is that of line {first}"),
                            "give each entry its own",
                        ),
                    ));
                }
                imported.masked += u64::from(is_masked);
                lines.push(line);
            }
        }
        self.write(&asker.place, |sql, changed| {
            let mut all_edges = Vec::new();
            for Read { number, entry, has_own_id, is_exported, edges } in lines {
                all_edges.extend(
                    edges
                        .into_iter()
                        .filter(|edge| edge.from == entry.id)
                        .map(|edge| (number, edge)),
                );
                let known = is_exported
                    .then(|| Stored::with_id(sql, &asker.place, &entry.id))
                    .transpose()?;
                // An old backup must not undo what has been learnt since.
                if known.flatten().is_some_and(|known| known.trace.touched > entry.trace.touched) {
                    imported.unchanged += 1;
                    continue;
                }
                *match store(sql, asker, entry, has_own_id, changed)?.1 {
                    Effect::Added => &mut imported.added,
                    Effect::Revised => &mut imported.revised,
                    Effect::Merged => &mut imported.unchanged,
                } += 1;
            }
            check_room(sql, asker)?;
            let restore = |(number, edge)| {
                edges::restore(sql, &asker.place, &edge, changed)
                    .map_err(|fault| on_line(number, fault.into()).into())
            };
            all_edges.into_iter().try_for_each(restore)
        })?;
        self.lock().work.end_outage();
        self.changed.notify_all();
        Ok(Imported { meaning: self.meaning()?, ..imported })
    }
}
