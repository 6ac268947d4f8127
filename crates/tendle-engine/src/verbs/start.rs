//! Starting a session that exists, and talking to its program.

use std::{collections::BTreeMap, time::Duration};

use tendle_api::{
    run::{MAX_INPUT_BYTES, Send, Start},
    session::{Show, Target},
};
use tendle_core::{
    Code, Error, Owner, Result,
    lifecycle::{Exit, State},
    manifest::Hook,
};
use tendle_store::Program;
use tokio::time::timeout;

use crate::{Engine, session::Order};

const SEND_PATIENCE: Duration = Duration::from_secs(5);
/// A terminal that a person types at drops the rest of a longer line.
const MAX_TYPED_BYTES: usize = 4095;

/// What a conformance run needs to know about a program.
pub struct Probe {
    /// How each hook ended when it last ran, or `None` while it runs.
    pub hooks: BTreeMap<Hook, Option<Exit>>,
    pub unread_input: u64,
}

impl Engine {
    /// Returns once the program has started.
    pub async fn start(&self, caller: Owner, target: &Target, start: Start) -> Result<Show> {
        self.order(caller, target, Order::Start(start)).await
    }

    /// Writes a line to the program's stdin.
    pub async fn send(
        &self,
        caller: Owner,
        target: &Target,
        Send { mut text }: Send,
    ) -> Result<Show> {
        let session = self.find(caller, target)?;
        let (record, name) = (session.record(), &session.scope.name);
        if session.is_agent {
            return Err(session.is_no_terminal());
        }
        if record.state != State::Running {
            return Err(session.wrong_state("send text to"));
        }
        session.require("interaction", |manifest| manifest.interaction)?;
        // A terminal's Enter key sends a carriage return, and programs that read keys expect it.
        text.truncate(text.strip_suffix('\n').map_or(text.len(), str::len));
        text.push(if record.terminal().is_some() { '\r' } else { '\n' });
        let is_typed = record.terminal().is_some()
            || (record.foreground
                && matches!(record.program, Program::Command { terminal_input: true, .. }));
        let most = if is_typed { MAX_TYPED_BYTES } else { MAX_INPUT_BYTES };
        if text.len() > most {
            return Err(Error::new(
                Code::TooLarge,
                format!("session '{name}' takes {most} bytes at a time"),
                "send less",
            ));
        }
        let deaf = |code, cause| {
            Error::new(
                code,
                format!("the program of session '{name}' {cause}"),
                format!("see `tendle logs {name}`"),
            )
        };
        let view = timeout(SEND_PATIENCE, session.until(|view| !view.input_backlog)).await;
        if view
            .map_err(|_| {
                deaf(Code::TimedOut, "has not read its earlier input, so nothing was sent")
            })??
            .input_closed
        {
            return Err(deaf(Code::Unsupported, "has no stdin any more"));
        }
        session.ask(Order::Input { offset: None, last: false, bytes: text.into() }).await?;
        let view = session.view.borrow().clone();
        match view.input_closed && view.record.state == State::Running {
            true => Err(deaf(Code::Unsupported, "has closed its stdin")),
            false => Ok(self.present_at(&session, &view)),
        }
    }

    pub async fn probe(&self, caller: Owner, target: &Target) -> Result<Probe> {
        let session = self.find(caller, target)?;
        session.ask(Order::Flush).await?;
        let view = session.view.borrow();
        Ok(Probe { hooks: view.hooks.clone(), unread_input: view.unread_input })
    }
}
