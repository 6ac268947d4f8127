//! Tells of what a program has run into, as an event and in its log.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tendle_core::event::EventKind;
use tokio::time::Instant;

use crate::{
    Engine,
    session::{Order, Session},
};

/// A program that retries in a loop gets each message once in this time, and only so many.
const PERIOD: Duration = Duration::from_secs(60);
const MAX_NOTICES: usize = 20;

pub struct Notices {
    engine: Arc<Engine>,
    session: Arc<Session>,
    given: Mutex<Vec<(Instant, String)>>,
}

impl Notices {
    pub fn new(engine: Arc<Engine>, session: Arc<Session>) -> Self {
        Self { engine, session, given: Mutex::default() }
    }

    pub fn give(&self, kind: EventKind, message: String, data: serde_json::Value) {
        let mut given = self.given.lock();
        given.retain(|(at, _)| at.elapsed() < PERIOD);
        if given.len() < MAX_NOTICES && given.iter().all(|(_, earlier)| *earlier != message) {
            given.push((Instant::now(), message.clone()));
            let event = self.session.event(self.engine.now(), kind, message.clone(), data);
            self.engine.store.record(vec![event]);
            self.session.tell(Order::Notice(message));
        }
    }
}
