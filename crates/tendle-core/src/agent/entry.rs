//! What a transcript has besides text: the agent's words, its stderr and our notes.

use serde::{Deserialize, Serialize};

use super::{Progress, Tool, ToolKind, cut};
use crate::output::MAX_PAYLOAD_BYTES;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Entry {
    /// It has gone to the agent.
    Instruction {
        id: String,
        text: String,
    },
    Tool {
        kind: ToolKind,
        summary: String,
        detail: String,
    },
    ToolEnded {
        summary: String,
        has_failed: bool,
        output: String,
    },
    /// Each step with its status.
    Plan {
        steps: Vec<(String, String)>,
    },
    Outcome {
        id: String,
        state: Progress,
        cause: Option<String>,
    },
}

impl From<&Tool> for Entry {
    fn from(tool: &Tool) -> Self {
        Self::Tool { kind: tool.kind, summary: tool.summary(), detail: tool.particulars() }
    }
}

impl Tool {
    /// All that its summary leaves out.
    pub fn particulars(&self) -> String {
        let subjects = self.subjects.join("\n");
        let summary = self.summary();
        match &*self.detail {
            "" if !summary.ends_with(&subjects) => subjects,
            detail
                if summary.ends_with('…')
                    && !subjects.is_empty()
                    && self.kind != ToolKind::Gate =>
            {
                format!("{subjects}\n\n{detail}")
            }
            detail => detail.into(),
        }
    }
}

impl Entry {
    /// As JSON that fits a frame.
    pub fn encode(mut self) -> Vec<u8> {
        loop {
            let json = serde_json::to_vec(&self).expect("it has only string keys");
            match &mut self {
                _ if json.len() <= MAX_PAYLOAD_BYTES => return json,
                Self::Instruction { text, .. }
                | Self::Tool { detail: text, .. }
                | Self::ToolEnded { output: text, .. } => *text = cut(text, text.len() * 3 / 4),
                Self::Plan { steps } => steps.truncate(steps.len() / 2),
                Self::Outcome { cause, .. } => *cause = None,
            }
        }
    }

    /// Each begins with a mark, so that nothing of it passes for tendle's own words.
    pub fn lines(&self) -> Vec<String> {
        let marked = |mark: &str, text: &str| {
            text.lines().map(|line| format!("{mark}{line}")).collect::<Vec<_>>()
        };
        match self {
            Self::Instruction { text, .. } => marked("> ", text),
            Self::Tool { summary, detail, .. } => {
                [marked("* ", summary), marked("  | ", detail)].concat()
            }
            Self::ToolEnded { summary, has_failed, output } => [
                marked("* failed: ", if *has_failed { summary } else { "" }),
                marked("  | ", output),
            ]
            .concat(),
            Self::Plan { steps } => {
                let step = |(text, status): &(String, String)| {
                    marked(if status == "completed" { "* [x] " } else { "* [ ] " }, text)
                };
                steps.iter().flat_map(step).collect()
            }
            Self::Outcome { id, state, cause } => {
                marked("= ", &Self::outcome(id, *state, cause.as_deref()))
            }
        }
    }

    pub fn outcome(id: &str, state: Progress, cause: Option<&str>) -> String {
        let cause = cause.map_or(String::new(), |cause| format!(": {cause}"));
        format!("instruction {id} {state}{cause}")
    }
}
