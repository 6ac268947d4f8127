//! A session's conversation or output as lines that are ready to show: a front end only wraps and colours them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::Result;

use crate::{Client, Lines, Version, session::Target};

tendle_core::words! {
    /// Whose line it is. Only `note` and `outcome` are tendle's own words.
    pub enum Role {
        Instruction = "instruction",
        /// An agent's words, from Markdown.
        Agent = "agent",
        /// A tool call in one line.
        Tool = "tool",
        /// The diff, input or output of the tool call above it.
        Detail = "detail",
        /// A step of the agent's plan.
        Plan = "plan",
        Outcome = "outcome",
        Note = "note",
        /// Of a program that is no agent.
        Stdout = "stdout",
        Stderr = "stderr",
    }
}

tendle_core::words! {
    pub enum Form {
        Text = "text",
        Heading = "heading",
        /// Its spaces count, as in a code block or a table.
        Code = "code",
        Quote = "quote",
        /// A horizontal rule, without spans.
        Rule = "rule",
        Added = "added",
        Removed = "removed",
        /// The name of a file or the head of a hunk, in a diff.
        Hunk = "hunk",
        /// An outcome that succeeded, or a step that is completed.
        Done = "done",
        Failed = "failed",
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Span {
    /// It has no control character, and no tab.
    pub text: String,
    #[serde(skip_serializing_if = "is_default")]
    pub strong: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub emphasis: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub code: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub struck: bool,
    /// The text is itself an http or https address, so it cannot hide where it leads.
    #[serde(skip_serializing_if = "is_default")]
    pub link: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "TranscriptLine")]
pub struct Line {
    pub role: Role,
    pub form: Form,
    /// Goes before the spans, as the bullet and the nesting of a list do. Wrapped rows hang beside it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lead: String,
    /// None in a blank line.
    pub spans: Vec<Span>,
    /// On the first line of an instruction, an answer, a tool call, a plan, an outcome or a note.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "TranscriptPage")]
pub struct Page {
    pub schema_version: Version<1>,
    /// It replaces every line so far, as the first page does, and one that skips a flood of output.
    pub is_fresh: bool,
    /// Give this as `before` for the lines above. Only in a fresh page that has some above it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier: Option<u64>,
    /// How many of the last lines these replace, since more words have changed them.
    pub retract: u64,
    pub lines: Vec<Line>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Query {
    /// Asks for the one page that ends here, and not for the last.
    pub before: Option<u64>,
    /// After the last page, goes on until the session is removed.
    pub follow: bool,
}

impl Client {
    pub async fn transcript(&mut self, session: &Target, query: Query) -> Result<Lines<Page>> {
        self.stream(format_args!("sessions/{session}/transcript"), query).await.map(Lines::from)
    }
}
