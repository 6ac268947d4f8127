//! Reads a policy file, and names the first problem with its line and its fix.

pub mod keys;
mod value;

use std::ops::Range;

use tendle_core::{Code, Error, Result, agent, manifest::line_at};
use toml_edit::{Document, TableLike, TomlError};

use self::{keys::KEYS, value::Given};
use crate::{Branches, MAX_BYTES, Policy};

/// Where in the text it is, if it is anywhere; the cause; the fix.
pub struct Problem(Option<Range<usize>>, String, String);

impl Policy {
    /// `source` names the file in messages.
    pub fn parse(source: &str, bytes: &[u8]) -> Result<Self> {
        let text = text_of(source, bytes)?;
        read(&text).map_err(|Problem(span, cause, fix)| {
            invalid(source, span.map(|span| line_at(&text, span.start)), &cause, &fix)
        })
    }
}

pub fn invalid(source: &str, line: Option<usize>, cause: &str, fix: &str) -> Error {
    let line = line.map(|line| format!(", line {line}")).unwrap_or_default();
    let plain = |text: &str| format!("{text:.400}").replace(char::is_control, "\u{fffd}");
    Error::new(Code::InvalidPolicy, format!("{source}{line}: {}", plain(cause)), plain(fix))
}

/// Without a byte order mark, and with Unix line endings.
pub fn text_of(source: &str, bytes: &[u8]) -> Result<String> {
    if bytes.len() > MAX_BYTES {
        let cause = format!("it is larger than {} KiB", MAX_BYTES / 1024);
        return Err(invalid(source, None, &cause, "check that this is the policy"));
    }
    match str::from_utf8(bytes) {
        _ if bytes.contains(&0) => {
            Err(invalid(source, None, "it is UTF-16, or not text", "save it as UTF-8"))
        }
        Ok(text) => Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n")),
        Err(error) => {
            let line = line_at(&String::from_utf8_lossy(bytes), error.valid_up_to());
            Err(invalid(source, Some(line), "it is not UTF-8", "save it as UTF-8"))
        }
    }
}

fn read(text: &str) -> Result<Policy, Problem> {
    let document = Document::parse(text).map_err(|error| syntax(text, &error))?;
    let mut policy = Policy::default();
    for (table, span, item) in entries(document.as_table()) {
        if !KEYS.iter().any(|key| key.table() == table) {
            return Err(if item.is_value() && !item.is_inline_table() {
                unknown_key(span, table, table)
            } else {
                unknown_table(span, table)
            });
        }
        let Some(keys) = item.as_table_like() else {
            let fix = format!("write [{table}] on a line, and its keys below it");
            return Err(Problem(span, format!("'{table}' is not a table here"), fix));
        };
        for (leaf, span, item) in entries(keys) {
            let name = format!("{table}.{leaf}");
            let key = KEYS.iter().find(|key| key.name == name);
            let key = key.ok_or_else(|| unknown_key(span.clone(), &name, leaf))?;
            (key.set)(&mut policy, Given::new(key.name, item.as_value(), span, text))?;
        }
    }
    let span = |table, leaf| document.get(table)?.get(leaf)?.span();
    if policy.agent.kind == agent::GENERIC && policy.agent.command.is_empty() {
        let fix = "add one under [agent], as in command = [\"my-agent\", \"--acp\"]";
        let cause = "the kind 'acp' needs agent.command";
        return Err(Problem(span("agent", "kind"), cause.into(), fix.into()));
    }
    let Branches { target, prefix } = &policy.branches;
    let (folder, start) = (format!("{target}/").to_lowercase(), prefix.to_lowercase());
    // Git cannot hold both a branch `a` and a branch `a/b`.
    if folder.starts_with(&start) || start.starts_with(&folder) {
        return Err(Problem(
            span("branches", "prefix").or_else(|| span("branches", "target")),
            format!("branches.target '{target}' overlaps branches.prefix '{prefix}'"),
            "give a prefix that only the autopilot's branches have".into(),
        ));
    }
    Ok(policy)
}

fn entries(
    table: &dyn TableLike,
) -> impl Iterator<Item = (&str, Option<Range<usize>>, &toml_edit::Item)> {
    table.iter().map(|(name, item)| (name, table.key(name).and_then(|key| key.span()), item))
}

fn distance(known: &str, given: &str) -> usize {
    strsim::damerau_levenshtein(known, &format!("{given:.100}").to_lowercase())
}

fn unknown_key(span: Option<Range<usize>>, name: &str, leaf: &str) -> Problem {
    // The right key under the wrong table is nearer than a wrong key under this one.
    let nearest = KEYS
        .iter()
        .min_by_key(|key| distance(key.name, name).min(2 * distance(key.leaf(), leaf) + 1))
        .expect("there are keys");
    let fix = format!("the nearest key is '{}' under [{}]", nearest.leaf(), nearest.table());
    Problem(span, format!("'{name:.100}' is not a policy key"), fix)
}

fn unknown_table(span: Option<Range<usize>>, name: &str) -> Problem {
    let nearest = KEYS.iter().map(|key| key.table()).min_by_key(|table| distance(table, name));
    let fix = format!("the nearest table is [{}]", nearest.unwrap_or_default());
    Problem(span, format!("[{name:.100}] is not a table of the policy"), fix)
}

fn syntax(text: &str, error: &TomlError) -> Problem {
    let line = error.span().and_then(|span| text.lines().nth(line_at(text, span.start) - 1));
    let line = line.unwrap_or_default();
    let fix = match error.message() {
        _ if line.contains(['“', '”', '‘', '’', '„']) => {
            "replace the curly quotes with straight ones"
        }
        _ if line.contains(['\u{a0}', '\u{202f}', '\u{200b}', '\u{feff}', '\u{3000}']) => {
            "retype that line: it has a no-break or invisible space"
        }
        _ if line.starts_with("```") => "remove the Markdown fence around the policy",
        _ if line.starts_with("<<<<<<<") => "resolve the merge conflict",
        cause if cause.contains("duplicate") => "keep one of the two",
        cause if cause.contains("carriage return") => "save it with LF or CRLF line endings",
        _ => "correct that line, as in target = \"main\", merge = false or min_sleep = 2.5",
    };
    Problem(error.span(), error.message().into(), fix.into())
}
