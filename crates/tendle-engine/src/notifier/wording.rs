//! What a notification says. Much of it may be an agent's text, which is made harmless here.

use tendle_api::{Version, notify::Notification, session::Target};
use tendle_core::{
    Moment, Name,
    event::EventKind,
    shown::{is_active, one_line},
};
use tendle_store::NotifierRecord;

use super::backlog::{Need, Told};
use crate::Engine;

const MAX_CHARACTERS: usize = 600;
const MAX_NAMES: usize = 10;
const ZERO_WIDTH_SPACE: char = '\u{200b}';
pub const SEE_STATUS: &str = "run `tendle status`";

impl Engine {
    pub(super) fn notification(&self, record: &NotifierRecord, told: &Told) -> Notification {
        let Told { newest, count, summed } = told;
        let (id, at) = (format!("{}-{}", record.id, newest.seq), newest.event.at);
        let notification = if summed.is_empty() {
            let (message, hint) = self.message_and_hint(newest);
            let among = if *count > 1 { format!("(the last of {count}) ") } else { String::new() };
            let (kind, session) = (newest.event.kind.as_str(), Some(newest.session.1.clone()));
            compose(id, at, kind, session, &(among + &message), &hint)
        } else {
            let mut names: Vec<_> = summed.iter().take(MAX_NAMES).map(Name::as_str).collect();
            names.extend((summed.len() > MAX_NAMES).then_some("and others"));
            let message = format!("{count} things need you, in {}", names.join(", "));
            compose(format!("{id}-{count}"), at, "summary", None, &message, SEE_STATUS)
        };
        Notification { count: *count, ..notification }
    }

    fn message_and_hint(&self, Need { session: (id, name), event, .. }: &Need) -> (String, String) {
        let (message, data) = (event.message.clone(), &event.data);
        match event.kind {
            // A message may be cut short, so the hint leads to the whole request.
            EventKind::ApprovalRequested => {
                let id = data["id"].as_str().unwrap_or_default();
                (
                    message,
                    format!(
                        "see `tendle approvals {name}`, then `tendle approve {id}` or `tendle deny {id}`"
                    ),
                )
            }
            EventKind::BudgetBreach => {
                let session = self.find(event.owner, &Target::Id(*id)).ok();
                let breach = session.and_then(|it| {
                    let view = it.view.borrow().clone();
                    self.instance(&it, &view).0.breach
                });
                let verb = if data["action"] == "stop" { "stopped" } else { "paused" };
                (
                    format!("{verb} by a budget: {message}"),
                    breach.map_or(SEE_STATUS.into(), |it| it.hint),
                )
            }
            EventKind::InstructionEnded => {
                let answer = data["answer"].as_str().filter(|answer| !answer.is_empty());
                (
                    format!("done: {}", answer.unwrap_or("it gave no answer")),
                    format!("see `tendle logs {name}`"),
                )
            }
            _ => {
                let hint = data["hint"].as_str().or(data["error"]["hint"].as_str());
                (message, hint.map_or(format!("see `tendle logs {name} --tail 20`"), Into::into))
            }
        }
    }
}

pub fn compose(
    id: String,
    at: Moment,
    kind: &str,
    session: Option<Name>,
    message: &str,
    hint: &str,
) -> Notification {
    let (message, hint) = (plain_line(message), plain_line(hint));
    let subject = session.as_ref().map_or("tendle", Name::as_str);
    Notification {
        schema_version: Version,
        id,
        at: at.to_string(),
        kind: kind.into(),
        text: for_slack(&format!("{subject}: {}; {hint}", unlinked(&message))),
        session,
        message,
        hint,
        count: 1,
        mrkdwn: false,
        unfurl_links: false,
        unfurl_media: false,
    }
}

/// Short, and with nothing that a terminal obeys or that reorders the text.
pub fn plain_line(text: &str) -> String {
    let line = one_line(text).replace(is_active, "\u{fffd}");
    match line.char_indices().nth(MAX_CHARACTERS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

/// Mentions and labelled links are written between angle brackets.
fn for_slack(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Chat services also find bare addresses and `@names`, unless those are broken up.
fn unlinked(text: &str) -> String {
    let mut broken = String::new();
    for c in text.chars() {
        let joins = match broken.chars().next_back() {
            Some('@' | '.') => c.is_alphabetic(),
            Some(':') => c == '/',
            _ => false,
        };
        broken.extend(joins.then_some(ZERO_WIDTH_SPACE));
        broken.push(c);
    }
    broken
}
