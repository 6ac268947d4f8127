//! A session's spool as lines of text.

use std::{io, path::Path, sync::Arc};

use tendle_api::{
    Version,
    logs::{Line, Query, Source},
    session::Target,
};
use tendle_core::{
    Context, Moment, Owner, Result,
    agent::Entry,
    output::{Frame, Joiner, Stream},
};
use tendle_keeper::spool::{self, Chunk};

use crate::{Engine, session::Session};

/// A longer line is shown in pieces.
const MAX_LINE_BYTES: usize = 64 << 10;

/// A line before it is text.
struct Raw<'a> {
    source: Source,
    at: Moment,
    /// The offset just after its last byte.
    position: u64,
    bytes: &'a [u8],
}

/// Puts the lines of all streams in one order.
#[derive(Default)]
struct Assembler {
    /// For stdout and stderr: the unfinished line, and when and where it was last added to.
    unfinished: [(Joiner, Moment, u64); 2],
}

impl Assembler {
    fn feed(&mut self, chunk: &Chunk, mut emit: impl FnMut(Raw)) {
        let mut position = chunk.start;
        for frame @ Frame { stream, at, payload } in Frame::all(&chunk.bytes) {
            position += frame.size() as u64;
            let (source, index) = match stream {
                Stream::Out => (Source::Out, 0),
                Stream::Err => (Source::Err, 1),
                Stream::Entry => {
                    // The agent's words end where it turns to something else.
                    self.finish(&mut emit);
                    for line in serde_json::from_slice(payload).iter().flat_map(Entry::lines) {
                        emit(Raw {
                            source: Source::Transcript,
                            at,
                            position,
                            bytes: line.as_bytes(),
                        });
                    }
                    continue;
                }
                Stream::Screen => continue,
                Stream::Note | Stream::Notice => {
                    emit(Raw { source: Source::Engine, at, position, bytes: payload });
                    continue;
                }
            };
            let (joiner, last_at, last_position) = &mut self.unfinished[index];
            if !payload.is_empty() {
                (*last_at, *last_position) = (at, position);
            }
            joiner.feed(payload, MAX_LINE_BYTES, |bytes, after| {
                emit(Raw { source, at: *last_at, position: position - after as u64, bytes });
            });
        }
    }

    fn finish(&mut self, mut emit: impl FnMut(Raw)) {
        for (source, (joiner, at, position)) in
            [Source::Out, Source::Err].into_iter().zip(std::mem::take(&mut self.unfinished))
        {
            let bytes = joiner.unfinished();
            if !bytes.is_empty() {
                emit(Raw { source, at, position, bytes });
            }
        }
    }
}

pub struct LogReader {
    session: Arc<Session>,
    query: Query,
    assembler: Assembler,
    /// `None` once everything has been read.
    offset: Option<u64>,
    /// Lines to pass over, to leave the tail.
    surplus: u64,
    /// Where the spool ended at first. A busy program must not keep a plain read going for ever.
    first_end: u64,
}

impl Engine {
    pub async fn logs(&self, caller: Owner, target: &Target, query: Query) -> Result<LogReader> {
        let session = self.find(caller, target)?;
        let directory = session.spool();
        let plan = tokio::task::spawn_blocking(move || plan(&directory, query)).await;
        let (offset, surplus, first_end) = plan.doing("read the log")?.doing("read the log")?;
        Ok(LogReader {
            session,
            query,
            assembler: Assembler::default(),
            offset: Some(offset),
            surplus,
            first_end,
        })
    }
}

fn is_wanted(query: &Query, line: &Raw) -> bool {
    query.since.is_none_or(|since| line.at >= since)
        && query.after.is_none_or(|after| line.position > after)
}

/// The wanted lines from `offset` on, and where the spool ends.
fn count(directory: &Path, mut offset: u64, query: &Query) -> io::Result<(u64, u64)> {
    let (mut assembler, mut lines, give_up) =
        (Assembler::default(), 0, offset + 2 * spool::RETAINED_BYTES);
    let mut tally = |line: Raw| lines += u64::from(is_wanted(query, &line));
    loop {
        let chunk = spool::read(directory, offset)?;
        assembler.feed(&chunk, &mut tally);
        offset = chunk.end();
        if chunk.bytes.is_empty() || offset > give_up {
            break;
        }
    }
    if !query.follow {
        assembler.finish(tally);
    }
    Ok((lines, offset))
}

/// Where to start reading, how many lines to pass over, and where the spool ends.
fn plan(directory: &Path, query: Query) -> io::Result<(u64, u64, u64)> {
    let segments = spool::segments(directory)?;
    let from_end =
        |back: usize| segments.get(segments.len().saturating_sub(back)).copied().unwrap_or(0);
    let Some(tail) = query.tail else {
        // One segment earlier, where the first wanted line may have begun.
        let later = segments.iter().filter(|start| **start > query.after.unwrap_or(0)).count();
        return Ok((from_end(later + 2), 0, count(directory, from_end(1), &query)?.1));
    };
    let mut back = 1;
    loop {
        let (lines, end) = count(directory, from_end(back), &query)?;
        // Each stream's first line in a segment may lack its beginning.
        if lines >= tail.saturating_add(2) || back >= segments.len() {
            return Ok((from_end(back), lines.saturating_sub(tail), end));
        }
        back *= 2;
    }
}

impl LogReader {
    /// The next lines, perhaps none. `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<Line>>> {
        let Some(offset) = self.offset else { return Ok(None) };
        let mut may_grow = false;
        if self.query.follow {
            let has_news = |view: &crate::session::View| {
                view.spooled > offset || view.record.state.name().is_idle()
            };
            may_grow = !self.session.until(has_news).await?.record.state.name().is_idle();
        }
        let mut chunk = spool::read(&self.session.spool(), offset).doing("read the log")?;
        if !self.query.follow {
            chunk.bytes.truncate(self.first_end.saturating_sub(chunk.start) as usize);
        }
        let mut lines = Vec::new();
        let mut keep = |line: Raw| {
            if !is_wanted(&self.query, &line) {
                return;
            }
            let Some(surplus) = self.surplus.checked_sub(1) else {
                let bytes = line
                    .bytes
                    .strip_suffix(b"\r\n")
                    .or(line.bytes.strip_suffix(b"\n"))
                    .unwrap_or(line.bytes);
                let (instance, text) =
                    (self.session.scope.name.clone(), String::from_utf8_lossy(bytes).into());
                let (stream, at, position) = (line.source, line.at.to_string(), line.position);
                return lines.push(Line {
                    schema_version: Version,
                    instance,
                    stream,
                    at,
                    text,
                    of_agent: self.session.is_agent,
                    position,
                });
            };
            self.surplus = surplus;
        };
        self.assembler.feed(&chunk, &mut keep);
        self.offset = match chunk.bytes.is_empty() {
            false => Some(chunk.end()),
            true if may_grow => Some(self.session.view.borrow().spooled),
            true => None,
        };
        if self.offset.is_none() {
            self.assembler.finish(keep);
        }
        tokio::task::yield_now().await;
        Ok(Some(lines))
    }
}
