//! The snapshot store as a whole: uploads, checks and garbage.

use std::{fs, sync::Arc, time::Duration};

use tendle_api::{
    Version,
    checkpoint::{Collected, Damage, Verified, Verify},
    run::Upload,
    session::Target,
};
use tendle_core::{
    Code, Digest, Error, Owner, Result,
    checkpoint::{Checkpoint, Memory},
};
use tendle_snapshot::{Progress, Roots};
use tendle_store::layout::INITS;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    time::{Instant, sleep_until},
};
use tokio_util::io::SyncIoBridge;

use crate::{Engine, enclosure::hash_of, files::blocking};

/// What a person has deleted goes soon. What retention drops goes in batches.
const SOON: Duration = Duration::from_secs(5);
const EVENTUALLY: Duration = Duration::from_secs(30 * 60);

impl Engine {
    /// The other end of `stream` is [`tendle_snapshot::Listing::send`], which hears of any failure.
    pub async fn upload(
        self: &Arc<Self>,
        caller: Owner,
        upload: Upload,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    ) {
        let source = format!("{} {}", caller.0, upload.source);
        if let Some(member) = self.team.member(caller) {
            return self.take_upload((caller, &member), source, stream).await;
        }
        let (store, mut stream) = (self.snapshots.clone(), SyncIoBridge::new(stream));
        let _ = blocking(move || store.receive(&mut stream, source.as_bytes())).await;
    }

    /// Reads all that the checkpoints need, and checks it against its hashes.
    pub async fn verify(self: &Arc<Self>, caller: Owner, verify: Verify) -> Result<Verified> {
        let sessions = match verify.session {
            Some(name) => vec![self.find(caller, &Target::Name(name))?],
            None => self.sessions_of(caller),
        };
        let (engine, _lease) = (self.clone(), self.snapshots.lease());
        let mut all = Vec::new();
        for session in &sessions {
            all.extend(
                session
                    .view
                    .borrow()
                    .checkpoints
                    .iter()
                    .map(|it| (session.scope.name.clone(), it.clone())),
            );
        }
        blocking(move || {
            let roots: Vec<_> = all.iter().flat_map(|(_, checkpoint)| checkpoint.roots()).collect();
            let mut verdicts = engine.snapshots.verify(&roots, &Progress::default()).into_iter();
            let (checked, mut damaged, mut inits) =
                (all.len() as u64, Vec::new(), std::collections::HashMap::new());
            for (session, checkpoint) in all {
                let own: Vec<_> = verdicts.by_ref().take(checkpoint.roots().count()).collect();
                let init = init_of(&checkpoint)
                    .map(|it| inits.entry(it).or_insert_with(|| engine.check_init(it)).clone());
                let error = own.into_iter().chain(init).find_map(Result::err);
                damaged.extend(error.map(|error| Damage {
                    session,
                    checkpoint: checkpoint.number.to_string(),
                    error,
                }));
            }
            Ok(Verified { schema_version: Version, checked, damaged })
        })
        .await
    }

    fn check_init(&self, init: Digest) -> Result<()> {
        let path = self.init_path(init);
        let message = format!("{} is missing or has changed", path.display());
        let damaged = Error::new(
            Code::CheckpointDamaged,
            message,
            "restore the checkpoint with --files-only",
        );
        hash_of(&path).ok().filter(|found| *found == init).map(drop).ok_or(damaged)
    }

    /// Frees what no session needs, and the caches too.
    pub async fn collect(self: &Arc<Self>) -> Result<Collected> {
        self.collect_now(true).await
    }

    async fn collect_now(self: &Arc<Self>, thorough: bool) -> Result<Collected> {
        let (engine, runtime) = (self.clone(), tokio::runtime::Handle::current());
        let collect = move || {
            engine.snapshots.collect(thorough, || {
                let roots = engine.roots();
                // A checkpoint whose deletion a power cut took back would be left without its data.
                let _ = runtime.block_on(engine.store.sync());
                roots
            })
        };
        let tendle_snapshot::Collected { freed_bytes, stored_bytes } = blocking(collect).await?;
        Ok(Collected { schema_version: Version, freed_bytes, stored_bytes })
    }

    /// Deletes the inits that nothing needs, on the way.
    fn roots(&self) -> Roots {
        let sessions: Vec<_> = self.sessions.lock().values().cloned().collect();
        let (mut roots, mut inits) =
            (Roots { trees: Vec::new(), checkouts: Vec::new() }, Vec::new());
        for session in sessions {
            let view = session.view.borrow().clone();
            let Some(sandbox) = &view.record.sandbox else { continue };
            roots.trees.extend(
                view.checkpoints
                    .iter()
                    .flat_map(Checkpoint::roots)
                    .chain([sandbox.origin, sandbox.applied]),
            );
            roots.checkouts.extend(
                [session.checkout(), session.next_checkout()].into_iter().filter(|it| it.exists()),
            );
            inits.extend(view.checkpoints.iter().filter_map(init_of).chain(session.init()));
        }
        // Until this engine has its own, any of them may be about to become that.
        if let Some(current) = self.init.get() {
            for entry in fs::read_dir(self.options.home.join(INITS)).into_iter().flatten().flatten()
            {
                let init = entry.file_name().to_str().and_then(|name| name.parse::<Digest>().ok());
                if init.is_none_or(|init| init != *current && !inits.contains(&init)) {
                    let _ = fs::remove_file(entry.path());
                }
            }
        }
        roots
    }

    pub(crate) fn collect_later(self: &Arc<Self>, is_asked: bool) {
        let due = Instant::now() + if is_asked { SOON } else { EVENTUALLY };
        let mut planned = self.collection_due.lock();
        if planned.is_some_and(|planned| planned <= due) {
            return;
        }
        *planned = Some(due);
        let engine = Arc::downgrade(self);
        tokio::spawn(async move {
            sleep_until(due).await;
            let Some(engine) = engine.upgrade() else { return };
            let is_ours = engine.collection_due.lock().take_if(|planned| *planned == due).is_some();
            if is_ours && let Err(error) = engine.collect_now(false).await {
                tracing::error!("cannot free unused checkpoint data: {error}");
            }
        });
    }
}

fn init_of(checkpoint: &Checkpoint) -> Option<Digest> {
    if let Memory::Saved { init, .. } = checkpoint.memory { Some(init) } else { None }
}
