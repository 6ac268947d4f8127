//! What an agent can do with its memory. Deleting and accepting edges are left to people.

use std::path::PathBuf;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tendle_api::memory::{Call, Entry, Graph, Recalled, Record, Written};
use tendle_core::{
    Code, Error, Result,
    memory::{Relation, Source, Tier},
};

use crate::cite::Folder;

const MAX_HITS: usize = 50;

/// One scope, and the files of its repository.
pub trait Backend {
    fn call<T: DeserializeOwned>(&self, call: Call) -> Result<T>;
    fn folder(&self) -> &Folder;
}

pub fn list() -> Value {
    let text = |description: &str| json!({"type": "string", "description": description});
    let tool = |name: &str, description: &str, properties: Value, required: &[&str]| {
        let annotations = json!({"readOnlyHint": name == "memory_recall", "destructiveHint": false, "openWorldHint": false});
        // Or Claude Code spends a turn on looking the tool up.
        let meta =
            json!({"anthropic/alwaysLoad": matches!(name, "memory_recall" | "memory_write")});
        json!({"name": name, "_meta": meta, "description": description, "annotations": annotations, "inputSchema": {"type": "object", "properties": properties, "required": required}})
    };
    let files = json!({"type": "array", "items": {"type": "string"}, "description": "Files that it is about, from the top of the repository. It is flagged when they change"});
    let id = text("An entry's id");
    json!([
        tool(
            "memory_recall",
            "Find what is remembered about something, best match first.",
            json!({
                "cue": text("A question, some keywords, a path or an error message"),
                "k": {"type": "integer", "minimum": 1, "maximum": MAX_HITS, "description": "How many entries at most. The default is 10"},
                "tier": {"type": "string", "enum": ["any", "stm", "ltm"]},
            }),
            &["cue"]
        ),
        tool(
            "memory_write",
            "Remember one fact, decision or lesson for later sessions. Do not write back what you have recalled.",
            json!({
                "text": text("It has to make sense by itself"),
                "tier": {"type": "string", "enum": Tier::ALL, "description": "stm, the default, fades within weeks unless it is reinforced. ltm stays"},
                "type": text("Such as fact, decision or lesson"),
                "files": files,
            }),
            &["text"]
        ),
        tool(
            "memory_reinforce",
            "Say that an entry has proved right and useful, so that it fades later.",
            json!({"id": id}),
            &["id"]
        ),
        tool(
            "memory_revise",
            "Correct an entry. Its id and its history stay.",
            json!({"id": id, "text": text("The whole new text"), "files": files}),
            &["id", "text"]
        ),
        tool(
            "memory_link",
            "Propose a relation between two entries, for a person to accept.",
            json!({
                "from": id, "relation": {"type": "string", "enum": Relation::ALL}, "to": id,
            }),
            &["from", "relation", "to"]
        ),
    ])
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Arguments {
    cue: String,
    /// To JSON Schema, 5.0 is an integer.
    k: Option<f64>,
    tier: Option<String>,
    text: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    files: Option<Vec<PathBuf>>,
    id: String,
    from: String,
    relation: Option<Relation>,
    to: String,
}

fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::new(
        Code::Usage,
        format!("the arguments are wrong: {:.200}", cause.to_string()),
        "see the tool's schema",
    )
}

fn read(arguments: &Value) -> Result<Arguments> {
    Option::deserialize(arguments).map(Option::unwrap_or_default).map_err(invalid)
}

/// Each word costs the agent a token, so this leaves out what it cannot use.
fn brief(entry: &Entry) -> Value {
    let mut brief = json!({"id": entry.id, "text": entry.text, "tier": entry.tier, "type": entry.kind, "at": entry.at});
    let sources: Vec<_> = entry.sources.iter().map(|source| source.name.clone()).collect();
    for (key, names) in [("sources", &sources), ("changed_files", &entry.changed_files)]
        .into_iter()
        .filter(|(_, it)| !it.is_empty())
    {
        brief[key] = json!(names);
    }
    brief
}

/// `None` if there is no such tool.
pub fn call(name: &str, arguments: &Value, backend: &impl Backend) -> Option<Result<Value>> {
    let tool = name
        .strip_prefix("memory_")
        .filter(|tool| ["recall", "write", "reinforce", "revise", "link"].contains(tool))?;
    Some(read(arguments).and_then(|arguments| use_tool(tool, arguments, backend)))
}

fn use_tool(tool: &str, given: Arguments, backend: &impl Backend) -> Result<Value> {
    let tier = given
        .tier
        .filter(|tier| tier != "any")
        .map(|tier| tier.parse())
        .transpose()
        .map_err(invalid)?;
    let cite = |paths: Vec<PathBuf>| {
        paths
            .iter()
            .take(64)
            .map(|path| backend.folder().cite(path))
            .collect::<Result<Vec<Source>>>()
    };
    let (sources, id, text) = (given.files.map(cite).transpose()?, given.id, given.text);
    Ok(match tool {
        "recall" => {
            let recalled: Recalled = backend.call(Call::Recall {
                cue: given.cue,
                k: given.k.map(|k| (k as usize).min(MAX_HITS)),
                tier,
            })?;
            let hits = recalled.hits.into_iter().map(|mut hit| {
                backend.folder().flag(&mut hit.entry);
                let mut shown = brief(&hit.entry);
                shown["score"] = ((f64::from(hit.score) * 100.0).round() / 100.0).into();
                shown
            });
            let problem = recalled
                .meaning
                .problem
                .map(|it| format!("some or all were matched by keywords only: {}", it.message));
            json!({"hits": hits.collect::<Vec<_>>(), "notes": recalled.explanation.into_iter().chain(problem).collect::<Vec<_>>()})
        }
        "write" => {
            let written: Written = backend.call(Call::Write {
                text,
                tier,
                kind: given.kind,
                sources: sources.unwrap_or_default(),
            })?;
            json!({"id": written.entry.id, "state": written.entry.state, "merged": written.merged, "masked": written.masked})
        }
        "reinforce" => brief(&backend.call::<Record>(Call::Reinforce { id })?.entry),
        "revise" => brief(&backend.call::<Record>(Call::Revise { id, text, sources })?.entry),
        _ => {
            let relation = given.relation.ok_or_else(|| invalid("there is no relation"))?;
            json!({"edges": backend.call::<Graph>(Call::Link { from: given.from, relation, to: given.to })?.edges})
        }
    })
}
