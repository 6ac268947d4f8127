//! A member's uploads. The store is shared, so they are counted, and nobody gets at another's by its digest.

use std::{
    collections::VecDeque,
    io::{self, Read, Write},
    sync::Arc,
    time::Duration,
};

use tendle_core::{Code, Digest, Error, Owner, Result, limits::refusal};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    runtime::Handle,
    time::{Instant, timeout_at},
};

use super::Member;
use crate::{Engine, files::blocking};

/// An upload holds up garbage collection and backups.
const SILENCE: Duration = Duration::from_secs(120);
const LONGEST: Duration = Duration::from_secs(3600);
/// Until then, the store may hold an upload of which no session was made.
const COUNTED: Duration = Duration::from_secs(45 * 60);
const MAX_TREES: usize = 1000;

#[derive(Default)]
pub struct Uploads {
    /// They take turns, so that each knows how much room is left.
    turn: Arc<tokio::sync::Mutex<()>>,
    /// Those that the member has sent or been told of, with the bytes that nothing else counts.
    trees: VecDeque<(Digest, Instant, u64)>,
}

/// A stream that ends where the account's room or time does.
struct Rationed<S> {
    stream: S,
    runtime: Handle,
    deadline: Instant,
    taken: u64,
    room: u64,
    refusal: Error,
}

fn in_time<T>(
    runtime: &Handle,
    deadline: Instant,
    work: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    runtime.block_on(async { timeout_at(deadline.min(Instant::now() + SILENCE), work).await? })
}

impl<S: AsyncRead + Unpin> Read for Rationed<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = in_time(&self.runtime, self.deadline, self.stream.read(buffer))?;
        self.taken += count as u64;
        if self.taken > self.room { Err(io::Error::other(self.refusal.clone())) } else { Ok(count) }
    }
}

impl<S: AsyncWrite + Unpin> Write for Rationed<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        in_time(&self.runtime, self.deadline, self.stream.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        in_time(&self.runtime, self.deadline, self.stream.flush())
    }
}

impl Engine {
    pub(crate) async fn take_upload(
        self: &Arc<Self>,
        (owner, member): (Owner, &Member),
        source: String,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    ) {
        let turn = self.team.uploads.lock().entry(owner).or_default().turn.clone();
        let _turn = turn.lock().await;
        let too_large = || refusal(&member.name, "disk", "the upload does not fit your disk limit");
        let (room, refusal) =
            self.check_disk(owner).map_or_else(|full| (0, full), |room| (room, too_large()));
        let (runtime, deadline) = (Handle::current(), Instant::now() + LONGEST);
        let mut stream = Rationed { stream, runtime, deadline, taken: 0, room, refusal };
        let engine = self.clone();
        let receive = move || {
            // Before the sender hears of the tree, which it names at once.
            let note = |stream: &Rationed<_>, tree| engine.note_tree(owner, tree, stream.taken);
            engine.snapshots.receive_and(&mut stream, source.as_bytes(), note)
        };
        let _ = blocking(receive).await;
        self.collect_later(false);
    }

    pub(crate) fn note_tree(&self, owner: Owner, tree: Digest, bytes: u64) {
        if self.team.member(owner).is_some() {
            let mut uploads = self.team.uploads.lock();
            let trees = &mut uploads.entry(owner).or_default().trees;
            trees.push_front((tree, Instant::now(), bytes));
            // The oldest passes its bytes on, or many small ones would hide a large one.
            if trees.len() > MAX_TREES
                && let (Some((_, at, bytes)), Some(next)) = (trees.pop_back(), trees.back_mut())
                && at.elapsed() < COUNTED
            {
                next.2 += bytes;
            }
        }
    }

    /// From here on it counts as a session's.
    pub(crate) fn claim_tree(&self, owner: Owner, tree: Digest) {
        let mut uploads = self.team.uploads.lock();
        let trees = uploads.get_mut(&owner).into_iter().flat_map(|it| &mut it.trees);
        trees.filter(|it| it.0 == tree).for_each(|it| it.2 = 0);
    }

    pub(crate) fn check_tree(&self, owner: Owner, tree: Digest) -> Result<()> {
        let is_member = self.team.member(owner).is_some();
        if is_member
            && !self
                .team
                .uploads
                .lock()
                .get(&owner)
                .is_some_and(|it| it.trees.iter().any(|it| it.0 == tree))
        {
            let message = "the server does not know those files, as after a restart";
            return Err(Error::new(Code::NotFound, message, "run the command again"));
        }
        Ok(())
    }

    pub(super) fn unclaimed_bytes(&self, owner: Owner) -> u64 {
        let uploads = self.team.uploads.lock();
        let trees = uploads.get(&owner).into_iter().flat_map(|it| &it.trees);
        trees.filter(|(_, at, _)| at.elapsed() < COUNTED).map(|(.., bytes)| bytes).sum()
    }
}
