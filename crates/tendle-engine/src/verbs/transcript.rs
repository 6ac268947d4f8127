//! A session's spool as pages of styled lines.

use std::{io, path::Path, sync::Arc, time::Duration};

use tendle_api::{
    session::Target,
    transcript::{Page, Query},
};
use tendle_core::{Context, Owner, Result, output::Frame};
use tendle_keeper::spool;
use tendle_transcript::{LOOKBACK_BYTES, Typesetter, is_flood, last_page};

use crate::{Engine, engine::no_session, files::blocking, pulse::Pace, session::Session};

/// Between two pages, of which the first skipped a flood.
const FLOOD_PACE: Duration = Duration::from_millis(100);

pub struct TranscriptReader {
    session: Arc<Session>,
    first: Option<Page>,
    /// `None` unless it follows.
    place: Option<Place>,
    pace: Pace,
}

struct Place {
    typesetter: Typesetter,
    offset: u64,
}

/// Setting a page takes milliseconds, which model calls must not wait for.
async fn aside<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T> {
    blocking(|| work().doing("read the log")).await
}

impl Engine {
    pub async fn transcript(
        &self,
        caller: Owner,
        target: &Target,
        query: Query,
    ) -> Result<TranscriptReader> {
        let session = self.find(caller, target)?;
        let (directory, is_agent) = (session.spool(), session.is_agent);
        // Beyond this, an agent's log may have what a crash left uncommitted.
        let committed = if is_agent { session.view.borrow().spooled } else { u64::MAX };
        let end = query.before.unwrap_or(u64::MAX).min(committed);
        let (page, place) = aside(move || page_before(&directory, end, is_agent)).await?;
        let place = (query.follow && query.before.is_none()).then_some(place);
        Ok(TranscriptReader { session, first: Some(page), place, pace: Pace::default() })
    }
}

fn page_before(directory: &Path, end: u64, is_agent: bool) -> io::Result<(Page, Place)> {
    let segments = spool::segments(directory)?;
    let from = end.min(segments.last().copied().unwrap_or(0)).saturating_sub(LOOKBACK_BYTES);
    // Only the start of a segment is known to be that of a frame.
    let segment = segments.iter().rfind(|start| **start <= from).copied().unwrap_or(0);
    let mut read = spool::read(directory, segment)?;
    while read.end() < end {
        match spool::read(directory, read.end())? {
            next if next.bytes.is_empty() => break,
            next if next.start == read.end() => read.bytes.extend(next.bytes),
            after_a_gap => read = after_a_gap,
        }
        // A busy program must not keep this going for ever.
        if read.end() > from + spool::RETAINED_BYTES / 8 {
            break;
        }
    }
    let offset = end.min(read.end());
    let (start, frames) = last_page(&read.bytes, read.start, offset, is_agent);
    let mut typesetter = Typesetter::new(is_agent);
    frames.into_iter().for_each(|frame| typesetter.feed(frame));
    let earlier = segments.first().is_some_and(|oldest| *oldest < start).then_some(start);
    Ok((Page { is_fresh: true, earlier, ..typesetter.page() }, Place { typesetter, offset }))
}

fn page_after(
    directory: &Path,
    mut place: Place,
    end: u64,
    is_agent: bool,
) -> io::Result<(Page, Place)> {
    let mut chunk = spool::read(directory, place.offset)?;
    chunk.bytes.truncate(end.saturating_sub(chunk.start) as usize);
    if is_flood(&chunk.bytes, end - place.offset) {
        return page_before(directory, end, is_agent);
    }
    Frame::all(&chunk.bytes).for_each(|frame| place.typesetter.feed(frame));
    place.offset = if chunk.bytes.is_empty() { end } else { chunk.end() };
    Ok((place.typesetter.page(), place))
}

impl TranscriptReader {
    /// `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<Page>>> {
        if let Some(first) = self.first.take() {
            return Ok(Some(vec![first]));
        }
        while let Some(place) = self.place.take() {
            self.pace.wait().await;
            let spooled = self.session.until(|view| view.spooled > place.offset).await?.spooled;
            let (directory, is_agent) = (self.session.spool(), self.session.is_agent);
            let read = aside(move || page_after(&directory, place, spooled, is_agent)).await;
            // A session's files are removed before the session is.
            let (page, place) = read.map_err(|error| match self.session.spool().exists() {
                true => error,
                false => no_session(&self.session.scope.name),
            })?;
            self.place = Some(place);
            self.pace.rest(if page.is_fresh { FLOOD_PACE } else { Pace::USUAL });
            if page.is_fresh || page.retract > 0 || !page.lines.is_empty() {
                return Ok(Some(vec![page]));
            }
        }
        Ok(None)
    }
}
