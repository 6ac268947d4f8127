//! Our side of ACP with one process.
//!
//! ```text
//! absent ─► greeting ─► loading or opening ─► setting up ─► ready ◄─► prompting
//! ```
//!
//! At most one request of ours is open, so its id is simply the last one used.

mod hearing;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(super) use self::hearing::Heard;
use super::{Entry, Scene, Tool, wire};

pub const MAX_MESSAGE_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Phase {
    #[default]
    Absent,
    Greeting,
    Loading,
    Opening,
    SettingUp,
    Ready,
    Prompting,
    /// The process is about to be ended, and is not listened to.
    Broken,
}

/// A request for permission that has had no answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Question {
    id: Value,
    pub approval: String,
    /// The ids of the options that say yes this once, and no.
    pub allow: Option<String>,
    pub reject: Option<String>,
}

/// A tool call that has not ended. A request for permission need not repeat what it said.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Call {
    id: String,
    /// Without its detail, which is too large to be committed with each line.
    tool: Tool,
    #[serde(skip)]
    detail: Arc<str>,
    is_shown: bool,
    /// The start of what it has put out so far.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    output: String,
}

impl Call {
    fn end(self, has_failed: bool) -> Entry {
        Entry::ToolEnded { summary: self.tool.summary(), has_failed, output: self.output }
    }

    /// What is still to be shown of a call whose end will not be heard.
    fn unshown(self) -> impl Iterator<Item = Entry> {
        let start = (!self.is_shown)
            .then(|| (&Tool { detail: self.detail.clone(), ..self.tool.clone() }).into());
        start.into_iter().chain((!self.output.is_empty()).then(|| self.end(false)))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Talk {
    phase: Phase,
    pub has_been_ready: bool,
    last_id: u64,
    conversation: Option<String>,
    /// An agent need not remember a conversation in which nothing was said.
    has_history: bool,
    /// The method that brings a conversation back, if the agent has one.
    reload: Option<String>,
    /// The requests that are still to be made before it is ready.
    setup: Vec<(String, Value)>,
    /// How many bytes the keeper has taken, and those that follow them.
    pub sent: u64,
    pub outbox: String,
    /// The start of a line that is not finished.
    pub carry: Vec<u8>,
    /// The id of the message whose text was the last thing heard.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    calls: Vec<Call>,
    pub(super) questions: Vec<Question>,
    /// The last line that was not ACP.
    pub junk: Option<String>,
}

impl Talk {
    pub fn is_absent(&self) -> bool {
        self.phase == Phase::Absent
    }

    pub fn is_starting(&self) -> bool {
        matches!(self.phase, Phase::Greeting | Phase::Loading | Phase::Opening | Phase::SettingUp)
    }

    /// It has not said a word of ACP yet.
    pub fn is_greeting(&self) -> bool {
        self.phase == Phase::Greeting
    }

    pub fn is_ready(&self) -> bool {
        self.phase == Phase::Ready
    }

    pub fn is_prompting(&self) -> bool {
        self.phase == Phase::Prompting
    }

    /// Whether a new process on the same files would be as good as this one.
    pub fn is_replaceable(&self) -> bool {
        !self.is_prompting()
            && self.questions.is_empty()
            && (!self.has_history || self.reload.is_some())
    }

    /// What outlasts the process.
    pub(super) fn ended(&self) -> Self {
        let Self { conversation, has_history, reload, .. } = self.clone();
        Self { conversation, has_history, reload, ..Self::default() }
    }

    /// For a process that comes back from a checkpoint. An answer that had not reached it then
    /// may have been used since, so it is withdrawn. Input is numbered by bytes, hence the padding.
    pub(super) fn rewound(&self) -> Self {
        let withdraw = |line: &str| match serde_json::from_str::<Value>(line) {
            Ok(mut message) if message["result"]["outcome"].is_object() => {
                message["result"]["outcome"] = json!({"outcome": "cancelled"});
                let text = message.to_string();
                format!("{text}{}\n", " ".repeat(line.len().saturating_sub(text.len() + 1)))
            }
            _ => line.to_owned(),
        };
        Self { outbox: self.outbox.split_inclusive('\n').map(withdraw).collect(), ..self.clone() }
    }

    pub(super) fn give_up(&mut self) {
        let (has_been_ready, calls) = (self.has_been_ready, std::mem::take(&mut self.calls));
        *self = Self { phase: Phase::Broken, has_been_ready, calls, ..self.ended() };
    }

    /// At the end of a turn. A call may have run without the agent ever saying that it began.
    pub(super) fn close_calls(&mut self) -> impl Iterator<Item = Entry> {
        self.calls.drain(..).flat_map(Call::unshown)
    }

    /// `sent` is how much input the keeper has had for earlier processes.
    pub fn greet(&mut self, sent: u64) {
        self.sent = sent;
        let client = json!({"name": "tendle", "version": env!("CARGO_PKG_VERSION")});
        // The agent has its own files and shell, in its sandbox.
        let capabilities =
            json!({"fs": {"readTextFile": false, "writeTextFile": false}, "terminal": false});
        let params = json!({"protocolVersion": wire::VERSION, "clientCapabilities": capabilities, "clientInfo": client});
        self.request(Phase::Greeting, "initialize", params);
    }

    fn open(&mut self, scene: &Scene) {
        let mut params =
            json!({"cwd": scene.directory, "mcpServers": scene.memory_server.as_slice()});
        match self.reload.clone().zip(self.conversation.clone()).filter(|_| self.has_history) {
            Some((method, conversation)) => {
                params["sessionId"] = conversation.into();
                self.request(Phase::Loading, &method, params);
            }
            None => self.request(Phase::Opening, "session/new", params),
        }
    }

    pub(super) fn prompt(&mut self, text: &str) {
        self.has_history = true;
        let params =
            json!({"sessionId": self.conversation, "prompt": [{"type": "text", "text": text}]});
        self.request(Phase::Prompting, "session/prompt", params);
    }

    /// The protocol wants every open question answered as well.
    pub(super) fn cancel(&mut self) {
        self.send(json!({"method": "session/cancel", "params": {"sessionId": self.conversation}}));
        self.drop_questions();
    }

    pub(super) fn drop_questions(&mut self) {
        self.questions.clone().iter().for_each(|question| self.answer(&question.approval, None));
    }

    pub(super) fn answer(&mut self, approval: &str, option: Option<&str>) {
        let Some(at) = self.questions.iter().position(|it| it.approval == approval) else { return };
        let outcome = option.map_or(
            json!({"outcome": "cancelled"}),
            |id| json!({"outcome": "selected", "optionId": id}),
        );
        let id = self.questions.remove(at).id;
        self.send(json!({"id": id, "result": {"outcome": outcome}}));
    }

    fn request(&mut self, phase: Phase, method: &str, params: Value) {
        (self.phase, self.last_id) = (phase, self.last_id + 1);
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.outbox += &format!("{message}\n");
    }
}
