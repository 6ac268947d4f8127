//! The table as an OpenAPI 3.1 document.

use schemars::{SchemaGenerator, generate::SchemaSettings};
use serde_json::{Map, Value, json};
use tendle_api::{Failure, protocol};

use super::{Access, Row, Sketch};
use crate::entrance::console::reach;

const ABOUT: &str = "`x-access` says who may call an operation: anyone, any account, an administrator, \
    or only the daemon's own user on its Unix socket, where no operation needs a token. `x-since` is the \
    protocol version that introduced it, and `x-console` says whether the web console's token reaches it. \
    Dollars are whole millionths. Answers may gain keys.";

pub fn document<'a>(rows: impl Iterator<Item = &'a Row>) -> Value {
    let mut settings = SchemaSettings::draft2020_12().for_serialize();
    settings.definitions_path = "/components/schemas".into();
    let (mut documents, mut paths) = (settings.into_generator(), json!({}));
    for row in rows {
        paths[row.path.replace("{*", "{")][row.method.as_str().to_lowercase()] =
            operation(row, &mut documents);
    }
    let failure = documents.subschema_for::<Failure>();
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "tendle",
            "version": env!("CARGO_PKG_VERSION"),
            "description": ABOUT,
            "x-protocol": protocol::CURRENT,
        },
        "paths": paths,
        "components": {
            "schemas": documents.take_definitions(true),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "parameters": {"protocol": {
                "name": protocol::HEADER,
                "in": "header",
                "description": "The client's protocol version. Without it, the current one.",
                "schema": {"type": "integer", "minimum": 0},
            }},
            "responses": {"failure": {
                "description": "A stable code, the cause and the next command",
                "content": {"application/json": {"schema": failure}},
            }},
        },
    })
}

fn operation(row: &Row, documents: &mut SchemaGenerator) -> Value {
    let mut sketch =
        Sketch { documents, query: Vec::new(), body: Map::new(), responses: Map::new() };
    (row.describe)(&mut sketch);
    let Sketch { query, body, mut responses, .. } = sketch;
    responses.insert("default".into(), json!({"$ref": "#/components/responses/failure"}));
    let variables = row
        .path
        .split('/')
        .filter_map(|it| it.strip_prefix('{')?.trim_start_matches('*').strip_suffix('}'));
    let version = json!({"$ref": "#/components/parameters/protocol"});
    let mut operation = json!({
        "operationId": id_of(row),
        "summary": row.summary,
        "tags": [row.heading],
        "x-access": row.access,
        "x-console": reach::includes(row.method.as_str(), row.path),
        "x-since": row.since,
        "security": if row.access == Access::Public { json!([]) } else { json!([{"token": []}]) },
        "parameters": variables.map(variable).chain(query).chain([version]).collect::<Vec<_>>(),
        "responses": responses,
    });
    if !body.is_empty() {
        operation["requestBody"] = json!({"content": body, "x-max-bytes": row.max_bytes});
    }
    operation
}

fn variable(name: &str) -> Value {
    let mut variable =
        json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}});
    if name == "session" {
        variable["description"] = "A session's name, or `@` and its id".into();
    }
    variable
}

/// From what never changes, such as `post_sessions_session_stop`.
fn id_of(row: &Row) -> String {
    let words = row.path.trim_start_matches("/v1").split(|c: char| !c.is_ascii_alphanumeric());
    let words = words.chain((row.path.len() > 1 && row.path.ends_with('/')).then_some("index"));
    let words: Vec<_> =
        [row.method.as_str()].into_iter().chain(words).filter(|it| !it.is_empty()).collect();
    words.join("_").to_lowercase()
}
