//! Wakes those who watch an account's sessions, and nobody else's watchers.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tendle_core::Owner;
use tokio::sync::Notify;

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
