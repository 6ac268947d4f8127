//! Saving a session, and going on from what was saved.

use std::sync::atomic::Ordering::Relaxed;

use tendle_api::{
    Version,
    checkpoint::{Choice, Extent, List, Progress, Restored, Saved},
    session::Target,
};
use tendle_core::{Owner, Result, checkpoint::Cause};

use crate::{
    Engine,
    session::{Order, Session, Woken},
    supervisor::Then,
};

impl Engine {
    pub async fn save(&self, caller: Owner, target: &Target) -> Result<Saved> {
        self.saved(caller, target, Cause::Save, Then::GoOn).await
    }

    /// Returns once the checkpoint is durable and the processes have ended.
    pub async fn park(&self, caller: Owner, target: &Target, extent: Extent) -> Result<Saved> {
        let then = if extent.files_only { Then::ParkFiles } else { Then::Park };
        self.saved(caller, target, Cause::Park, then).await
    }

    async fn saved(
        &self,
        caller: Owner,
        target: &Target,
        cause: Cause,
        then: Then,
    ) -> Result<Saved> {
        let session = self.find(caller, target)?;
        let checkpoint = (&session.obtain(|reply| Order::Save(cause, then, reply)).await?).into();
        Ok(Saved { schema_version: Version, checkpoint, instance: self.present(&session).instance })
    }

    /// Lets a paused session go on, or wakes a parked one.
    pub async fn resume(&self, caller: Owner, target: &Target, extent: Extent) -> Result<Restored> {
        let session = self.find(caller, target)?;
        Ok(self.restored(&session, session.resume(extent.files_only, None).await?))
    }

    pub async fn restore(
        &self,
        caller: Owner,
        target: &Target,
        choice: Choice,
    ) -> Result<Restored> {
        let session = self.find(caller, target)?;
        let woken = session.obtain(|reply| Order::Restore(choice, reply)).await?;
        // A power cut must not bring back what has been replaced.
        self.store.sync().await.map(|()| self.restored(&session, woken))
    }

    fn restored(&self, session: &Session, Woken { holds, reason, undo }: Woken) -> Restored {
        let (undo, instance) = (undo.as_ref().map(Into::into), self.present(session).instance);
        Restored { schema_version: Version, restored: holds, reason, undo, instance }
    }

    pub fn checkpoints(&self, caller: Owner, target: &Target) -> Result<List> {
        let session = self.find(caller, target)?;
        let view = session.view.borrow();
        session.sandbox(&view.record)?;
        Ok(List {
            schema_version: Version,
            checkpoints: view.checkpoints.iter().map(Into::into).collect(),
        })
    }

    pub async fn delete_checkpoint(
        &self,
        caller: Owner,
        target: &Target,
        choice: Choice,
    ) -> Result<List> {
        self.order(caller, target, Order::DeleteCheckpoint(choice.checkpoint)).await?;
        self.checkpoints(caller, target)
    }

    pub fn progress(&self, caller: Owner, target: &Target) -> Result<Progress> {
        let counts = &self.find(caller, target)?.progress;
        let (files, bytes) = (counts.files.load(Relaxed), counts.bytes.load(Relaxed));
        Ok(Progress { schema_version: Version, files, bytes })
    }
}
