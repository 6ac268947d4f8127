//! A foreground client's stdin and stdout.

use std::sync::Arc;

use tendle_api::{
    Version,
    run::{InputTaken, Position},
    session::Target,
};
use tendle_core::{Context, Owner, Result, lifecycle::State};
use tendle_keeper::spool;

use crate::{
    Engine,
    session::{Order, Session, View},
};

/// Reads a session's frames. While it does, a program that outruns it waits.
pub struct OutputReader {
    session: Arc<Session>,
    /// Where the next frame starts.
    pub offset: u64,
}

impl Engine {
    pub fn output(&self, caller: Owner, target: &Target, from: u64) -> Result<OutputReader> {
        let session = self.find(caller, target)?;
        let oldest =
            spool::segments(&session.spool()).doing("read the session's output")?.first().copied();
        let offset = from.max(oldest.unwrap_or(0));
        session.reader_at.send_replace(Some(offset));
        Ok(OutputReader { session, offset })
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
        session.until(|view| !view.input_backlog).await?;
        session.ask(Order::Input { offset: Some(at.offset), last: at.last, bytes }).await?;
        let closed = session.view.borrow().input_closed;
        Ok(InputTaken { schema_version: Version, closed })
    }
}

impl OutputReader {
    /// The next whole frames. `None` once all are read and the session has ended, or a budget has paused it.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>> {
        let is_quiet = |view: &View| {
            matches!(view.record.state, State::Paused { breach: Some(_), .. })
                || view.record.state.name().is_idle()
        };
        let view = self.session.until(|view| view.spooled > self.offset || is_quiet(view)).await?;
        let chunk =
            spool::read(&self.session.spool(), self.offset).doing("read the session's output")?;
        if chunk.bytes.is_empty() && is_quiet(&view) {
            return Ok(None);
        }
        self.offset = if chunk.bytes.is_empty() { view.spooled } else { chunk.end() };
        self.session.reader_at.send_replace(Some(self.offset));
        Ok(Some(chunk.bytes))
    }
}

impl Drop for OutputReader {
    fn drop(&mut self) {
        self.session.reader_at.send_replace(None);
    }
}
