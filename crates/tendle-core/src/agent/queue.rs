//! Instructions, in order and one at a time. What has failed or is unknown holds those behind it.
//!
//! ```text
//! queued ──► running ──► succeeded, or cancelled
//!   ▲          ├──► paused, by a budget ──► running
//!   └─ retry ──┴──► failed, or unknown: the queue is held
//! ```

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Code, Error, Id, Moment, Name, Result};

pub const MAX_TEXT_BYTES: usize = 256 << 10;
const MAX_WAITING: usize = 1000;
/// Older ones are still in the transcript.
const MAX_ENDED: usize = 200;

crate::words! {
    pub enum Progress {
        Queued = "queued",
        Running = "running",
        Paused = "paused",
        Succeeded = "succeeded",
        Failed = "failed",
        Unknown = "unknown",
        Cancelled = "cancelled",
    }
}

impl Progress {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running | Self::Paused)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Instruction {
    /// Counts from 1 in each session.
    pub number: u64,
    /// Chosen by the client, so that it can repeat its request.
    pub request: Id,
    pub text: Arc<str>,
    pub at: Moment,
    pub state: Progress,
    pub cause: Option<String>,
    /// The beginning of the agent's last words.
    pub answer: String,
    pub checkpoint: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    pub cause: String,
    /// The instruction that `retry` runs again.
    pub blocker: Option<u64>,
    /// The last thing that a person found, who left it held.
    pub finding: Option<String>,
}

/// Copies share what has not changed, and so show what has.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Queue {
    /// By number.
    pub instructions: Arc<Vec<Arc<Instruction>>>,
    pub hold: Option<Hold>,
}

impl Queue {
    pub fn get(&self, number: u64) -> Option<&Instruction> {
        Some(
            &self.instructions
                [self.instructions.binary_search_by_key(&number, |it| it.number).ok()?],
        )
    }

    pub fn change(&mut self, number: u64, change: impl FnOnce(&mut Instruction)) {
        let found = Arc::make_mut(&mut self.instructions).iter_mut().find(|it| it.number == number);
        found.map(Arc::make_mut).map(change);
    }

    pub fn unfinished(&self) -> impl Iterator<Item = &Instruction> {
        self.instructions.iter().map(Arc::as_ref).filter(|it| !it.state.has_ended())
    }

    /// What is to run now.
    pub fn next(&self) -> Option<&Instruction> {
        self.unfinished()
            .next()
            .filter(|first| first.state != Progress::Running && self.hold.is_none())
    }

    pub fn last_answer(&self) -> Option<&str> {
        self.instructions.iter().map(|it| it.answer.as_str()).rfind(|answer| !answer.is_empty())
    }

    pub fn blocker(&self) -> Option<&Instruction> {
        self.get(self.hold.as_ref()?.blocker?)
    }

    pub(super) fn add(&mut self, name: &Name, request: Id, text: &str, at: Moment) -> Result<u64> {
        if text.trim().is_empty() {
            return Err(Error::new(
                Code::Usage,
                "the instruction is empty",
                "say what the agent is to do",
            ));
        }
        if text.len() > MAX_TEXT_BYTES {
            let hint =
                format!("put the rest in a file with `tendle cp FILE {name}:`, and refer to that");
            return Err(Error::new(Code::TooLarge, "an instruction may have 256 KiB", hint));
        }
        let waiting = self.unfinished().count();
        if waiting >= MAX_WAITING {
            let message =
                format!("session '{name}' has {MAX_WAITING} instructions waiting already");
            return Err(Error::new(
                Code::TooLarge,
                message,
                format!("run `tendle wait {name} --idle` first"),
            ));
        }
        let number = self.instructions.last().map_or(0, |last| last.number) + 1;
        let blocker = self.hold.as_ref().and_then(|hold| hold.blocker);
        let all = Arc::make_mut(&mut self.instructions);
        if all.len() - waiting >= MAX_ENDED {
            let oldest =
                all.iter().position(|it| it.state.has_ended() && Some(it.number) != blocker);
            oldest.map(|at| all.remove(at));
        }
        let (text, state, answer) = (text.into(), Progress::Queued, String::new());
        all.push(
            Instruction { number, request, text, at, state, cause: None, answer, checkpoint: None }
                .into(),
        );
        Ok(number)
    }
}
