//! Keeps a key that was meant for something else from answering a request.
//!
//! `y` and `n` count only after a frame has offered them, for that very request. That frame comes
//! once the request has been in view for a moment, and nobody has typed for a while. The answer is
//! then held back briefly, since its letter may turn out to begin a sentence.

use std::time::Duration;

use tendle_api::approval::Approval;
use tokio::time::Instant;

const TO_NOTICE: Duration = Duration::from_millis(400);
const AFTER_TYPING: Duration = Duration::from_millis(1500);
/// Longer than the gap between two letters of a word, and than a held key's wait to repeat.
pub const TO_GO_ON: Duration = Duration::from_millis(700);

/// What the user has turned to.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Focus {
    #[default]
    Either,
    /// The one in view, whatever is in the input line.
    Request,
    /// However long they think, and whichever requests come.
    Input,
}

#[derive(Default)]
pub struct Guard {
    shown: Option<(Approval, Instant)>,
    typed_at: Option<Instant>,
    focus: Focus,
    is_open: bool,
    /// Whether it allows, and when it is due.
    answer: Option<(bool, Instant)>,
    alarm: Option<Instant>,
}

impl Guard {
    pub fn shown(&self) -> Option<&Approval> {
        self.shown.as_ref().map(|(request, _)| request)
    }

    /// The request that a key would answer now.
    pub fn offered(&self) -> Option<&Approval> {
        self.shown().filter(|_| self.is_open)
    }

    /// When the next frame or the answer is due.
    pub fn alarm(&self) -> Option<Instant> {
        self.answer.map(|(_, due)| due).or(self.alarm)
    }

    /// For each frame, with the request that is in it.
    pub fn show(&mut self, request: Option<&Approval>, has_draft: bool, now: Instant) {
        if request != self.shown() {
            (self.shown, self.answer) = (request.map(|it| (it.clone(), now)), None);
            self.leave_request();
        }
        let opens = self.shown.as_ref().and_then(|(_, since)| match (self.focus, self.typed_at) {
            (Focus::Request, _) => Some(*since + TO_NOTICE),
            (Focus::Input, _) => None,
            _ if has_draft => None,
            (_, Some(typed_at)) => Some((*since + TO_NOTICE).max(typed_at + AFTER_TYPING)),
            (_, None) => Some(*since + TO_NOTICE),
        });
        self.is_open = opens.is_some_and(|at| at <= now);
        self.alarm = opens.filter(|at| *at > now);
    }

    fn leave_request(&mut self) {
        if self.focus == Focus::Request {
            self.focus = Focus::Either;
        }
    }

    pub fn note_typing(&mut self, now: Instant) {
        (self.typed_at, self.is_open) = (Some(now), false);
        self.leave_request();
    }

    pub fn turn_to(&mut self, focus: Focus) {
        (self.focus, self.is_open) = (focus, false);
    }

    pub fn hold(&mut self, allows: bool, now: Instant) {
        self.answer = self.is_open.then_some((allows, now + TO_GO_ON));
    }

    /// Whether the answer that is held back allows.
    pub fn held(&self) -> Option<bool> {
        self.answer.map(|(allows, _)| allows)
    }

    pub fn withdraw(&mut self) {
        self.answer = None;
    }

    /// One key answers one request.
    pub fn take(&mut self) -> Option<(Approval, bool)> {
        let answer = self.offered().cloned().zip(self.held());
        self.show(None, false, Instant::now());
        answer
    }
}

#[cfg(test)]
mod tests {
    use tendle_core::agent::ToolKind;

    use super::*;

    fn request(id: &str) -> Approval {
        let (session, kind) = ("job".parse().unwrap(), ToolKind::Execute);
        let [summary, title, detail, at] = Default::default();
        let (forms, is_cut) = Default::default();
        Approval { id: id.into(), session, kind, summary, title, detail, forms, is_cut, at }
    }

    #[test]
    fn each_request_is_offered_only_after_its_own_moment_in_view() {
        let (mut guard, start) = (Guard::default(), Instant::now());
        for (id, moments, is_offered) in
            [("a", 0, false), ("a", 1, true), ("b", 1, false), ("b", 2, true)]
        {
            guard.show(Some(&request(id)), false, start + TO_NOTICE * moments);
            assert_eq!(guard.offered().map(|it| it.id.as_str()), is_offered.then_some(id));
            assert_eq!(guard.alarm().is_none(), is_offered);
        }
        guard.hold(true, start);
        assert!(guard.take().is_some() && guard.take().is_none());
    }

    #[test]
    fn a_held_answer_does_not_pass_to_another_request() {
        let (mut guard, start) = (Guard::default(), Instant::now());
        for (id, moments) in [("a", 0), ("a", 1), ("b", 1), ("b", 2)] {
            guard.show(Some(&request(id)), false, start + TO_NOTICE * moments);
            if id == "a" {
                guard.hold(true, start);
            }
        }
        assert!(guard.offered().is_some() && guard.take().is_none());
    }

    #[test]
    fn turning_to_the_input_outlasts_any_pause_and_any_request() {
        let (mut guard, start) = (Guard::default(), Instant::now());
        guard.turn_to(Focus::Input);
        guard.note_typing(start);
        for (id, pauses) in [("a", 0), ("a", 9), ("b", 9), ("b", 99)] {
            guard.show(Some(&request(id)), false, start + AFTER_TYPING * pauses);
            assert!(guard.offered().is_none() && guard.alarm().is_none());
        }
    }

    #[test]
    fn somebody_who_types_is_offered_nothing_until_they_turn_to_it() {
        let (mut guard, start, request) = (Guard::default(), Instant::now(), request("a"));
        guard.note_typing(start);
        for (has_draft, after) in
            [(false, Duration::ZERO), (false, TO_NOTICE), (true, 9 * AFTER_TYPING)]
        {
            guard.show(Some(&request), has_draft, start + after);
            assert!(guard.offered().is_none());
        }
        guard.turn_to(Focus::Request);
        guard.show(Some(&request), true, start + 9 * AFTER_TYPING);
        assert!(guard.offered().is_some());
    }
}
