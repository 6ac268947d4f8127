//! A sandboxed session's files on disk, and the work on them that blocks.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::{Arc, atomic::Ordering},
};

use tendle_core::{
    Code, Context, Digest, Error, Result,
    lifecycle::State,
    sandbox::{HOME, SHM, TMP, WORKSPACE},
};
use tendle_snapshot::{Kind, Lease, Progress, Store, remove_tree, staging_for};

use crate::{Engine, session::Session};

/// In a checkout: the tree that it is known to equal, until anything runs on it.
const SEAL: &str = "seal";

pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.doing("finish work on files")?
}

/// Deletes a folder in the background. Its name is free at once.
pub fn discard(path: &Path) {
    discard_beside(path, path);
}

fn discard_beside(path: &Path, neighbour: &Path) {
    let doomed = neighbour.with_file_name(format!("discarded-{}", crate::random_id()));
    if fs::rename(path, &doomed).is_ok() {
        tokio::task::spawn_blocking(move || remove_tree(&doomed));
    }
}

/// These are mounted, so none may be a link.
pub fn check_tree(store: &Store, tree: Digest) -> Result<()> {
    [WORKSPACE, HOME, TMP, SHM].into_iter().try_for_each(|top| {
        match store.find(tree, top.as_ref())? {
            Some(item) if item.kind == Kind::Directory => Ok(()),
            _ => {
                Err(Error::new(Code::Usage, format!("the upload has no folder '{top}'"), "add it"))
            }
        }
    })
}

/// Files that were never synced are whole only until the machine goes down.
fn seal_of(tree: Digest) -> io::Result<String> {
    Ok(format!("{tree} {}", tendle_keeper::sandbox::boot_id()?))
}

impl Session {
    pub fn checkout(&self) -> PathBuf {
        self.directory.join("files")
    }

    /// The checkout that a wake is about to use instead.
    pub fn next_checkout(&self) -> PathBuf {
        self.directory.join("files.next")
    }

    /// Where CRIU writes.
    pub fn dump(&self) -> PathBuf {
        self.directory.join("dump")
    }

    /// Where CRIU reads.
    pub fn image(&self) -> PathBuf {
        self.directory.join("image")
    }

    /// A new folder for an overlay to work in, since the last one may still be unmounting.
    pub fn new_scratch(&self) -> Result<PathBuf> {
        let all = self.checkout().join("work");
        for old in fs::read_dir(&all).into_iter().flatten().flatten() {
            discard_beside(&old.path(), &self.checkout());
        }
        let scratch = all.join(crate::random_id().to_string());
        fs::create_dir_all(&scratch).doing("make the sandbox's folder").map(|()| scratch)
    }

    pub fn reset_progress(&self) {
        [&self.progress.files, &self.progress.bytes]
            .iter()
            .for_each(|count| count.store(0, Ordering::Relaxed));
    }

    pub fn seal(&self, tree: Digest) {
        // Without it, the next wake is only slower.
        let _ = seal_of(tree).and_then(|seal| fs::write(self.checkout().join(SEAL), seal));
    }

    pub fn is_sealed_as(&self, tree: Digest) -> bool {
        let found = fs::read_to_string(self.checkout().join(SEAL));
        found.is_ok_and(|found| seal_of(tree).is_ok_and(|seal| seal == found))
    }

    pub fn unseal(&self) -> Result<()> {
        match fs::remove_file(self.checkout().join(SEAL)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            outcome => outcome.doing("open the session's files"),
        }
    }

    /// Deletes what an engine that died has left of a save or wake.
    pub fn clear_litter(&self) {
        let entries = fs::read_dir(&self.directory).into_iter().flatten().flatten();
        let discarded =
            entries.filter(|it| it.file_name().as_encoded_bytes().starts_with(b"discarded-"));
        let litter: Vec<_> = discarded.map(|it| it.path()).collect();
        litter
            .into_iter()
            .chain([
                self.dump(),
                self.image(),
                self.next_checkout(),
                staging_for(&self.next_checkout()),
            ])
            .for_each(|it| discard(&it));
    }
}

impl Engine {
    /// Runs `work` on another thread, with the session's counts of progress.
    pub(crate) fn with_store<T: Send + 'static, Work>(
        &self,
        session: &Arc<Session>,
        work: Work,
    ) -> impl Future<Output = Result<T>> + use<T, Work>
    where
        Work: FnOnce(&Store, &Session, &Progress) -> Result<T> + Send + 'static,
    {
        let (store, session, lease) =
            (self.snapshots.clone(), session.clone(), self.snapshots.lease());
        let work = tokio::task::spawn_blocking(move || {
            let _lease = lease;
            work(&store, &session, &session.progress)
        });
        async { work.await.doing("finish work on files")? }
    }

    /// The session's files as they are now. Nothing is woken or frozen for it.
    pub(crate) async fn current_tree(&self, session: &Arc<Session>) -> Result<(Digest, Lease)> {
        let (lease, view) = (self.snapshots.lease(), session.view.borrow().clone());
        session.sandbox(&view.record)?;
        let tree = match view.record.state {
            State::Parked { checkpoint, .. } => view.checkpoint(checkpoint)?.files,
            _ => {
                self.with_store(session, |store, it, progress| store.save(&it.checkout(), progress))
                    .await?
                    .tree
            }
        };
        Ok((tree, lease))
    }
}

/// For after CRIU has failed in `scratch`. However it words that, a full disk is no reason to go
/// without a session's memory.
pub(crate) fn require_room(scratch: &Path, doing: &str) -> Result<()> {
    match fs::write(scratch.join("room"), vec![0; 1 << 20]).doing(doing) {
        Err(error) if error.code == Code::DiskFull => Err(error),
        _ => Ok(()),
    }
}
