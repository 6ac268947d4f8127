//! Shows one turn of a transcript: the agent's words on stdout, and what it does on stderr.

use tendle_api::{Client, run::Follow, session::Target};
use tendle_core::{
    Result,
    agent::Entry,
    output::{Frame, Stream},
};

use crate::output::{Printer, Words, notice, safe, to_stderr, to_stdout};

/// Of the reply in `--json`. The whole of it is in the log.
const MAX_KEPT_BYTES: usize = 16 << 20;

pub struct Reply {
    instruction: String,
    offset: u64,
    is_ours: bool,
    words: Words,
    kept: Vec<u8>,
    out: Printer,
}

impl Reply {
    pub fn new(instruction: String, offset: u64, out: Printer) -> Self {
        Self { instruction, offset, is_ours: false, words: Words::default(), kept: Vec::new(), out }
    }

    /// Up to `end`, or for as long as the session can go on by itself. Safe to cancel.
    pub async fn show(&mut self, client: &mut Client, target: &Target, end: u64) -> Result<()> {
        if self.offset >= end {
            return Ok(());
        }
        let mut output = client
            .output(
                target,
                Follow { offset: self.offset, lossy: true, until_parked: end != u64::MAX },
            )
            .await?;
        while self.offset < end
            && let Some(frames) = output.next().await?
        {
            Frame::all(&frames).try_for_each(|frame| self.take(frame))?;
            self.offset = output.offset;
        }
        Ok(())
    }

    fn take(&mut self, Frame { stream, payload, .. }: Frame) -> Result<()> {
        match (stream, serde_json::from_slice(payload).ok().filter(|_| stream == Stream::Entry)) {
            (_, Some(Entry::Instruction { id, .. })) => self.is_ours = id == self.instruction,
            (_, Some(Entry::Outcome { id, .. })) => self.is_ours &= id != self.instruction,
            (_, Some(entry)) if self.is_ours => {
                self.end_line()?;
                entry
                    .lines()
                    .iter()
                    .filter(|_| !self.out.json)
                    .for_each(|line| to_stderr(&(safe(line) + "\n")));
            }
            (Stream::Out, _) if self.is_ours && self.out.json => self
                .kept
                .extend(payload.iter().take(MAX_KEPT_BYTES.saturating_sub(self.kept.len()))),
            (Stream::Out, _) if self.is_ours => to_stdout(&self.words.pass(payload))?,
            // An earlier instruction's request for approval holds this one up too.
            (Stream::Notice, _) if !self.out.json => {
                self.end_line().map(|()| notice(&String::from_utf8_lossy(payload)))?
            }
            _ => {}
        }
        Ok(())
    }

    fn end_line(&mut self) -> Result<()> {
        self.kept.extend(self.kept.last().filter(|last| **last != b'\n').map(|_| b'\n'));
        to_stdout(self.words.end_line())
    }

    /// Returns what was kept for `--json`.
    pub fn finish(mut self) -> Result<String> {
        self.end_line().map(|()| String::from_utf8_lossy(&self.kept).trim_end().into())
    }
}
