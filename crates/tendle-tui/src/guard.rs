//! Keeps a key that was meant for something else from answering a request.
//!
//! `y` and `n` count only after a frame has offered them, for that very request. That frame comes
//! once the request has been in view for a moment, and nobody has typed for a while.

use std::time::Duration;

use tendle_api::approval::Approval;
use tokio::time::Instant;

const TO_NOTICE: Duration = Duration::from_millis(400);
const AFTER_TYPING: Duration = Duration::from_millis(1500);

#[derive(Default)]
pub struct Guard {
    shown: Option<(Approval, Instant)>,
    typed_at: Option<Instant>,
    /// The user has turned to the request, whatever is in the input line.
    is_chosen: bool,
    is_open: bool,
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

    /// When the next frame is due.
    pub fn alarm(&self) -> Option<Instant> {
        self.alarm
    }

    /// For each frame, with the request that is in it.
    pub fn show(&mut self, request: Option<&Approval>, has_draft: bool, now: Instant) {
        if request != self.shown() {
            (self.shown, self.is_chosen) = (request.map(|it| (it.clone(), now)), false);
        }
        let opens = self.shown.as_ref().and_then(|(_, since)| match self.typed_at {
            _ if self.is_chosen => Some(*since + TO_NOTICE),
            _ if has_draft => None,
            Some(typed_at) => Some((*since + TO_NOTICE).max(typed_at + AFTER_TYPING)),
            None => Some(*since + TO_NOTICE),
        });
        self.is_open = opens.is_some_and(|at| at <= now);
        self.alarm = opens.filter(|at| *at > now);
    }

    pub fn note_typing(&mut self, now: Instant) {
        (self.typed_at, self.is_chosen, self.is_open) = (Some(now), false, false);
    }

    pub fn choose(&mut self) {
        self.is_chosen = true;
    }

    /// One key answers one request.
    pub fn take(&mut self) -> Option<Approval> {
        let request = self.offered().cloned();
        self.show(None, false, Instant::now());
        request
    }
}

#[cfg(test)]
mod tests {
    use tendle_core::agent::ToolKind;

    use super::*;

    fn request(id: &str) -> Approval {
        let (session, kind) = ("job".parse().unwrap(), ToolKind::Execute);
        let [summary, title, detail, at] = Default::default();
        Approval { id: id.into(), session, kind, summary, title, detail, at }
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
        assert!(guard.take().is_some() && guard.take().is_none());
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
        guard.choose();
        guard.show(Some(&request), true, start + 9 * AFTER_TYPING);
        assert!(guard.offered().is_some());
    }
}
