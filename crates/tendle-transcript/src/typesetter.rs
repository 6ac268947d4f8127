//! Takes frames, and gives pages of lines.

use std::mem::take;

use tendle_api::{
    Version,
    transcript::{Form, Line, Page, Role},
};
use tendle_core::{
    Moment,
    output::{Frame, Joiner, Stream, whole_characters},
    shown::safe,
};

use crate::{entry, line::plain, prose::Prose};

/// A longer line is shown in pieces.
const MAX_LINE_BYTES: usize = 8 << 10;

#[derive(Default)]
pub struct Typesetter {
    is_agent: bool,
    /// Since the last page.
    settled: Vec<Line>,
    /// The last page's lines that may yet change.
    provisional: Vec<Line>,
    prose: Option<Prose>,
    stdout: Joiner,
    stderr: Joiner,
}

/// What a terminal would leave of a line, such as the last state of a progress bar.
fn visible(line: &[u8]) -> String {
    let line = String::from_utf8_lossy(line);
    line.trim_end_matches('\n').rsplit('\r').map(safe).find(|it| !it.is_empty()).unwrap_or_default()
}

impl Typesetter {
    pub fn new(is_agent: bool) -> Self {
        Self { is_agent, ..Self::default() }
    }

    pub fn feed(&mut self, Frame { stream, at, payload }: Frame) {
        match stream {
            Stream::Out | Stream::Err => self.text(stream, at, payload),
            Stream::Entry => {
                let entry = serde_json::from_slice(payload);
                self.record(at, entry.iter().flat_map(entry::lines));
            }
            Stream::Note | Stream::Notice => {
                let note = String::from_utf8_lossy(payload);
                // A front end has keys and buttons for that.
                let note =
                    note.rsplit_once("; run `tendle approve ").map_or(&*note, |(what, _)| what);
                self.record(at, entry::each(Role::Note, Form::Text, note));
            }
            Stream::Screen => {}
        }
    }

    /// What has changed since the last one.
    pub fn page(&mut self) -> Page {
        let mut provisional = Vec::new();
        let [stdout, stderr] =
            [&self.stdout, &self.stderr].map(|it| visible(whole_characters(it.unfinished())));
        match &mut self.prose {
            Some(prose) => {
                prose.settle(&mut self.settled);
                prose.rest(&stdout, &mut provisional);
            }
            None => provisional.extend(entry::each(Role::Stdout, Form::Code, &stdout)),
        }
        provisional.extend(entry::each(Role::Stderr, Form::Code, &stderr));

        let mut lines = take(&mut self.settled);
        lines.extend(provisional.iter().cloned());
        let before = std::mem::replace(&mut self.provisional, provisional);
        let kept = before.iter().zip(&lines).take_while(|(old, new)| old == new).count();
        lines.drain(..kept);
        Page {
            schema_version: Version,
            is_fresh: false,
            earlier: None,
            retract: (before.len() - kept) as u64,
            lines,
        }
    }

    fn joiner(&mut self, stream: Stream) -> &mut Joiner {
        if stream == Stream::Out { &mut self.stdout } else { &mut self.stderr }
    }

    fn text(&mut self, stream: Stream, at: Moment, payload: &[u8]) {
        if self.is_agent && stream == Stream::Out {
            self.prose.get_or_insert_with(|| Prose::new(at));
        }
        let mut joiner = take(self.joiner(stream));
        joiner.feed(payload, MAX_LINE_BYTES, |line, _| self.end_line(stream, line));
        *self.joiner(stream) = joiner;
    }

    /// A line on stderr goes above the open block of an answer, and so splits no sentence.
    fn end_line(&mut self, stream: Stream, line: &[u8]) {
        let text = visible(line);
        match (stream, &mut self.prose) {
            (Stream::Out, Some(prose)) => prose.push(&text, &mut self.settled),
            (Stream::Out, None) => self.settled.push(plain(Role::Stdout, Form::Code, &text)),
            (_, prose) => {
                prose.iter_mut().for_each(|prose| prose.settle(&mut self.settled));
                self.settled.push(plain(Role::Stderr, Form::Code, &text));
            }
        }
    }

    /// An answer ends where the agent turns to something else.
    fn record(&mut self, at: Moment, lines: impl Iterator<Item = Line>) {
        if let Some(prose) = self.prose.take() {
            prose.rest(&visible(take(&mut self.stdout).unfinished()), &mut self.settled);
        }
        let first = self.settled.len();
        self.settled.extend(lines);
        let first = self.settled.get_mut(first).filter(|line| line.role != Role::Detail);
        first.into_iter().for_each(|line| line.at = Some(at.to_string()));
    }
}
