//! The parts of ACP version 1 that are read. Whatever else a message has is passed over.

mod lenient;

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

pub use self::lenient::whole_characters;
use self::lenient::{Items, or_none};

pub const VERSION: u64 = 1;

#[derive(Deserialize)]
pub struct Message<'a> {
    pub id: Option<Value>,
    pub method: Option<String>,
    #[serde(borrow)]
    pub params: Option<&'a RawValue>,
    pub result: Option<Value>,
    pub error: Option<Failure>,
}

#[derive(Deserialize)]
pub struct Failure {
    #[serde(default)]
    pub message: String,
    pub data: Option<Value>,
}

impl Failure {
    /// Agents put the real cause into the data, often as its only field.
    pub fn in_words(self) -> String {
        let Some(data) = self.data else { return self.message };
        let only_field =
            data.as_object().filter(|it| it.len() == 1).and_then(|it| it.values().next());
        match only_field.unwrap_or(&data).as_str() {
            Some(text) => format!("{}: {}", self.message, crate::shown::one_line(text)),
            None => format!("{} {data}", self.message),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Notification {
    pub session_id: Option<String>,
    pub update: Update,
}

#[derive(Deserialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case")]
pub enum Update {
    AgentMessageChunk {
        content: Block,
        #[serde(rename = "messageId")]
        message: Option<Value>,
    },
    #[serde(alias = "tool_call_update")]
    ToolCall(Box<ToolCall>),
    Plan {
        entries: Items<Step>,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct Block {
    pub text: Option<String>,
    /// Of a link to a resource.
    pub uri: Option<String>,
}

#[derive(Deserialize)]
pub struct Step {
    pub content: String,
    pub status: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolCall {
    pub tool_call_id: String,
    #[serde(deserialize_with = "or_none")]
    pub title: Option<String>,
    #[serde(deserialize_with = "or_none")]
    pub kind: Option<String>,
    #[serde(deserialize_with = "or_none")]
    pub status: Option<String>,
    pub content: Option<Items<CallContent>>,
    pub locations: Option<Items<Location>>,
    pub raw_input: Option<Value>,
}

impl ToolCall {
    pub fn diffs(&self) -> impl Iterator<Item = (&str, Option<&str>, &str)> {
        self.content.iter().flat_map(|it| &it.read).filter_map(CallContent::as_diff)
    }

    /// `None` if it says nothing of its content.
    pub fn text(&self) -> Option<String> {
        let texts = self.content.as_ref()?.read.iter().filter_map(CallContent::as_text);
        Some(texts.collect::<Vec<_>>().join("\n"))
    }

    /// Something that could not be read may name a file.
    pub fn has_gaps(&self) -> bool {
        self.content.as_ref().is_some_and(|it| it.has_gaps)
            || self.locations.as_ref().is_some_and(|it| it.has_gaps)
    }
}

#[derive(Deserialize)]
pub struct Location {
    pub path: String,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum CallContent {
    Content {
        content: Block,
    },
    Diff {
        path: String,
        #[serde(default, deserialize_with = "or_none")]
        old_text: Option<String>,
        new_text: Option<String>,
    },
    #[serde(other)]
    Other,
}

impl CallContent {
    fn as_diff(&self) -> Option<(&str, Option<&str>, &str)> {
        let Self::Diff { path, old_text, new_text } = self else { return None };
        Some((path, old_text.as_deref(), new_text.as_deref().unwrap_or_default()))
    }

    fn as_text(&self) -> Option<&str> {
        if let Self::Content { content } = self { content.text.as_deref() } else { None }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Permission {
    pub session_id: Option<String>,
    pub tool_call: ToolCall,
    pub options: Vec<Choice>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Choice {
    pub option_id: String,
    pub kind: String,
}
