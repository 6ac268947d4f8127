//! The engine as a whole, for monitoring. Nothing here reads the database.

use std::collections::BTreeMap;

use tendle_core::{Owner, lifecycle::StateName, usage::Tally};

use crate::Engine;

/// Below this, the next commit is as likely to fail as not.
const LEAST_FREE_BYTES: u64 = 256 << 10;

#[derive(Default)]
pub struct Figures {
    pub states: BTreeMap<StateName, u32>,
    /// Of all time, removed sessions too.
    pub spent: Tally,
    pub open_calls: u64,
    pub waiting_approvals: usize,
}

impl Engine {
    /// Of every owner, so whoever calls this decides who may see them.
    pub fn figures(&self) -> BTreeMap<Owner, Figures> {
        let mut all = BTreeMap::<_, Figures>::new();
        for (owner, account) in self.books.lock().wholes() {
            let figures = all.entry(owner).or_default();
            (figures.spent, figures.open_calls) = (account.spent.total, account.open_calls());
        }
        for session in self.sessions.lock().values() {
            let (figures, view) =
                (all.entry(session.scope.owner).or_default(), session.view.borrow());
            *figures.states.entry(view.record.state.name()).or_default() += 1;
            figures.waiting_approvals += view.desk.approvals.len();
        }
        all
    }

    /// Whether the last commit worked, and the disk would take another. It writes nothing.
    pub fn can_write(&self) -> bool {
        let has_room = rustix::fs::statvfs(&self.options.home).is_ok_and(|disk| {
            let free =
                if rustix::process::geteuid().is_root() { disk.f_bfree } else { disk.f_bavail };
            // Some file systems state no size.
            (disk.f_blocks == 0 || free.saturating_mul(disk.f_frsize) >= LEAST_FREE_BYTES)
                && !disk.f_flag.contains(rustix::fs::StatVfsMountFlags::RDONLY)
        });
        has_room && self.store.propose(Vec::new()).is_ok()
    }
}
