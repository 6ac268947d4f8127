//! What ends a wait early: a line on stdin from a command, or a gate's answer.

use std::{cell::RefCell, collections::BTreeSet, future::pending, io};

use tendle_api::approval::Watch;
use tendle_client::exec::chunks;
use tendle_core::Name;
use tokio::sync::{Mutex, mpsc::Receiver};

use super::Pilot;

#[derive(Default)]
pub struct Bell {
    input: Mutex<Option<Receiver<io::Result<Vec<u8>>>>>,
    /// The gates that waited when they were last asked.
    pub gates: RefCell<BTreeSet<Name>>,
}

impl Pilot<'_> {
    pub async fn rung(&self) {
        let typed = async {
            let mut input = self.bell.input.lock().await;
            if input.get_or_insert_with(|| chunks(io::stdin())).recv().await.is_none() {
                pending().await
            }
        };
        let ids: Vec<_> = self.bell.gates.borrow().iter().map(Name::to_string).collect();
        let (session, watch) = (self.session(), Watch { waiting: ids.join(",") });
        let answer = self.daemon.ask(async |client| client.gates(&session, &watch).await);
        tokio::select! {
            () = typed => {}
            _ = answer, if !ids.is_empty() => drop(self.bell.gates.take()),
        }
    }
}
