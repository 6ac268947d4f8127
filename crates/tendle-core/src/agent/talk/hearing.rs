//! What a line from the agent means.

use serde::de::DeserializeOwned;
use serde_json::{Value, json, value::RawValue};

use super::{Call, Phase, Question, Talk};
use crate::agent::{
    Entry, Scene, Tool, cut,
    wire::{self, Message, Notification, Permission, ToolCall, Update},
};

const MAX_CALLS: usize = 16;
const MAX_QUESTIONS: usize = 64;
const MAX_ID_BYTES: usize = 1024;
const MAX_OUTPUT_BYTES: usize = 2000;
const MAX_CAUSE_BYTES: usize = 1000;
const MAX_UNREAD_BYTES: usize = 4 << 20;
const METHOD_NOT_FOUND: i32 = -32_601;
const INVALID_PARAMS: i32 = -32_602;
const REQUEST_CANCELLED: i32 = -32_800;

pub enum Heard {
    Text(String),
    Entry(Entry),
    /// With the id of its approval.
    Question(String, Tool),
    Withdrawn(String),
    /// The stop reason, or the error.
    TurnEnded(Result<String, String>),
    ConversationLost(String),
    Remark(String),
    Junk(String),
    Fault(String),
}

fn params<T: DeserializeOwned>(raw: Option<&RawValue>) -> Option<T> {
    serde_json::from_str(raw?.get()).ok()
}

impl Talk {
    pub(in crate::agent) fn hear(&mut self, line: &[u8], scene: &Scene) -> Vec<Heard> {
        let mut heard = Vec::new();
        let text = String::from_utf8_lossy(line);
        let text = wire::whole_characters(&text);
        let message = serde_json::from_str::<Message>(&text)
            .ok()
            .filter(|_| text.trim_start().starts_with('{'));
        match message {
            _ if self.phase == Phase::Broken || text.trim().is_empty() => {}
            Some(_) if self.phase == Phase::Absent => {}
            Some(Message { method: Some(method), id, params, .. }) => {
                self.serve(&method, id, params, scene, &mut heard)
            }
            Some(Message { id: Some(id), result, error, .. }) => {
                let failure = error.map(|error| cut(&error.in_words(), MAX_CAUSE_BYTES));
                if id == self.last_id {
                    self.take_answer(
                        failure.map_or(Ok(result.unwrap_or_default()), Err),
                        scene,
                        &mut heard,
                    );
                }
            }
            _ => {
                self.junk = Some(cut(text.trim(), 200));
                heard.push(Heard::Junk(text.trim_end().into()));
            }
        }
        if heard.iter().any(|it| matches!(it, Heard::Entry(_) | Heard::TurnEnded(_))) {
            self.message = None;
        }
        if self.outbox.len() > MAX_UNREAD_BYTES {
            heard.push(Heard::Fault("it asks and does not read the answers".into()));
        }
        heard
    }

    fn take_answer(
        &mut self,
        answer: Result<Value, String>,
        scene: &Scene,
        heard: &mut Vec<Heard>,
    ) {
        match (self.phase, answer) {
            (Phase::Greeting, Ok(result)) if result["protocolVersion"] != wire::VERSION => {
                let version = cut(&result["protocolVersion"].to_string(), 40);
                heard.push(Heard::Fault(format!(
                    "it speaks ACP protocol version {version}, and tendle speaks {}",
                    wire::VERSION
                )));
            }
            (Phase::Greeting, Ok(result)) => {
                let can = &result["agentCapabilities"];
                let load = (can["loadSession"] == true).then_some("session/load");
                let resume =
                    can["sessionCapabilities"]["resume"].is_object().then_some("session/resume");
                self.reload = load.or(resume).map(Into::into);
                if self.reload.is_none() && std::mem::take(&mut self.has_history) {
                    heard.push(Heard::ConversationLost("the agent cannot load one".into()));
                }
                self.open(scene);
            }
            (Phase::Loading, Err(cause)) => {
                self.has_history = false;
                heard.push(Heard::ConversationLost(cause));
                self.open(scene);
            }
            (Phase::Opening, Ok(result)) if !result["sessionId"].is_string() => {
                heard.push(Heard::Fault("it gave its new conversation no id".into()))
            }
            (Phase::Loading | Phase::Opening, Ok(result)) => {
                self.follow(result["sessionId"].as_str());
                self.plan_setup(&result, scene, heard);
                self.set_up();
            }
            (Phase::SettingUp, Ok(_)) => self.set_up(),
            (Phase::Greeting | Phase::Opening, Err(cause)) => {
                heard.push(Heard::Fault(format!("it refused to start: {cause}")))
            }
            // It must not work in a mode in which it does not ask.
            (Phase::SettingUp, Err(cause)) => {
                heard.push(Heard::Fault(format!("it refused its mode or model: {cause}")))
            }
            (Phase::Prompting, answer) => {
                self.phase = Phase::Ready;
                heard.push(Heard::TurnEnded(
                    answer.map(|result| cut(result["stopReason"].as_str().unwrap_or_default(), 40)),
                ));
            }
            (Phase::Absent | Phase::Ready | Phase::Broken, _) => {}
        }
    }

    fn plan_setup(&mut self, opened: &Value, scene: &Scene, heard: &mut Vec<Heard>) {
        self.setup
            .extend(scene.mode.map(|mode| ("session/set_mode".into(), json!({"modeId": mode}))));
        let Some(model) = scene.model else { return };
        match opened["configOptions"]
            .as_array()
            .into_iter()
            .flatten()
            .find(|it| it["category"] == "model")
        {
            Some(option) => self.setup.push((
                "session/set_config_option".into(),
                json!({"configId": option["id"].as_str(), "value": model}),
            )),
            None => heard.push(Heard::Remark(
                "the agent offers no choice of model, so `model` does not reach it".into(),
            )),
        }
    }

    fn set_up(&mut self) {
        match self.setup.pop() {
            Some((method, mut params)) => {
                params["sessionId"] = self.conversation.clone().into();
                self.request(Phase::SettingUp, &method, params);
            }
            None => (self.phase, self.has_been_ready) = (Phase::Ready, true),
        }
    }

    /// An agent may give its conversation a new id, as when it compacts it.
    fn follow(&mut self, conversation: Option<&str>) {
        if let Some(id) = conversation.filter(|id| id.len() <= MAX_ID_BYTES) {
            self.conversation = Some(id.into());
        }
    }

    fn serve(
        &mut self,
        method: &str,
        id: Option<Value>,
        raw: Option<&RawValue>,
        scene: &Scene,
        heard: &mut Vec<Heard>,
    ) {
        // A nested one could be too deep to be read back, once it is stored within the desk.
        let id = id.filter(|id| id.is_string() || id.is_number());
        let id = id.filter(|id| id.to_string().len() <= MAX_ID_BYTES);
        let refuse = |talk: &mut Self, id, code, message| {
            talk.send(json!({"id": id, "error": {"code": code, "message": message}}))
        };
        match (method, id) {
            // A load replays the whole conversation.
            ("session/update", None) if !self.is_starting() => {
                if let Some(Notification { session_id, update }) = params(raw) {
                    self.follow(session_id.as_deref());
                    self.take_update(update, scene, heard);
                }
            }
            ("$/cancel_request", None) => {
                let id = params::<Value>(raw).unwrap_or_default()["requestId"].clone();
                if let Some(at) = self.questions.iter().position(|question| question.id == id) {
                    heard.push(Heard::Withdrawn(self.questions.remove(at).approval));
                    refuse(self, id, REQUEST_CANCELLED, "Request cancelled");
                }
            }
            ("session/request_permission", Some(id)) => match params::<Permission>(raw) {
                Some(_) if self.questions.len() >= MAX_QUESTIONS => {
                    refuse(self, id, INVALID_PARAMS, "Too many open requests")
                }
                // An answer to the one would pass for an answer to the other.
                Some(_) if self.questions.iter().any(|it| it.id == id) => {
                    heard.push(Heard::Fault("it used the id of an open request again".into()))
                }
                Some(permission) => self.take_question(id, permission, scene, heard),
                None => {
                    heard.push(Heard::Remark(
                        "the agent asked for a permission in a form that cannot be read".into(),
                    ));
                    refuse(self, id, INVALID_PARAMS, "Invalid params")
                }
            },
            (_, Some(id)) => refuse(self, id, METHOD_NOT_FOUND, "Method not found"),
            (_, None) => {}
        }
    }

    fn take_update(&mut self, update: Update, scene: &Scene, heard: &mut Vec<Heard>) {
        match update {
            Update::AgentMessageChunk { content, message } => {
                let Some(text) = content.text.or(content.uri) else { return };
                let id = message.and_then(|id| Some(cut(id.as_str()?, MAX_ID_BYTES)));
                let is_new = id.is_some_and(|id| {
                    self.message.replace(id.clone()).is_some_and(|last| last != id)
                });
                heard.push(Heard::Text(if is_new { format!("\n\n{text}") } else { text }));
            }
            Update::Plan { entries } => {
                let steps = entries
                    .read
                    .into_iter()
                    .map(|step| (cut(&step.content, 500), cut(&step.status, 20)));
                heard.push(Heard::Entry(Entry::Plan { steps: steps.collect() }));
            }
            Update::ToolCall(call) => {
                let status = call.status.as_deref().unwrap_or_default();
                let has_ended = matches!(status, "completed" | "failed");
                self.merge(&call, has_ended || status == "in_progress", scene, heard);
                // Content replaces what was there. Before a call begins, it only describes it.
                let text = call.text().filter(|_| status != "pending");
                if let Some((known, text)) = self.calls.last_mut().zip(text) {
                    known.output = cut(&text, MAX_OUTPUT_BYTES);
                }
                let ended = self.calls.pop_if(|_| has_ended);
                heard.extend(ended.map(|it| Heard::Entry(it.end(status == "failed"))));
            }
            Update::Other => {}
        }
    }

    /// Returns all that is known of the call, which is now the last. It is shown once.
    fn merge(
        &mut self,
        update: &ToolCall,
        is_due: bool,
        scene: &Scene,
        heard: &mut Vec<Heard>,
    ) -> Tool {
        let id = cut(&update.tool_call_id, MAX_ID_BYTES);
        let known = self.calls.iter().position(|call| call.id == id && !id.is_empty());
        let Call { tool, detail, is_shown, output, .. } =
            known.map(|at| self.calls.remove(at)).unwrap_or_default();
        let mut tool = Tool { detail, ..tool };
        tool.update(update, scene);
        heard.extend((is_due && !is_shown).then(|| Heard::Entry((&tool).into())));
        let oldest = self.calls.drain(..self.calls.len().saturating_sub(MAX_CALLS - 1));
        heard.extend(oldest.flat_map(Call::unshown).map(Heard::Entry));
        let (detail, is_shown) = (tool.detail.clone(), is_shown || is_due);
        self.calls.push(Call {
            id,
            tool: Tool { detail: "".into(), ..tool.clone() },
            detail,
            is_shown,
            output,
        });
        tool
    }

    fn take_question(
        &mut self,
        id: Value,
        permission: Permission,
        scene: &Scene,
        heard: &mut Vec<Heard>,
    ) {
        self.follow(permission.session_id.as_deref());
        let mut tool = self.merge(&permission.tool_call, true, scene, heard);
        if tool.detail.is_empty() && tool.subjects.is_empty() {
            tool.detail = cut(&permission.tool_call.text().unwrap_or_default(), 64 << 10).into();
        }
        // Their ids differ from agent to agent.
        let option = |kind| {
            let found = permission
                .options
                .iter()
                .find(|it| it.kind == kind && it.option_id.len() <= MAX_ID_BYTES);
            found.map(|it| it.option_id.clone())
        };
        let (approval, allow, reject) =
            ((scene.fresh_id)(), option("allow_once"), option("reject_once"));
        self.questions.push(Question { id, approval: approval.clone(), allow, reject });
        heard.push(Heard::Question(approval, tool));
    }
}
