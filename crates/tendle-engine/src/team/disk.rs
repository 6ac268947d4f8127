//! Keeps a member's files under their limit. No quota of the file system is at hand, so they are measured.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use tendle_core::{Error, Id, Owner, Result, checkpoint::Cause, lifecycle::State, limits::refusal};
use tokio::{
    process::Command,
    time::{Instant, sleep},
};

use crate::{
    Engine,
    session::{Order, Session},
};

const SHORTEST_PAUSE: Duration = Duration::from_secs(2);
/// So that measuring takes at most a tenth of one processor.
const PAUSE_FACTOR: u32 = 9;
/// What a sandbox takes by itself.
const SLACK_BYTES: u64 = 256 << 10;

/// What `du` cannot read it leaves out, and it still prints a sum.
async fn size_of(folder: &Path) -> Option<u64> {
    let output = Command::new("du")
        .env("PATH", "/usr/bin:/bin")
        .arg("-sk")
        .arg(folder)
        .stderr(std::process::Stdio::null())
        .output()
        .await
        .ok()?;
    let kibibytes: u64 =
        str::from_utf8(&output.stdout).ok()?.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes << 10)
}

impl Session {
    /// Once its account is over its limit. A command that only reads or deletes goes on.
    fn hold_in(&self, bytes_before: u64, cause: &Error) {
        if self.record().state == State::Running {
            self.tell(Order::Notice(format!("paused: {cause}")));
            self.tell(Order::Pause);
        } else if self.own_bytes.load(Relaxed) > bytes_before + SLACK_BYTES {
            self.is_overgrown.notify_waiters();
        }
    }
}

impl Engine {
    /// Returns how many bytes are left, as of the last measurement.
    pub(crate) fn check_disk(&self, owner: Owner) -> Result<u64> {
        let limit = self.team.member(owner).and_then(|it| Some((it.limits.disk_bytes?, it)));
        let Some((limit, member)) = limit else { return Ok(u64::MAX) };
        let (mut used, mut origins) = (self.unclaimed_bytes(owner), HashMap::new());
        let mut fork_points = HashMap::new();
        for session in self.sessions_of(owner) {
            let (view, origin_bytes) = (session.view.borrow(), session.origin_bytes.load(Relaxed));
            // A fork's first checkpoint counts once the parent's has gone.
            for it in view.checkpoints.iter() {
                let is_borrowed = it.cause == Cause::Fork && it.added_bytes == 0;
                let own = if is_borrowed { it.bytes.saturating_sub(origin_bytes) } else { 0 };
                fork_points
                    .entry(it.files)
                    .and_modify(|least: &mut u64| *least = own.min(*least))
                    .or_insert(own);
            }
            used += session.own_bytes.load(Relaxed)
                + view.checkpoints.iter().map(|it| it.added_bytes).sum::<u64>();
            origins.extend(view.record.sandbox.as_ref().map(|it| (it.origin, origin_bytes)));
        }
        used += origins.values().chain(fork_points.values()).sum::<u64>();
        limit.checked_sub(used).ok_or_else(|| {
            let message = format!("your sessions take {} MiB, and may take {} MiB; remove one, or delete files or checkpoints", used >> 20, limit >> 20);
            refusal(&member.name, "disk", message)
        })
    }

    async fn measure(&self, session: &Arc<Session>) {
        size_of(&session.directory).await.inspect(|bytes| session.own_bytes.store(*bytes, Relaxed));
        // It never changes.
        let is_known = session.origin_bytes.load(Relaxed) > 0;
        if let Some(origin) =
            session.record().sandbox.as_ref().filter(|_| !is_known).map(|it| it.origin)
        {
            let top =
                self.with_store(session, move |store, _, _| store.find(origin, "".as_ref())).await;
            top.into_iter().flatten().for_each(|top| session.origin_bytes.store(top.size, Relaxed));
        }
    }

    /// Passes over the `settled` sessions, adds the idle ones to `still`, and says whether any is busy.
    async fn measure_account(
        &self,
        owner: Owner,
        settled: &HashSet<Id>,
        still: &mut HashSet<Id>,
    ) -> bool {
        let (sessions, mut any_busy) = (self.sessions_of(owner), false);
        let before: Vec<_> = sessions.iter().map(|it| it.own_bytes.load(Relaxed)).collect();
        for session in &sessions {
            let (id, is_busy) = (session.scope.session, session.is_busy());
            if is_busy || session.was_claimed.swap(false, Relaxed) || !settled.contains(&id) {
                self.measure(session).await;
            }
            any_busy |= is_busy;
            still.extend((!is_busy).then_some(id));
        }
        if let Err(error) = self.check_disk(owner) {
            sessions.iter().zip(before).for_each(|(it, before)| it.hold_in(before, &error));
        }
        any_busy
    }

    /// It sleeps while no member has a sandbox running.
    pub(crate) fn watch_disks(self: &Arc<Self>) {
        let engine = self.clone();
        let watch = async move {
            // A session is measured once more after it has ended.
            let mut settled = HashSet::new();
            loop {
                let (began, mut any_busy, mut still) = (Instant::now(), false, HashSet::new());
                for owner in engine.team.now().members.keys() {
                    any_busy |= engine.measure_account(*owner, &settled, &mut still).await;
                }
                settled = still;
                let pause = SHORTEST_PAUSE.max(PAUSE_FACTOR * began.elapsed());
                if !any_busy {
                    engine.team.has_started.notified().await;
                }
                sleep(pause).await;
            }
        };
        let mut closing = self.closing.subscribe();
        tokio::spawn(async move {
            tokio::select! {
                () = watch => {}
                _ = closing.wait_for(|is_closing| *is_closing) => {}
            }
        });
    }
}
