//! Wakes those who watch an account's sessions, and no faster than a screen is drawn.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tendle_core::Owner;
use tokio::{
    sync::Notify,
    time::{Instant, sleep_until},
};

#[derive(Default)]
pub struct Pulses(Mutex<HashMap<Owner, Arc<Notify>>>);

impl Pulses {
    pub fn of(&self, owner: Owner) -> Arc<Notify> {
        self.0.lock().entry(owner).or_default().clone()
    }

    /// A session of `owner` has changed, or has spent something.
    pub fn beat(&self, owner: Owner) {
        self.0.lock().get(&owner).inspect(|pulse| pulse.notify_waiters());
    }
}

/// Changes that come while it rests are sent together.
#[derive(Default)]
pub struct Pace(Option<Instant>);

impl Pace {
    pub const USUAL: Duration = Duration::from_millis(10);

    pub fn rest(&mut self, length: Duration) {
        self.0 = Some(Instant::now() + length);
    }

    pub async fn wait(&mut self) {
        // A timer is rounded up, even one that is due.
        if let Some(due) = self.0.take().filter(|due| *due > Instant::now()) {
            sleep_until(due).await;
        }
    }
}
