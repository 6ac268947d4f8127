//! Keeps a member's files under their limit. No quota of the file system is at hand, so they are measured.

use std::{
    collections::{HashMap, HashSet},
    io::{self, Read, Write},
    path::Path,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use tendle_core::{Error, Name, Owner, Result, lifecycle::State, limits::refusal};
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

/// An upload that ends where the account's room does.
pub struct Rationed<S> {
    stream: S,
    left: u64,
    refusal: Error,
}

impl<S: Read> Read for Rationed<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        let full = || io::Error::other(self.refusal.clone());
        self.left = self.left.checked_sub(count as u64).ok_or_else(full)?;
        Ok(count)
    }
}

impl<S: Write> Write for Rationed<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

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
        let (mut used, mut origins) = (0, HashMap::new());
        for session in self.sessions_of(owner) {
            let view = session.view.borrow();
            used += session.own_bytes.load(Relaxed)
                + view.checkpoints.iter().map(|it| it.added_bytes).sum::<u64>();
            origins.extend(
                view.record
                    .sandbox
                    .as_ref()
                    .map(|it| (it.origin, session.origin_bytes.load(Relaxed))),
            );
        }
        used += origins.values().sum::<u64>();
        limit.checked_sub(used).ok_or_else(|| {
            let message = format!("your sessions take {} MiB of the {} that they may; remove one, or delete files or checkpoints", used >> 20, limit >> 20);
            refusal(&member.name, "disk", message)
        })
    }

    pub(crate) fn ration<S>(&self, owner: Owner, stream: S) -> Rationed<S> {
        let account = self.team.member(owner).map_or(Name::all(), |it| it.name.clone());
        let too_large = || refusal(&account, "disk", "the upload does not fit your disk limit");
        let (left, refusal) =
            self.check_disk(owner).map_or_else(|full| (0, full), |left| (left, too_large()));
        Rationed { stream, left, refusal }
    }

    async fn measure(&self, session: &Arc<Session>) {
        size_of(&session.directory).await.inspect(|bytes| session.own_bytes.store(*bytes, Relaxed));
        if let Some(origin) = session.record().sandbox.as_ref().map(|it| it.origin) {
            let top =
                self.with_store(session, move |store, _, _| store.find(origin, "".as_ref())).await;
            top.into_iter().flatten().for_each(|top| session.origin_bytes.store(top.size, Relaxed));
        }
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
                    let sessions = engine.sessions_of(*owner);
                    let before: Vec<_> =
                        sessions.iter().map(|it| it.own_bytes.load(Relaxed)).collect();
                    for session in &sessions {
                        let (id, is_busy) = (session.scope.session, session.is_busy());
                        if is_busy
                            || session.was_claimed.swap(false, Relaxed)
                            || !settled.contains(&id)
                        {
                            engine.measure(session).await;
                        }
                        any_busy |= is_busy;
                        still.extend((!is_busy).then_some(id));
                    }
                    if let Err(error) = engine.check_disk(*owner) {
                        sessions
                            .iter()
                            .zip(before)
                            .for_each(|(it, before)| it.hold_in(before, &error));
                    }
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
