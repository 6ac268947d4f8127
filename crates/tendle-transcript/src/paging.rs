//! Finds where a page begins, so that a long log is read from its end.

use tendle_core::output::{Frame, HEADER_BYTES, Stream};

const PAGE_LINES: usize = 1000;
const PAGE_BYTES: u64 = 128 << 10;
/// Markdown is read from its beginning, so a page may be this many times longer to hold a whole answer.
const STRETCH: usize = 4;
/// How much of the spool to give [`last_page`].
pub const LOOKBACK_BYTES: u64 = (STRETCH as u64 + 1) * PAGE_BYTES;

/// The frames of the page that ends at `end`, and where it begins. `bytes` are the spool's from `offset` on.
///
/// A page begins at a frame or after a newline within one, so the first and last frame may be cut.
pub fn last_page(bytes: &[u8], mut offset: u64, end: u64, is_agent: bool) -> (u64, Vec<Frame<'_>>) {
    let mut frames = Vec::new();
    for frame in Frame::all(bytes) {
        let room = end.saturating_sub(offset + HEADER_BYTES as u64).min(frame.payload.len() as u64);
        if offset + frame.size() as u64 <= end || (room > 0 && is_text(&frame)) {
            frames.push((offset, Frame { payload: &frame.payload[..room as usize], ..frame }));
        }
        offset += frame.size() as u64;
    }
    let start = find_start(&frames, is_agent).or(frames.first().map(|(at, _)| *at)).unwrap_or(end);
    let frames = frames.into_iter().filter(|(at, frame)| at + frame.size() as u64 > start);
    let from_start = |(at, frame): (u64, _)| {
        let Frame { payload, .. } = frame;
        Frame {
            payload: &payload[start.saturating_sub(at + HEADER_BYTES as u64) as usize..],
            ..frame
        }
    };
    (start, frames.map(from_start).collect())
}

/// Whether someone who follows, and has `unread` bytes to go that begin with `next`, is better off with the last page.
pub fn is_flood(next: &[u8], unread: u64) -> bool {
    let text = Frame::all(next).filter(is_text);
    let lines: usize = text.map(|frame| memchr::memchr_iter(b'\n', frame.payload).count()).sum();
    unread > LOOKBACK_BYTES || lines > STRETCH * PAGE_LINES
}

fn is_text(frame: &Frame) -> bool {
    matches!(frame.stream, Stream::Out | Stream::Err)
}

fn find_start(frames: &[(u64, Frame)], is_agent: bool) -> Option<u64> {
    let end = frames.last().map(|(at, frame)| at + frame.size() as u64)?;
    let pages =
        |lines: usize, at: u64| (lines / PAGE_LINES).max(((end - at) / PAGE_BYTES) as usize);
    let (mut lines, mut within_answer) = (0, None);
    for (at, frame) in frames.iter().rev() {
        if is_text(frame) {
            for newline in memchr::memrchr_iter(b'\n', frame.payload) {
                let next = at + (HEADER_BYTES + newline + 1) as u64;
                match pages(lines, next) {
                    0 => {}
                    1..STRETCH if is_agent => _ = within_answer.get_or_insert(next),
                    _ => return within_answer.or(Some(next)),
                }
                lines += 1;
            }
        } else {
            lines += 1 + memchr::memmem::find_iter(frame.payload, br"\n").count();
        }
        match pages(lines, *at) {
            STRETCH.. => return within_answer.or(Some(*at)),
            1.. if is_agent && !is_text(frame) => return Some(*at),
            _ => {}
        }
    }
    None
}
