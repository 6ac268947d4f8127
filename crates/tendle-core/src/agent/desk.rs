//! Where the queue, the approvals and the talk meet.

mod asking;
mod turns;

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Approval, Decision, Entry, Hold, Progress, Queue, Talk, Verdict, talk::Heard};
use crate::{
    Code, Error, Id, Moment, Name, Result, config::Approvals, event::EventKind, headroom::Headroom,
};

const MAX_ANSWER_BYTES: usize = 1000;
const MAX_FINDING_BYTES: usize = 4096;

crate::words! {
    pub enum Activity {
        Starting = "starting",
        Ready = "ready",
        Working = "working",
        WaitingApproval = "waiting_approval",
        Failed = "failed",
        RecoveryRequired = "recovery_required",
    }
}

/// What a desk needs to know of its session, and where it leaves what is to be done.
pub struct Scene<'a> {
    pub name: &'a Name,
    pub now: Moment,
    /// Where the agent works, and the top of its workspace.
    pub directory: &'a str,
    pub top: &'a str,
    /// There, `/workspace` leads to the top too.
    pub is_sandbox: bool,
    /// What it has to be told over ACP.
    pub mode: Option<&'a str>,
    pub model: Option<&'a str>,
    /// How it starts the server of its memory tools, as ACP describes one.
    pub memory_server: Option<Value>,
    pub approvals: &'a Approvals,
    /// A budget is stopping the session, or has.
    pub is_out_of_budget: bool,
    pub fresh_id: &'a dyn Fn() -> String,
    pub effects: Vec<Effect>,
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    /// For the transcript.
    Text(String),
    Junk(String),
    Entry(Entry),
    Note(String),
    Notice(String),
    Event(EventKind, String, Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Ending {
    Interrupted,
    Expired,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Turn {
    /// `None` for one that came back with a checkpoint, and is only being ended.
    instruction: Option<u64>,
    ending: Option<Ending>,
    has_had_denial: bool,
    answer: String,
    /// The next words begin a new answer.
    has_used_tool: bool,
}

/// What changes with nearly every line, and is stored as one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub talk: Talk,
    turn: Option<Turn>,
    pub verdict: Verdict,
    /// How far the keeper's spool has been read, and the transcript written.
    pub read: u64,
    pub written: u64,
    /// The instruction whose checkpoint is still to be taken.
    pub unsaved: Option<u64>,
    /// The checkpoint that has the process which `talk` is with.
    pub parked_as: Option<u64>,
    /// Why the process has to be ended.
    pub fault: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub headroom: Option<Headroom>,
    /// Gates that have been decided, until whoever asked has taken note.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub answers: BTreeMap<String, Decision>,
}

/// Frames that the transcript has found no room for. The output that they came of is not read again.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unwritten {
    /// Where in the transcript they belong.
    pub at: u64,
    #[serde(with = "hex")]
    pub frames: Vec<u8>,
}

/// A session without an agent has one too, for its gates and the hosts that it was refused.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Desk {
    pub queue: Queue,
    /// Oldest first.
    pub approvals: Vec<Arc<Approval>>,
    pub standing: Standing,
    /// Oldest first.
    pub unwritten: Vec<Arc<Unwritten>>,
}

impl Scene<'_> {
    fn event(&mut self, kind: EventKind, message: String, data: Value) {
        self.effects.push(Effect::Event(kind, message, data));
    }

    fn wrong_state(&self, cause: &str) -> Error {
        let message = format!("session '{}' {cause}", self.name);
        Error::new(Code::WrongState, message, format!("run `tendle queue show {}`", self.name))
    }
}

impl Desk {
    pub fn activity(&self) -> Activity {
        match self.queue.blocker().map(|blocker| blocker.state) {
            _ if self.is_waiting() => Activity::WaitingApproval,
            Some(Progress::Failed) => Activity::Failed,
            Some(Progress::Unknown) => Activity::RecoveryRequired,
            _ if self.standing.talk.is_starting() || self.queue.instructions.is_empty() => {
                Activity::Starting
            }
            _ if self.has_work() => Activity::Working,
            _ => Activity::Ready,
        }
    }

    /// For a person's decision.
    pub fn is_waiting(&self) -> bool {
        self.approvals.iter().any(|approval| approval.tool.kind.is_agents())
    }

    pub fn has_work(&self) -> bool {
        self.standing.turn.is_some() || self.queue.next().is_some()
    }

    /// Whether the agent has been asked to end its turn.
    pub fn is_cancelling(&self) -> bool {
        self.standing.turn.as_ref().is_some_and(|turn| turn.ending.is_some())
    }

    /// Takes in one line of the agent's stdout.
    pub fn hear(&mut self, line: &[u8], scene: &mut Scene) {
        for heard in self.standing.talk.hear(line, scene) {
            match heard {
                Heard::Text(text) => {
                    if let Some(turn) = &mut self.standing.turn {
                        std::mem::take(&mut turn.has_used_tool).then(|| turn.answer.clear());
                        turn.answer +=
                            &text[..text.floor_char_boundary(MAX_ANSWER_BYTES - turn.answer.len())];
                    }
                    scene.effects.push(Effect::Text(text));
                }
                Heard::Entry(entry) => {
                    self.standing.turn.iter_mut().for_each(|turn| turn.has_used_tool = true);
                    scene.effects.push(Effect::Entry(entry));
                }
                Heard::Question(id, tool) => {
                    self.consider(Approval { id, at: scene.now, tool }, scene)
                }
                Heard::Withdrawn(id) => self.close(&id, Decision::Withdrawn, "the agent", scene),
                Heard::TurnEnded(outcome) => self.end_turn(outcome, scene),
                Heard::ConversationLost(cause) => {
                    let message =
                        format!("its conversation is gone, so it begins a new one: {cause}");
                    scene.effects.push(Effect::Notice(message.clone()));
                    scene.event(EventKind::ConversationLost, message, json!({}));
                }
                Heard::Remark(text) => scene.effects.push(Effect::Notice(text)),
                Heard::Junk(line) => scene.effects.push(Effect::Junk(line)),
                Heard::Fault(cause) => self.give_up(cause),
            }
        }
    }

    /// Stops listening to a process that cannot be worked with.
    pub fn give_up(&mut self, cause: String) {
        self.standing.talk.give_up();
        self.standing.fault.get_or_insert(cause);
    }

    /// Returns the instruction's number. A repeat of a request adds nothing.
    pub fn tell(&mut self, request: Id, text: &str, by: &str, scene: &mut Scene) -> Result<u64> {
        if let Some(known) = self.queue.instructions.iter().find(|it| it.request == request) {
            return Ok(known.number);
        }
        let number = self.queue.add(scene.name, request, text, scene.now)?;
        let message = format!("instruction {number} is queued: {}", super::cut(text, 200));
        scene.event(
            EventKind::InstructionQueued,
            message,
            json!({"id": number.to_string(), "by": by}),
        );
        Ok(number)
    }

    pub fn cancel(&mut self, id: &str, by: &str, scene: &mut Scene) -> Result<()> {
        let (name, found) = (scene.name, id.parse().ok().and_then(|number| self.queue.get(number)));
        let missing = || Error {
            code: Code::NotFound,
            ..scene.wrong_state(&format!("has no instruction '{id:.40}'"))
        };
        match found.map(|it| (it.number, it.state)).ok_or_else(missing)? {
            (number, Progress::Queued | Progress::Paused) => {
                self.conclude(number, Progress::Cancelled, Some(format!("by {by}")), scene)
            }
            (_, Progress::Running) => {
                let hint = format!("run `tendle interrupt {name}`");
                return Err(Error {
                    hint,
                    ..scene.wrong_state(&format!("is at work on instruction {id}"))
                });
            }
            (_, state) => {
                return Err(scene.wrong_state(&format!(
                    "is done with instruction {id}, whose state is `{state}`"
                )));
            }
        }
        Ok(())
    }

    /// What is running goes on to its end.
    pub fn hold(&mut self, finding: &str, by: &str, scene: &mut Scene) -> Result<()> {
        let finding = checked(finding)?;
        let fresh = || Hold { cause: format!("{by} has held it"), blocker: None, finding: None };
        self.queue.hold.get_or_insert_with(fresh).finding = Some(finding.into());
        record(
            EventKind::QueueHeld,
            format!("{by} holds the queue: {finding}"),
            json!({"by": by, "finding": finding}),
            scene,
        );
        Ok(())
    }

    /// Goes on with what is behind the blocker.
    pub fn resume(&mut self, finding: &str, by: &str, scene: &mut Scene) -> Result<()> {
        let finding = checked(finding)?;
        self.queue.hold.take().ok_or_else(|| scene.wrong_state("has a queue that is not held"))?;
        record(
            EventKind::QueueResumed,
            format!("{by} resumed the queue: {finding}"),
            json!({"by": by, "finding": finding}),
            scene,
        );
        Ok(())
    }

    pub fn retry(&mut self, by: &str, scene: &mut Scene) -> Result<()> {
        let number = self
            .queue
            .blocker()
            .ok_or_else(|| scene.wrong_state("has no instruction that holds its queue"))?
            .number;
        self.queue.change(number, |it| (it.state, it.cause) = (Progress::Queued, None));
        self.queue.hold = None;
        let data = json!({"by": by, "retry": number.to_string()});
        record(
            EventKind::QueueResumed,
            format!("{by} has instruction {number} run again"),
            data,
            scene,
        );
        Ok(())
    }
}

/// In the transcript too, which outlasts events.
fn record(kind: EventKind, message: String, data: Value, scene: &mut Scene) {
    scene.effects.push(Effect::Note(message.clone()));
    scene.event(kind, message, data);
}

fn checked(finding: &str) -> Result<&str> {
    Some(finding.trim()).filter(|it| (1..=MAX_FINDING_BYTES).contains(&it.len())).ok_or_else(|| {
        Error::new(
            Code::Usage,
            "a finding has from 1 to 4,096 bytes",
            "say what you have checked, and what you saw",
        )
    })
}
