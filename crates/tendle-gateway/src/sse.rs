//! Splits a stream of server-sent events, keeping each event's bytes.

use crate::MAX_BODY_BYTES;

pub enum Piece<'a> {
    /// An event with its closing blank line.
    Event(&'a [u8]),
    /// The LF of a CRLF whose CR closed the last event.
    Tail(&'a [u8]),
}

#[derive(Default)]
pub struct Splitter {
    unfinished: Vec<u8>,
    in_line: bool,
    after_cr: bool,
}

impl Splitter {
    pub fn unfinished(&self) -> &[u8] {
        &self.unfinished
    }

    /// Returns false if an event has grown past the limit.
    pub fn feed(&mut self, bytes: &[u8], mut take: impl FnMut(Piece)) -> bool {
        let (mut event_start, mut line_start) = (0, 0);
        for at in memchr::memchr2_iter(b'\r', b'\n', bytes) {
            let has_text = self.in_line || at > line_start;
            let ends_crlf = self.after_cr && !has_text && bytes[at] == b'\n';
            (self.in_line, self.after_cr, line_start) = (false, bytes[at] == b'\r', at + 1);
            let piece = &bytes[event_start..=at];
            if has_text || (ends_crlf && (piece.len() > 1 || !self.unfinished.is_empty())) {
                continue;
            } else if ends_crlf {
                take(Piece::Tail(piece));
            } else if self.unfinished.is_empty() {
                take(Piece::Event(piece));
            } else {
                self.unfinished.extend(piece);
                take(Piece::Event(&std::mem::take(&mut self.unfinished)));
            }
            event_start = at + 1;
        }
        self.in_line |= line_start < bytes.len();
        self.unfinished.extend(&bytes[event_start..]);
        self.unfinished.len() <= MAX_BODY_BYTES
    }
}

/// The event's data, if it has any.
pub fn data(event: &[u8]) -> Option<std::borrow::Cow<'_, [u8]>> {
    let mut start = 0;
    let ends = memchr::memchr2_iter(b'\r', b'\n', event).chain([event.len()]);
    let lines = ends.map(|end| &event[std::mem::replace(&mut start, end + 1)..end]);
    let mut fields = lines.filter_map(|line| line.strip_prefix(b"data:")).map(<[u8]>::trim_ascii);
    let mut data = std::borrow::Cow::Borrowed(fields.next()?);
    for more in fields {
        data.to_mut().push(b'\n');
        data.to_mut().extend(more);
    }
    Some(data)
}
