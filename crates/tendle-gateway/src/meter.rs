//! Reads usage out of a reply as it passes.

use bytes::Bytes;
use serde_json::value::RawValue;

use crate::{
    MAX_BODY_BYTES,
    dialect::{Dialect, Reading, Seen},
    sse::{self, Piece, Splitter},
};

/// Why a reply is not what the provider's API promises.
pub type Garbage = &'static str;

enum Shape {
    Document {
        parts: Vec<Bytes>,
        size: usize,
        has_begun: bool,
    },
    /// `hiding` drops the usage chunk that the client did not ask for, since many cannot take one.
    Events {
        splitter: Splitter,
        hiding: bool,
        hid_last: bool,
        any_understood: bool,
    },
}

pub struct Meter {
    dialect: &'static dyn Dialect,
    shape: Shape,
    pub reading: Reading,
}

impl Meter {
    pub fn for_document(dialect: &'static dyn Dialect) -> Self {
        let shape = Shape::Document { parts: Vec::new(), size: 0, has_begun: false };
        Self { dialect, shape, reading: Reading::default() }
    }

    pub fn for_events(dialect: &'static dyn Dialect, hiding: bool) -> Self {
        let shape = Shape::Events {
            splitter: Splitter::default(),
            hiding,
            hid_last: false,
            any_understood: false,
        };
        Self { dialect, shape, reading: Reading::default() }
    }

    /// Whether the client has been sent only whole events, so that another can follow.
    pub fn is_between_events(&self) -> bool {
        matches!(&self.shape, Shape::Events { splitter, hiding, .. } if *hiding || splitter.unfinished().is_empty())
    }

    /// Returns what the client is to get of `bytes`.
    pub fn feed(&mut self, bytes: Bytes) -> Result<Bytes, Garbage> {
        match &mut self.shape {
            Shape::Document { parts, size, has_begun } => {
                match bytes.trim_ascii_start().first().filter(|_| !*has_begun) {
                    Some(b'{' | b'[') => *has_begun = true,
                    Some(_) => return Err("its reply is not JSON"),
                    None => {}
                }
                *size += bytes.len();
                self.reading.written_bytes = *size as u64;
                if *size <= MAX_BODY_BYTES {
                    // A copy, since a small part would pin the connection's whole buffer.
                    parts.push(Bytes::copy_from_slice(&bytes));
                }
                Ok(bytes)
            }
            Shape::Events { splitter, hiding, hid_last, any_understood } => {
                let mut shown = Vec::new();
                let within_limit = splitter.feed(&bytes, |piece| {
                    if let Piece::Event(event) = piece {
                        let seen = read_event(self.dialect, event, &mut self.reading);
                        *any_understood |= seen.is_some();
                        *hid_last = seen == Some(Seen::OnlyUsage);
                    }
                    let (Piece::Event(raw) | Piece::Tail(raw)) = piece;
                    if *hiding && !*hid_last {
                        shown.extend(raw);
                    }
                });
                let shown = if *hiding { shown.into() } else { bytes };
                within_limit.then_some(shown).ok_or("an event of its stream is larger than 64 MiB")
            }
        }
    }

    /// The reply has ended in good order. Returns what was still held back.
    pub fn finish(&mut self) -> Result<Bytes, Garbage> {
        let mut rest = Bytes::new();
        match &mut self.shape {
            // Too large to keep: it passed whole, and is charged an estimate.
            Shape::Document { size, .. } if *size > MAX_BODY_BYTES => {}
            Shape::Document { parts, .. } => {
                let json = if parts.len() == 1 {
                    parts.remove(0)
                } else {
                    std::mem::take(parts).concat().into()
                };
                read_document(self.dialect, &json, &mut self.reading)
                    .or(Err("its reply is not the JSON of this API"))?;
            }
            Shape::Events { splitter, hiding, any_understood, .. } => {
                // Some servers leave out the last blank line.
                let last = splitter.unfinished();
                let seen = read_event(self.dialect, last, &mut self.reading);
                if seen.is_none() && sse::data(last).is_some() {
                    return Err("its stream ended inside an event");
                }
                if seen.is_none() && !*any_understood {
                    return Err("its stream held no event of this API");
                }
                if *hiding && seen != Some(Seen::OnlyUsage) {
                    rest = Bytes::copy_from_slice(last);
                }
            }
        }
        self.reading.has_ended = true;
        Ok(rest)
    }
}

fn read_event(dialect: &dyn Dialect, event: &[u8], reading: &mut Reading) -> Option<Seen> {
    // Gemini breaks off a stream with an error that is JSON alone, and no event.
    let bare = || event.trim_ascii_start().starts_with(b"{").then_some(event.into());
    let data = sse::data(event).or_else(bare)?;
    if *data == *b"[DONE]" {
        (reading.is_final, reading.has_ended) = (true, true);
        return Some(Seen::Other);
    }
    dialect.read(&data, reading).ok()
}

fn read_document(
    dialect: &dyn Dialect,
    json: &[u8],
    reading: &mut Reading,
) -> serde_json::Result<()> {
    if json.trim_ascii_start().starts_with(b"[") {
        // Gemini streams this way without `alt=sse`.
        for chunk in serde_json::from_slice::<Vec<&RawValue>>(json)? {
            dialect.read(chunk.get().as_bytes(), reading)?;
        }
    } else {
        dialect.read(json, reading)?;
    }
    reading.is_final = true;
    if reading.has_error {
        // What was counted as output is the error.
        reading.written_bytes = 0;
    }
    Ok(())
}

#[cfg(test)]
pub mod tests;
