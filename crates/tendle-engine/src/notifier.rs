//! Follows an owner's events, and tells them of those that need a person.
//!
//! The stored cursor passes an event only once it has been delivered, or has failed for good.

mod backlog;
pub mod channels;
mod command;
pub mod wording;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::json;
use tendle_core::{Error, Owner, Result, event::EventKind};
use tendle_store::{Change, EventFilter, NotifierRecord};
use tokio::{
    task::AbortHandle,
    time::{Instant, sleep, sleep_until},
};

use self::{
    backlog::Backlog,
    channels::{Channels, Purpose},
};
use crate::Engine;

/// Lets events that belong together arrive, and spares a busy daemon a read for each commit.
const GATHERING: Duration = Duration::from_millis(200);
/// So many go out at once, and then one in each interval.
const BURST: u32 = 10;
const INTERVAL: Duration = Duration::from_secs(10);
/// How many events that needed nobody the next daemon may have to read again.
const MAX_LAG: u64 = 1000;

pub type Notifiers = Mutex<HashMap<Owner, Notifier>>;

/// Dropping it ends its task, and any delivery that is under way.
pub struct Notifier {
    pub record: NotifierRecord,
    task: AbortHandle,
}

impl Drop for Notifier {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Engine {
    /// Each owner has a task, so that one's slow webhook holds up no other.
    pub(crate) fn start_notifier(self: &Arc<Self>, record: NotifierRecord) {
        let (engine, own, mut closing) = (self.clone(), record.clone(), self.closing.subscribe());
        let mut notifiers = self.notifiers.lock();
        let task = tokio::spawn(async move {
            tokio::select! {
                _ = closing.wait_for(|is_closing| *is_closing) => {}
                _ = engine.follow(own) => {}
            }
        });
        notifiers.insert(record.owner, Notifier { record, task: task.abort_handle() });
    }

    async fn follow(&self, mut record: NotifierRecord) {
        let mut backlog = Backlog::new(record.cursor, record.when_done);
        // Each delivery is paid off by one interval.
        let mut paid_off = Instant::now();
        loop {
            let commit = self.store.next_commit();
            if let Err(error) = self.catch_up(record.owner, &mut backlog).await {
                tracing::error!("cannot look for what to notify of: {error}");
            }
            let debt = paid_off.saturating_duration_since(Instant::now());
            let need = match debt > INTERVAL * (BURST - 2) {
                true => backlog.take_all(),
                false => backlog.take_one(),
            };
            if let Some(need) = need {
                paid_off = paid_off.max(Instant::now()) + INTERVAL;
                let events = self.tell_of(&mut record, need).await;
                record.cursor = backlog.cursor();
                self.update_notifier(&record, events, |kept| *kept = record.clone());
                sleep_until(paid_off + INTERVAL - INTERVAL * BURST).await;
                continue;
            }
            if backlog.cursor() > record.cursor + MAX_LAG {
                record.cursor = backlog.cursor();
                self.update_notifier(&record, Vec::new(), |kept| kept.cursor = record.cursor);
            }
            commit.await;
            sleep(GATHERING).await;
        }
    }

    async fn catch_up(&self, owner: Owner, backlog: &mut Backlog) -> Result<()> {
        loop {
            let filter = EventFilter { owner, session: None, after: backlog.last_read };
            let page = self.store.events(filter).await?;
            if page.is_empty() {
                return Ok(());
            }
            let sessions = self.sessions_of(owner).into_iter().map(|it| it.record());
            let quiet: HashSet<_> =
                sessions.filter(|it| !it.config.settings().notifies).map(|it| it.id).collect();
            for (seq, mut event) in page {
                event.session.take_if(|(id, _)| quiet.contains(id));
                backlog.read(seq, event);
            }
        }
    }

    /// Returns an event for each failure, and notes those in `record`.
    async fn tell_of(&self, record: &mut NotifierRecord, told: backlog::Told) -> Vec<Change> {
        let notification = self.notification(record, &told);
        let channels = Channels::unseal(&self.keys.vault, record);
        let allowed = channels.and_then(|it| self.check_channels(record.owner, &it).map(|()| it));
        record.failures = match allowed {
            Ok(channels) => {
                let outcomes = channels.deliver(self, &notification, Purpose::Real).await;
                outcomes.into_iter().filter_map(|(_, outcome)| outcome.err()).collect()
            }
            Err(error) => vec![error],
        };
        let event = |error: &Error| {
            let message = format!("a notification was not delivered: {}", error.message);
            let data = json!({"id": notification.id, "error": error});
            self.event(record.owner, EventKind::NotifyFailed, message, data)
        };
        record.failures.iter().map(event).collect()
    }

    /// Does nothing if `record` has been replaced or unset meanwhile.
    pub(crate) fn update_notifier(
        &self,
        record: &NotifierRecord,
        mut events: Vec<Change>,
        change: impl FnOnce(&mut NotifierRecord),
    ) {
        let mut notifiers = self.notifiers.lock();
        if let Some(kept) = notifiers.get_mut(&record.owner).filter(|it| it.record.id == record.id)
        {
            change(&mut kept.record);
            events.push(Change::Notifier(kept.record.clone()));
            self.store.record(events);
        }
    }
}
