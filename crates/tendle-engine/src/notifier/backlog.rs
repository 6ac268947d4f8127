//! Which events need a person, and have been neither told nor settled by a later one.

use std::{collections::HashSet, mem};

use tendle_core::{
    Id, Name,
    event::{Event, EventKind},
};

/// Further ones are only counted.
const MAX_NEEDS: usize = 1000;

pub struct Need {
    pub seq: u64,
    pub session: (Id, Name),
    pub event: Event,
}

/// What one notification stands for.
pub struct Told {
    pub newest: Need,
    pub count: u64,
    /// The sessions that it sums up. Empty if all its events are like the newest.
    pub summed: Vec<Name>,
}

#[derive(Default)]
pub struct Backlog {
    pub last_read: u64,
    when_done: bool,
    needs: Vec<Need>,
    overflow: u64,
    /// A save that keeps failing is told once, until one succeeds.
    unsaved: HashSet<Id>,
}

impl Need {
    fn topic(&self) -> (Id, EventKind) {
        (self.session.0, self.event.kind)
    }

    fn is_settled_by(&self, later: &Event) -> bool {
        use EventKind::*;
        match (self.event.kind, later.kind) {
            (ApprovalRequested, ApprovalDecided) => self.event.data["id"] == later.data["id"],
            (QueueHeld, QueueResumed) | (BudgetBreach, SessionResumed) | (_, SessionRemoved) => {
                true
            }
            _ => false,
        }
    }
}

impl Backlog {
    pub fn new(cursor: u64, when_done: bool) -> Self {
        Self { last_read: cursor, when_done, ..Self::default() }
    }

    /// Nothing up to here is left to tell.
    pub fn cursor(&self) -> u64 {
        self.needs.first().map_or(self.last_read, |need| need.seq - 1)
    }

    pub fn read(&mut self, seq: u64, event: Event) {
        self.last_read = seq;
        let Some(session) = event.session.clone() else { return };
        self.needs.retain(|need| need.session.0 != session.0 || !need.is_settled_by(&event));
        if matches!(event.kind, EventKind::CheckpointSaved | EventKind::SessionRemoved) {
            self.unsaved.remove(&session.0);
        }
        match self.needs_a_person(session.0, &event) {
            true if self.needs.len() < MAX_NEEDS => self.needs.push(Need { seq, session, event }),
            true => self.overflow += 1,
            false => {}
        }
    }

    fn needs_a_person(&mut self, session: Id, Event { kind, data, .. }: &Event) -> bool {
        use EventKind::*;
        match kind {
            ApprovalRequested | SessionFailed | ConversationLost => true,
            QueueHeld => matches!(data["state"].as_str(), Some("failed" | "unknown")),
            // The pause, park or stop that follows has events too.
            BudgetBreach => matches!(data["action"].as_str(), Some("pause" | "stop")),
            CheckpointFailed => self.unsaved.insert(session),
            InstructionEnded => {
                self.when_done && data["waiting"] == 0 && data["state"] == "succeeded"
            }
            _ => false,
        }
    }

    /// The oldest need, together with those of its kind from its session.
    pub fn take_one(&mut self) -> Option<Told> {
        if self.overflow > 0 {
            return self.take_all();
        }
        let topic = self.needs.first()?.topic();
        let mut alike: Vec<_> = self.needs.extract_if(.., |need| need.topic() == topic).collect();
        Some(Told { count: alike.len() as u64, newest: alike.pop()?, summed: Vec::new() })
    }

    pub fn take_all(&mut self) -> Option<Told> {
        let (mut needs, overflow) = (mem::take(&mut self.needs), mem::take(&mut self.overflow));
        let topic = needs.first()?.topic();
        let is_mixed = overflow > 0 || needs.iter().any(|need| need.topic() != topic);
        let mut summed: Vec<_> =
            needs.iter().filter(|_| is_mixed).map(|it| it.session.1.clone()).collect();
        summed.sort();
        summed.dedup();
        Some(Told { count: needs.len() as u64 + overflow, newest: needs.pop()?, summed })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use tendle_core::{Moment, Owner, event::EventKind::*};

    use super::*;

    fn after(events: impl IntoIterator<Item = (EventKind, Value)>) -> Backlog {
        let mut backlog = Backlog::new(0, false);
        for (seq, (kind, data)) in (1..).zip(events) {
            let (at, owner, session) = (Moment(0), Owner::LOCAL, Some((Id(1), Name::all())));
            backlog.read(seq, Event { at, owner, kind, session, message: String::new(), data });
        }
        backlog
    }

    #[test]
    fn the_cursor_stays_before_what_is_left_to_tell() {
        let kinds = [Usage, SessionFailed, ConversationLost, SessionFailed, Usage];
        let mut backlog = after(kinds.map(|kind| (kind, json!({}))));
        assert_eq!(backlog.cursor(), 1);
        assert_eq!((backlog.take_one().unwrap().count, backlog.cursor()), (2, 2));
        assert_eq!((backlog.take_one().unwrap().count, backlog.cursor()), (1, 5));
    }

    #[test]
    fn a_save_that_keeps_failing_counts_once_until_one_succeeds() {
        let kinds = [CheckpointFailed, CheckpointFailed, CheckpointSaved, CheckpointFailed];
        assert_eq!(after(kinds.map(|kind| (kind, json!({})))).take_one().unwrap().count, 2);
    }

    #[test]
    fn what_a_person_did_or_what_holds_nothing_back_is_not_told() {
        let mut backlog = after([
            (QueueHeld, json!({"by": "someone"})),
            (QueueHeld, json!({"state": "cancelled"})),
            (BudgetBreach, json!({"action": "warn"})),
            (InstructionEnded, json!({"state": "succeeded", "waiting": 0})),
        ]);
        assert!(backlog.take_one().is_none());
    }

    #[test]
    fn a_flood_is_counted_but_not_kept() {
        let mut backlog = after(vec![(SessionFailed, json!({})); 3 * MAX_NEEDS]);
        assert_eq!(backlog.needs.len(), MAX_NEEDS);
        assert_eq!(backlog.take_one().unwrap().count, 3 * MAX_NEEDS as u64);
    }
}
