//! Instructing an agent, and its queue.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{Id, Name, Result, agent::Progress};

use crate::{
    Client, Version,
    session::{Instance, Show, Target},
};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tell {
    /// Chosen at random by a client that wants to repeat this request safely.
    #[serde(default)]
    pub id: Option<Id>,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Instruction {
    pub id: String,
    pub text: String,
    pub state: Progress,
    pub at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The first 1,000 bytes of the agent's last words.
    pub answer: String,
    /// The one that was taken after it, if it changed anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Told {
    pub schema_version: Version<1>,
    pub instruction: Instruction,
    /// Why the queue is held, if it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held: Option<String>,
    /// In the session's output: before the instruction in the answer to a `tell`, and else the end.
    pub offset: u64,
    pub instance: Instance,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Which {
    pub id: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Queue {
    pub schema_version: Version<1>,
    pub instance: Name,
    pub held: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocker: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finding: Option<String>,
    /// What a person can do about a hold.
    pub choices: Vec<Choice>,
    pub instructions: Vec<Instruction>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    pub command: String,
    pub effect: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub enum Steer {
    Resume {
        finding: String,
        /// It is refused unless this instruction holds the queue; empty for a hold without one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        blocker: Option<String>,
    },
    Hold {
        finding: String,
    },
    Retry {
        /// As for `resume`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        blocker: Option<String>,
    },
    Cancel {
        id: String,
    },
}

impl Client {
    pub async fn tell(&mut self, session: &Target, tell: &Tell) -> Result<Told> {
        self.post(format_args!("sessions/{session}/instructions"), tell).await
    }

    /// Waits until the instruction has ended, or cannot without a person. An approval is waited out.
    pub async fn outcome(&mut self, session: &Target, which: &Which) -> Result<Told> {
        self.get(format_args!("sessions/{session}/outcome"), which).await
    }

    pub async fn interrupt_turn(&mut self, session: &Target) -> Result<Show> {
        self.post(format_args!("sessions/{session}/interrupt"), ()).await
    }

    pub async fn queue(&mut self, session: &Target) -> Result<Queue> {
        self.get(format_args!("sessions/{session}/queue"), ()).await
    }

    pub async fn steer(&mut self, session: &Target, steer: &Steer) -> Result<Queue> {
        self.post(format_args!("sessions/{session}/queue"), steer).await
    }
}
