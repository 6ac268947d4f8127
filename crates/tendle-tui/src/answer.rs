//! The prompt for a request, and what becomes of `y` and `n` while they are held back.

use ratatui::{style::Modifier, text::Line};
use tendle_api::approval::{Approval, Decided};
use tendle_core::{
    agent::{Decision, ToolKind},
    shown::{brief, exact},
};
use tokio::time::Instant;

use crate::{
    app::{App, Overlay},
    guard::Guard,
    keys::Key,
    style::{URGENT, fitted},
};

/// The answer about a host stands for the rest of the session.
fn reach(request: &Approval, allows: bool) -> &'static str {
    match request.kind {
        ToolKind::Host => " for good",
        _ if allows => " once",
        _ => "",
    }
}

/// A bar, for as long as the keys answer. `more` are the other keys.
pub fn prompt(guard: &Guard, more: &str, width: u16) -> Option<Line<'static>> {
    let request = guard.offered()?;
    let (yes, no) = (reach(request, true), reach(request, false));
    let keys = match guard.held() {
        Some(true) => format!("Allowing{yes}…  Esc takes it back"),
        Some(false) => format!("Denying{no}…  Esc takes it back"),
        None => format!("y allow{yes}  n deny{no}  {more}"),
    };
    let cut = if request.is_cut { "CUT SHORT  " } else { "" };
    let style = URGENT.add_modifier(Modifier::REVERSED);
    Some(fitted(&format!("? {cut}{keys}"), width.into(), style).into())
}

pub fn outcome(Decided { approval, decision, rules, .. }: &Decided) -> String {
    let allows = *decision == Decision::Approved;
    let (verb, reach) = (if allows { "Allowed" } else { "Denied" }, reach(approval, allows));
    let rules = rules.iter().map(|rule| format!(". Added the rule `{}`", exact(rule)));
    format!("{verb}{reach}: {}{}", brief(&exact(&approval.summary)), String::from_iter(rules))
}

impl App {
    /// That of the request which is on top.
    pub fn guard(&mut self) -> Option<&mut Guard> {
        match self.overlays.last_mut() {
            _ if self.is_too_small => None,
            Some(Overlay::Details(details)) => Some(&mut details.guard),
            Some(_) => None,
            None => self.window.as_mut().map(|window| &mut window.guard),
        }
    }

    pub fn on_alarm(&mut self) {
        if self.guard().is_some_and(|guard| guard.held().is_some()) {
            self.send_answer();
        }
    }

    fn send_answer(&mut self) {
        if let Some((request, allows)) = self.guard().and_then(Guard::take) {
            self.overlays.pop();
            self.decide(request, allows);
        }
    }

    /// Settles an answer that is held back. True if that is all that the key does.
    pub fn settle_answer(&mut self, key: Key) -> bool {
        let Some(guard) = self.guard() else { return false };
        let Some(allows) = guard.held() else { return false };
        match key {
            Key::WheelUp | Key::WheelDown | Key::Click { .. } => {}
            Key::Enter | Key::Ctrl('n') => self.send_answer(),
            Key::Char(_) | Key::Paste | Key::NewLine => {
                guard.withdraw();
                guard.note_typing(Instant::now());
                self.begin_sentence(if allows { 'y' } else { 'n' });
            }
            _ => {
                guard.withdraw();
                self.say("Nothing was answered.");
            }
        }
        key == Key::Enter || key.backs_out()
    }
}
