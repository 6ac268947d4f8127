//! A backup of every owner's state, while their sessions run.

use std::{
    io::{self, BufWriter, Write},
    sync::Arc,
    time::Duration,
};

use futures_util::{StreamExt, stream};
use tendle_backup::{Files, Manifest, Stage};
use tendle_core::{Result, checkpoint::Cause, lifecycle::State};
use tokio::{runtime::Handle, sync::mpsc};

use crate::{
    Engine,
    files::blocking,
    session::{Order, Session},
    supervisor::Then,
};

/// Each dumps a program's memory to disk.
const SAVES_AT_ONCE: usize = 4;
const PIECE_BYTES: usize = 256 << 10;
const PIECES_AHEAD: usize = 4;
/// A reader that has stalled must not keep the next backup out.
const READER_PATIENCE: Duration = Duration::from_secs(60);

impl Engine {
    /// Returns the archive in pieces, once its moment is fixed. It holds the secrets of every
    /// owner, so whoever calls this decides who may have it.
    pub async fn backup(self: &Arc<Self>) -> Result<mpsc::Receiver<Vec<u8>>> {
        let (engine, runtime) = (self.clone(), Handle::current());
        let (stage, manifest) = blocking(move || {
            let stage = Stage::new(&engine.options.home)?;
            let manifest = engine.snapshots.without_collection(|| {
                let manifest = runtime.block_on(engine.save_all())?;
                stage.fix(&engine.snapshots).map(|()| manifest)
            })?;
            Ok((stage, manifest))
        })
        .await?;
        let (sender, pieces) = mpsc::channel(PIECES_AHEAD);
        let outlet = Outlet { sender: Some(sender), runtime: Handle::current() };
        tokio::task::spawn_blocking(move || {
            if let Err(error) =
                stage.write(&manifest, BufWriter::with_capacity(PIECE_BYTES, outlet))
            {
                tracing::error!("a backup failed: {}", error.message);
            }
        });
        Ok(pieces)
    }

    /// One session that cannot be saved is no reason to have no backup of the rest.
    async fn save_all(self: &Arc<Self>) -> Result<Manifest> {
        let mut sessions: Vec<_> = self.sessions.lock().values().cloned().collect();
        sessions.retain(|it| it.record().sandbox.is_some() && !it.record().state.is_parked());
        let mut manifest =
            Manifest { version: env!("CARGO_PKG_VERSION").into(), ..Manifest::default() };
        let mut saves = stream::iter(&sessions)
            .map(|session| async move { (session, self.save_for_backup(session).await) })
            .buffered(SAVES_AT_ONCE);
        while let Some((session, (files, lack))) = saves.next().await {
            let (id, name) = (session.scope.session, &session.scope.name);
            manifest.files.extend(files.map(|files| (id, files)));
            manifest.warnings.extend(lack.map(|lack| format!("session '{name}' (@{id}) {lack}")));
        }
        manifest.at = self.now();
        self.store.flush().await.map(|()| manifest)
    }

    /// Also says what the backup lacks of it.
    async fn save_for_backup(&self, session: &Arc<Session>) -> (Option<Files>, Option<String>) {
        let without_memory = |cause: &str| format!("is in the backup without its memory: {cause}");
        let mut lack = None;
        if matches!(session.record().state, State::Running | State::Paused { .. }) {
            match session.obtain(|reply| Order::Save(Cause::Backup, Then::GoOn, reply)).await {
                Ok(saved) => {
                    let files = Files { tree: saved.files, checkpoint: Some(saved.number) };
                    return (Some(files), saved.reason().map(without_memory));
                }
                Err(error) => lack = Some(without_memory(&error.message)),
            }
        }
        match self.current_tree(session).await {
            Ok((tree, _)) => (Some(Files { tree, checkpoint: None }), lack),
            Err(error) => {
                (None, Some(format!("is in the backup as it was last saved: {}", error.message)))
            }
        }
    }
}

struct Outlet {
    /// `None` once the reader is given up.
    sender: Option<mpsc::Sender<Vec<u8>>>,
    runtime: Handle,
}

impl Write for Outlet {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let gone = || io::Error::other("its reader has left or stalled");
        let sender = self.sender.take().ok_or_else(gone)?;
        let piece = bytes.to_vec();
        // As a task, which ends with the runtime. A timer on this thread would panic then.
        let send =
            async move { sender.send_timeout(piece, READER_PATIENCE).await.map(|()| sender) };
        let sent = self.runtime.block_on(self.runtime.spawn(send));
        self.sender = Some(sent.ok().and_then(Result::ok).ok_or_else(gone)?);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
