//! Files on their way into a sandbox, and its changes on their way out.

use std::{fs::File, path::Path, sync::Arc};

use tendle_api::{Client, run::Upload, session::Target};
use tendle_core::{Code, Context, Digest, Result};
use tendle_snapshot::{Listing, Progress};
use tendle_workspace::ChangeSet;
use tokio_util::io::SyncIoBridge;

use crate::remote::Remote;

/// A proxy may cut off every one.
const MAX_UPLOADS: u32 = 20;

impl Remote {
    /// Another upload from the same `source` sends only what has changed.
    pub async fn upload(&self, files: Arc<(Listing, Progress)>, source: &Path) -> Result<Digest> {
        let upload = Upload { source: source.to_string_lossy().into() };
        let attempt = async || {
            let mut stream = SyncIoBridge::new(self.connect().await?.upload(&upload).await?);
            let files = files.clone();
            let send = tokio::task::spawn_blocking(move || files.0.send(&mut stream, &files.1));
            send.await.doing("send the workspace")?
        };
        let mut tries = 1..MAX_UPLOADS;
        loop {
            match attempt().await {
                Err(error) if error.code == Code::Unreachable && tries.next().is_some() => {
                    drop(self.live().await?)
                }
                outcome => return outcome,
            }
        }
    }

    /// A nameless file for what a session sends. It is not in /tmp, which may be memory.
    pub fn spool(&self) -> Result<File> {
        self.home.make()?;
        tempfile::tempfile_in(&self.home.0).doing("make a file in the state directory")
    }

    pub async fn changes(&self, session: &Target) -> Result<ChangeSet> {
        let receive = async |client: &mut Client| {
            let mut spool = self.spool()?;
            client.changes(session, &mut spool).await.map(|()| spool)
        };
        ChangeSet::read(self.persist(receive).await?)
    }
}
