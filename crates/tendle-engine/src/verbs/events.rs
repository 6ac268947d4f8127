//! Reading events from a cursor.

use std::sync::Arc;

use tendle_api::{
    Version,
    events::{Event, Query},
    session::Target,
};
use tendle_core::{Owner, Result};
use tendle_store::EventFilter;

use crate::Engine;

pub struct EventReader {
    engine: Arc<Engine>,
    filter: EventFilter,
    follow: bool,
}

impl Engine {
    pub async fn events(self: &Arc<Self>, caller: Owner, query: Query) -> Result<EventReader> {
        let session =
            query.session.map(|name| self.find(caller, &Target::Name(name))).transpose()?;
        let filter = EventFilter {
            owner: caller,
            session: session.map(|each| each.scope.session),
            after: query.after,
        };
        // On a full disk this shows what has been committed.
        let _ = self.store.sync().await;
        Ok(EventReader { engine: self.clone(), filter, follow: query.follow })
    }
}

impl EventReader {
    /// The next events, oldest first. `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<Event>>> {
        loop {
            let known = self.engine.store.event_mark(self.filter.owner);
            let page = self.engine.store.events(self.filter).await?;
            if let Some((last, _)) = page.last() {
                self.filter.after = *last;
                return Ok(Some(page.into_iter().map(present).collect()));
            }
            if !self.follow {
                return Ok(None);
            }
            self.engine.store.next_event(self.filter.owner, known).await;
        }
    }
}

pub(super) fn present((seq, event): (u64, tendle_core::event::Event)) -> Event {
    let (session_id, session) = event.session.unzip();
    let (kind, message, data) = (event.kind, event.message, event.data);
    Event {
        schema_version: Version,
        seq,
        at: event.at.to_string(),
        kind,
        session,
        session_id,
        message,
        data,
    }
}
