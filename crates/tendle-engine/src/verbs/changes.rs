//! What a session has changed in its workspace, and how much of that the original has.
//!
//! It is read from the store: our code on the host follows no path that a session made.

use std::{
    io::{self, Write},
    path::Path,
};

use tendle_api::{
    Failure, Version,
    changes::{Changes, Destination, Span},
    session::Target,
};
use tendle_core::{
    Code, Error, Moment, Owner, Result,
    event::EventKind,
    output::{Frame, MAX_PAYLOAD_BYTES, Stream},
};
use tendle_snapshot::Change;
use tendle_store::SessionRecord;
use tendle_workspace::{compare, write_changes};
use tokio::sync::mpsc;

use crate::{Engine, session::Order};

const WAITING_FRAMES: usize = 16;

/// Sends what is written as frames of one stream.
struct Framer<'a>(&'a mpsc::Sender<Vec<u8>>, Stream);

impl Write for Framer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (payload, mut frame) = (&bytes[..bytes.len().min(MAX_PAYLOAD_BYTES)], Vec::new());
        Frame { stream: self.1, at: Moment(0), payload }.encode(&mut frame);
        self.0.blocking_send(frame).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(payload.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Engine {
    /// The frames of a stream of [`Changes`]. If reading them fails, the last frame is the error.
    pub async fn changes(&self, caller: Owner, target: &Target) -> Result<mpsc::Receiver<Vec<u8>>> {
        let session = self.find(caller, target)?;
        // Taken first, so that the base outlives an apply that moves on from it meanwhile.
        let lease = self.snapshots.lease();
        let record = session.record();
        let sandbox = session.sandbox(&record)?;
        let (origin, from) = (sandbox.origin, sandbox.applied);
        let (to, _) = self.current_tree(&session).await?;
        let changes =
            self.with_store(&session, move |store, _, _| compare(store, origin, from, to)).await?;
        check_size(&record, &changes)?;
        self.note_tree(caller, to, 0);
        let header = Changes {
            schema_version: Version,
            id: record.id,
            instance: record.name.clone(),
            workspace: sandbox.workspace.clone(),

            span: Span { from, to },
            files: Vec::new(),
        };
        let (store, (sender, frames)) = (self.snapshots.clone(), mpsc::channel(WAITING_FRAMES));
        tokio::task::spawn_blocking(move || {
            let _lease = lease;
            let mut out =
                io::BufWriter::with_capacity(MAX_PAYLOAD_BYTES, Framer(&sender, Stream::Out));
            if let Err(error) = write_changes(&store, header, &changes, &mut out) {
                let failure = serde_json::to_vec(&Failure::from(error)).unwrap_or_default();
                let _ = Framer(&sender, Stream::Err).write(&failure);
            }
        });
        Ok(frames)
    }

    pub fn destination(&self, caller: Owner, target: &Target) -> Result<Destination> {
        let session = self.find(caller, target)?;
        let record = session.record();
        let sandbox = session.sandbox(&record)?;
        let original = sandbox.is_copy.then(|| sandbox.workspace.clone());
        Ok(Destination {
            schema_version: Version,
            id: record.id,
            instance: record.name.clone(),
            original,
        })
    }

    /// Makes the end of `span` the base of later changes. Safe to repeat.
    pub async fn mark_applied(
        &self,
        caller: Owner,
        target: &Target,
        span: Span,
    ) -> Result<Destination> {
        let session = self.find(caller, target)?;
        let (_lease, record) = (self.snapshots.lease(), session.record());
        if session.sandbox(&record)?.applied != span.to {
            self.check_tree(caller, span.to)?;
            // Nothing has kept the tree since it was sent. If it is still there, this pins it.
            let keep = self.with_store(&session, move |store, _, _| {
                store.find(span.to, Path::new("")).and_then(|_| store.sync())
            });
            keep.await?;
            session.ask(Order::Edit(Box::new(move |record| advance(record, span)))).await?;
        }
        self.store.sync().await?;
        self.destination(caller, target)
    }
}

fn advance(record: &mut SessionRecord, span: Span) -> Result<(EventKind, String)> {
    let Some(sandbox) = record.sandbox.as_mut().filter(|it| it.applied == span.from) else {
        let message = format!("other changes of session '{}' were applied meanwhile", record.name);
        return Err(Error::new(
            Code::Conflict,
            message,
            format!("run `tendle diff {}`", record.name),
        ));
    };
    sandbox.applied = span.to;
    Ok((EventKind::WorkspaceApplied, format!("its changes were applied to {}", sandbox.workspace)))
}

/// A sparse file costs a session nothing, and would fill the client's disk.
fn check_size(record: &SessionRecord, changes: &[Change]) -> Result<()> {
    let size = |change: &Change| change.new.map_or(0, |item| item.size);
    let total = changes.iter().map(size).fold(0, u64::saturating_add);
    let is_too_large = total > record.config.settings().max_workspace_bytes;
    let Some(largest) = changes.iter().filter(|_| is_too_large).max_by_key(|it| size(it)) else {
        return Ok(());
    };
    let (name, path, mebibytes) = (&record.name, &largest.path, total.div_ceil(1 << 20));
    let message = format!(
        "the changes of session '{name}' hold {mebibytes} MiB, more than workspace.max_size; \
         the largest is {path:?}"
    );
    let hint = format!(
        "add it to the session's .gitignore, or run `tendle config set {name} workspace.max_size {mebibytes}M`"
    );
    Err(Error::new(Code::WorkspaceTooLarge, message, hint))
}
