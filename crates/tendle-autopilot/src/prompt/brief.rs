//! The job of each kind, in words. Only what a trusted author wrote stands outside data tags.

use tendle_forge::{Alert, Comment, Issue};

use super::data;
use crate::{
    records::{Change, Epic, Task},
    text::{cut, line},
};

// Together they stay under the limit of an instruction.
pub const MAX_TASK_BYTES: usize = 64 << 10;
const COMMENT_BYTES: usize = 6 << 10;
pub const MOST_REQUESTS: usize = 15;
const CONTEXT_BYTES: usize = 2 << 10;
const MOST_CONTEXT: usize = 10;
const EVIDENCE_BYTES: usize = 24 << 10;

fn last<T>(all: &[T], most: usize) -> &[T] {
    &all[all.len().saturating_sub(most)..]
}

fn conversation(requests: &[&Comment], others: &[&Comment]) -> String {
    let source = |it: &Comment| {
        let place = it.place.as_ref().map(|place| format!(" on {:?}", line(place, 200)));
        format!("{}{}", it.author.login, place.unwrap_or_default())
    };
    let context = last(others, MOST_CONTEXT).iter().map(|it| {
        let source = if it.is_ours {
            "your earlier comment".into()
        } else {
            format!("a comment by {}", source(it))
        };
        data(&source, &it.body, CONTEXT_BYTES)
    });
    let asked = last(requests, MOST_REQUESTS).iter();
    let asked = asked.map(|it| {
        format!("\nThe maintainer {} writes:\n{}\n", source(it), cut(&it.body, COMMENT_BYTES))
    });
    context.chain(asked).collect()
}

fn of_change(change: &Change) -> String {
    let text = format!("{}\n\n{}", change.title, change.body);
    format!(
        "The working tree is your pull request {} for {}.\n{}",
        change.label(),
        change.target,
        data("the pull request", &text, COMMENT_BYTES)
    )
}

pub fn task(task: &Task) -> String {
    let evidence = task.evidence.as_ref().map(|it| data("CI", it, EVIDENCE_BYTES));
    format!("{}\n{}", task.text, evidence.unwrap_or_default())
}

pub fn issue(issue: &Issue, requests: &[&Comment], others: &[&Comment]) -> String {
    let Issue { number, title, author, body, .. } = issue;
    let (body, rest) = (cut(body, MAX_TASK_BYTES), conversation(requests, others));
    format!("Resolve issue #{number} by {}: {title}\n\n{body}\n{rest}", author.login)
}

pub fn review(change: &Change, requests: &[&Comment], others: &[&Comment]) -> String {
    format!(
        "{}Act on the maintainers' new comments, and reply to them.\n{}",
        of_change(change),
        conversation(requests, others)
    )
}

pub fn repair(change: &Change, failures: &[String]) -> String {
    format!(
        "{}Its CI is red. Find the cause, and mend it if it lies in your change.\n{}",
        of_change(change),
        data("CI", &failures.join("\n\n"), EVIDENCE_BYTES)
    )
}

pub fn conflict(change: &Change, why: &str, output: Option<&str>) -> String {
    let output = output.map(|it| data("the check", it, EVIDENCE_BYTES)).unwrap_or_default();
    format!(
        "{}It needs you because {why}. The other side is merged in already. Make the two work together, and keep the purpose of both.\n{output}",
        of_change(change)
    )
}

pub fn step(epic: &Epic) -> String {
    let steps = epic.steps.iter().zip(1..).map(|(step, number)| match number == epic.done + 1 {
        true => format!("{number}. {}\n{}\n", step.title, step.detail),
        false => format!("{number}. {}\n", step.title),
    });
    let plan = data("your plan", &steps.collect::<String>(), EVIDENCE_BYTES);
    format!(
        "Do step {} of your plan, and no other. Those before it are merged.\n{plan}The plan is for this:\n{}",
        epic.done + 1,
        epic.brief
    )
}

pub fn alert(alert: &Alert) -> String {
    let text = format!("{}\n{}", alert.title, alert.detail);
    format!(
        "Remove this known vulnerability, with the smallest upgrade that does it.\n{}",
        data("the advisory", &text, COMMENT_BYTES)
    )
}

pub fn proposal(open: &[Change]) -> String {
    let titles: Vec<_> = open.iter().map(|it| it.title.as_str()).collect();
    let open = (!titles.is_empty())
        .then(|| data("your changes that are under way", &titles.join("\n"), COMMENT_BYTES));
    format!(
        "Nobody has asked for anything. Look for the one small change that its maintainers would most welcome, such as \
         a bug fixed or a missing test. If none is clearly worth a review, report \"answer\".\n{}",
        open.unwrap_or_default()
    )
}
