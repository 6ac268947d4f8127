//! The thread that has the database, so that the daemon's own never waits for a disk.

use std::{sync::mpsc, thread};

use rusqlite::Connection;
use tendle_core::{Context, Result};
use tendle_store::database;
use tokio::sync::oneshot;

type Job = Box<dyn FnOnce(&mut Connection) + Send>;

pub struct Clerk(mpsc::Sender<Job>);

impl Clerk {
    pub fn start(mut sql: Connection) -> Result<Self> {
        let (jobs, queue) = mpsc::channel::<Job>();
        let thread = thread::Builder::new().name("accounts".into());
        thread.spawn(move || queue.iter().for_each(|job| job(&mut sql))).doing("start a thread")?;
        Ok(Self(jobs))
    }

    /// Runs `work` in one transaction. It is queued by this call, not by the future, so the disk
    /// changes in the same order as memory, and also when the client has left.
    pub fn ask<T, Work>(&self, work: Work) -> impl Future<Output = Result<T>> + use<T, Work>
    where
        T: Send + 'static,
        Work: FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    {
        let (reply, answer) = oneshot::channel();
        let _ = self.0.send(Box::new(move |sql| {
            let outcome = sql.transaction().and_then(|transaction| {
                let value = work(&transaction)?;
                transaction.commit().map(|()| value)
            });
            let outcome = outcome.map_err(database::failure);
            if let Err(Err(error)) = reply.send(outcome) {
                tracing::error!("a change to the accounts was not stored: {error}");
            }
        }));
        async { answer.await.map_err(database::damaged)? }
    }
}
