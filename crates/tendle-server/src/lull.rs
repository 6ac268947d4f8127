//! The quiet after a burst of work.

use std::time::Duration;

use tokio::{sync::Notify, time::timeout};

use crate::Server;

const LULL: Duration = Duration::from_secs(1);
const LONGEST_BURST: Duration = Duration::from_secs(60);

static ANSWERED: Notify = Notify::const_new();

pub(crate) fn note_request() {
    ANSWERED.notify_one();
}

impl Server {
    /// Resolves a second after the last request or change, or after a busy minute.
    pub async fn next_lull(&self) {
        self.next_work().await;
        let lull = async { while timeout(LULL, self.next_work()).await.is_ok() {} };
        let _ = timeout(LONGEST_BURST, lull).await;
    }

    async fn next_work(&self) {
        tokio::select! {
            () = ANSWERED.notified() => {}
            () = self.engine.next_commit() => {}
        }
    }
}
