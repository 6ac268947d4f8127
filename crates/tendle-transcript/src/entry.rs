//! The lines of an instruction, a tool call, a plan and an outcome.

use tendle_api::transcript::{Form, Line, Role};
use tendle_core::{
    agent::{Entry, Progress},
    shown::safe,
};

use crate::line::{diff_forms, plain};

pub fn lines(entry: &Entry) -> Vec<Line> {
    match entry {
        Entry::Instruction { text, .. } => each(Role::Instruction, Form::Text, text).collect(),
        Entry::Tool { summary, detail, .. } => {
            each(Role::Tool, Form::Text, summary).chain(details(detail, str::to_owned)).collect()
        }
        Entry::ToolEnded { summary, has_failed, output } => {
            let failure = has_failed.then(|| format!("failed: {summary}")).unwrap_or_default();
            each(Role::Tool, Form::Failed, &failure)
                .chain(details(unfenced(output), safe))
                .collect()
        }
        Entry::Plan { steps } => steps.iter().map(|(text, status)| step(text, status)).collect(),
        Entry::Outcome { id, state, cause } => {
            let form = match state {
                Progress::Succeeded => Form::Done,
                Progress::Failed | Progress::Unknown => Form::Failed,
                _ => Form::Text,
            };
            each(Role::Outcome, form, &Entry::outcome(id, *state, cause.as_deref())).collect()
        }
    }
}

pub fn each(role: Role, form: Form, text: &str) -> impl Iterator<Item = Line> {
    text.lines().map(move |line| plain(role, form, line))
}

/// Some agents send a tool's output as a block of Markdown.
fn unfenced(output: &str) -> &str {
    let fenced = output.trim_end().strip_prefix("```").and_then(|it| it.strip_suffix("\n```"));
    fenced.and_then(|it| it.split_once('\n')).map_or(output, |(_language, text)| text)
}

fn details(text: &str, shown: fn(&str) -> String) -> impl Iterator<Item = Line> {
    let forms = diff_forms(text).into_iter().chain(std::iter::repeat(Form::Code));
    text.lines().zip(forms).map(move |(line, form)| plain(Role::Detail, form, &shown(line)))
}

fn step(text: &str, status: &str) -> Line {
    let (form, lead) = match status {
        "completed" => (Form::Done, "[x] "),
        "in_progress" => (Form::Text, "[>] "),
        _ => (Form::Text, "[ ] "),
    };
    Line { lead: lead.into(), ..plain(Role::Plan, form, text) }
}
