//! A foreground client's stdin and stdout.

use std::sync::Arc;

use tendle_api::{
    Version,
    run::{Follow, InputTaken, Position, Resize, Resized},
    session::Target,
};
use tendle_core::{Code, Context, Owner, Result};
use tendle_keeper::spool;

use crate::{
    Engine,
    session::{Order, Session, View},
};

/// Reads a session's frames. Unless it is lossy, a program that outruns it waits.
pub struct OutputReader {
    session: Arc<Session>,
    follow: Follow,
    /// Where the next frame starts.
    pub offset: u64,
}

impl Engine {
    pub fn output(&self, caller: Owner, target: &Target, follow: Follow) -> Result<OutputReader> {
        let session = self.find(caller, target)?;
        let oldest =
            spool::segments(&session.spool()).doing("read the session's output")?.first().copied();
        let offset = follow.offset.max(oldest.unwrap_or(0));
        let offset = if offset == u64::MAX { session.view.borrow().spooled } else { offset };
        let reader = OutputReader { session, follow, offset };
        reader.hold(Some(offset));
        Ok(reader)
    }

    /// Waits until the program has taken earlier input, so that little is ever held for it.
    pub async fn input(
        &self,
        caller: Owner,
        target: &Target,
        at: Position,
        bytes: Vec<u8>,
    ) -> Result<InputTaken> {
        let session = self.find(caller, target)?;
        loop {
            session.until(|view| !view.input_backlog && !view.record.state.is_parked()).await?;
            match give(&session, Some(at.offset), at.last, bytes.clone()).await {
                // A park or other input came between.
                Err(error) if error.code == Code::WrongState => {}
                outcome => return outcome,
            }
        }
    }

    /// Adds bytes to the program's input, as if they were typed.
    pub async fn type_in(
        &self,
        caller: Owner,
        target: &Target,
        bytes: Vec<u8>,
    ) -> Result<InputTaken> {
        let session = self.find(caller, target)?;
        session.require("interaction", |manifest| manifest.interaction)?;
        session.until(|view| !view.input_backlog).await?;
        give(&session, None, false, bytes).await
    }

    pub async fn resize(&self, caller: Owner, target: &Target, resize: Resize) -> Result<Resized> {
        let session = self.find(caller, target)?;
        let offset = session.view.borrow().spooled;
        session
            .ask(Order::Resize(resize))
            .await
            .map(|()| Resized { schema_version: Version, offset })
    }
}

async fn give(
    session: &Session,
    offset: Option<u64>,
    last: bool,
    bytes: Vec<u8>,
) -> Result<InputTaken> {
    session.ask(Order::Input { offset, last, bytes }).await?;
    let view = session.view.borrow();
    Ok(InputTaken {
        schema_version: Version,
        closed: view.input_closed && !view.record.state.is_parked(),
    })
}

impl OutputReader {
    fn hold(&self, from: Option<u64>) {
        if !self.follow.lossy {
            self.session.reader_at.send_replace(from);
        }
    }

    /// The next whole frames. `None` once all are read and the session has ended, or a budget has paused it.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>> {
        let is_quiet = |view: &View| {
            let state = &view.record.state;
            (state.held_by().is_some() && !view.is_parking)
                || state.name().is_idle()
                || (self.follow.until_parked && state.is_parked())
        };
        let view = self.session.until(|view| view.spooled > self.offset || is_quiet(view)).await?;
        let chunk =
            spool::read(&self.session.spool(), self.offset).doing("read the session's output")?;
        if chunk.bytes.is_empty() && is_quiet(&view) {
            return Ok(None);
        }
        self.offset = if chunk.bytes.is_empty() { view.spooled } else { chunk.end() };
        self.hold(Some(self.offset));
        Ok(Some(chunk.bytes))
    }
}

impl Drop for OutputReader {
    fn drop(&mut self) {
        self.hold(None);
    }
}
