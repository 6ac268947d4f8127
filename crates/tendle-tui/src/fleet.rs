//! The sessions as the stream has last told them, in their order.

use ratatui::style::Style;
use tendle_api::{
    budget::Holder,
    fleet::{Cause, Need, Session, Update, Whole},
};
use tendle_core::{Id, agent::Activity, lifecycle::StateName};

use crate::style::{ACCENT, BAD, FAINT, GOOD, PLAIN, URGENT};

#[derive(Default)]
pub struct Fleet {
    pub sessions: Vec<Session>,
    /// `None` until the first update.
    pub whole: Option<Whole>,
}

impl Fleet {
    pub fn apply(&mut self, update: Update, is_first: bool) {
        let changed = update.sessions.iter().map(|session| session.id);
        let gone: std::collections::HashSet<_> = changed.chain(update.removed).collect();
        self.sessions.retain(|session| !is_first && !gone.contains(&session.id));
        self.sessions.extend(update.sessions);
        self.sessions.sort_by(|a, b| (a.rank, &a.name).cmp(&(b.rank, &b.name)));
        self.whole = Some(update.whole);
    }

    pub fn get(&self, id: Id) -> Option<&Session> {
        self.sessions.iter().find(|session| session.id == id)
    }

    pub fn in_need(&self) -> impl Iterator<Item = &Session> {
        self.sessions.iter().filter(|session| !session.needs.is_empty())
    }
}

pub fn has_need(session: &Session, cause: Cause) -> bool {
    session.needs.iter().any(|need| need.cause == cause)
}

/// For under a title that says what kind of need it is.
pub fn cause(need: &Need) -> &str {
    need.message.strip_prefix("its queue is held: ").unwrap_or(&need.message)
}

pub fn state_style(state: StateName) -> Style {
    match state {
        StateName::Running => GOOD,
        StateName::Failed => BAD,
        StateName::Registered | StateName::Stopped | StateName::Parked => FAINT,
        StateName::Starting | StateName::Stopping | StateName::Paused => PLAIN,
    }
}

/// What it needs, or else what its agent does, in a word.
pub fn activity(session: &Session) -> (&'static str, Style) {
    match (session.needs.first().map(|need| need.cause), session.activity) {
        (Some(Cause::Approval), _) => ("asks you", URGENT),
        (Some(Cause::Held), _) => ("held", URGENT),
        (Some(Cause::Budget), _) => ("at budget", URGENT),
        (Some(Cause::Failed), _) => ("failed", BAD),
        (Some(Cause::Waiting), _) => ("waiting", URGENT),
        (Some(Cause::Warning), _) => ("warning", URGENT),
        (None, _) if session.state != StateName::Running => ("", PLAIN),
        (None, Some(Activity::Working)) => ("working", ACCENT),
        (None, Some(activity)) => (activity.as_str(), PLAIN),
        (None, None) => ("", PLAIN),
    }
}

/// What `r` does for a session.
#[derive(Clone, Copy)]
pub enum Remedy {
    Raise,
    Resume,
    Start,
    Release,
}

impl Remedy {
    pub fn of(session: &Session) -> Option<Self> {
        let can_be_raised = session.budget.as_ref().is_some_and(|it| it.kind != Holder::Credit);
        match session.state {
            _ if has_need(session, Cause::Budget) && can_be_raised => Some(Self::Raise),
            state if state.is_suspended() => Some(Self::Resume),
            state if state.is_idle() => Some(Self::Start),
            _ => has_need(session, Cause::Held).then_some(Self::Release),
        }
    }

    pub fn effect(self) -> &'static str {
        match self {
            Self::Raise => "raise and resume",
            Self::Resume => "resume",
            Self::Start => "start",
            Self::Release => "decide",
        }
    }
}
