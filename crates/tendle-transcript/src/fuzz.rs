//! What must hold whatever an agent writes.

use tendle_api::transcript::Line;
use tendle_core::{
    Moment,
    output::{Frame, Stream},
};

use crate::{Typesetter, last_page};

const ANSWERS: [&str; 4] = [
    "# Plan\nIt is **two** `steps`, ~~or~~ *more*:\n\n1. one\n   - [x] 日本\n2. two\n\n> said\n\n---\n",
    "```diff\n--- a\n+++ b\n@@ -1 +1,2 @@\n-old\n+new\n```\n\n\tindented\tcode\n<div>\n&#27;[2J",
    "| a | 日本 |\n|--:|:-:|\n| 100 | __b__ |\nTitle\n===\n[link](https://example.com/x) ![a][b]\n",
    "[b]: http://example.com\n\n10%\r\x1b[31m20%\x1b[0m\r\n\u{202e}",
];

fn frame(stream: Stream, payload: &[u8]) -> Frame<'_> {
    Frame { stream, at: Moment(0), payload }
}

/// What a front end has after a page for each batch of frames.
fn shown<'a>(is_agent: bool, batches: impl IntoIterator<Item = Vec<Frame<'a>>>) -> Vec<Line> {
    let (mut typesetter, mut lines) = (Typesetter::new(is_agent), Vec::<Line>::new());
    for batch in batches {
        batch.into_iter().for_each(|frame| typesetter.feed(frame));
        let page = typesetter.page();
        for span in page.lines.iter().flat_map(|line| &line.spans) {
            assert!(!span.text.contains(|c: char| c.is_control() || c == '\u{202e}'), "{span:?}");
            assert!(!span.link || span.text.starts_with("http"), "{span:?}");
        }
        lines.truncate(lines.len() - page.retract as usize);
        lines.extend(page.lines);
    }
    lines
}

#[test]
fn an_answer_is_safe_and_the_same_however_it_arrives() {
    tendle_fuzz::run(&ANSWERS, 4 << 20, |text| {
        for is_agent in [false, true] {
            let pieces = tendle_fuzz::pieces(text).map(|piece| vec![frame(Stream::Out, piece)]);
            let streamed = shown(is_agent, pieces);
            // A link's definition does not reach a block that has been settled without it.
            if !text.is_empty() && !text.windows(2).any(|pair| pair == b"]:") {
                assert_eq!(streamed, shown(is_agent, [vec![frame(Stream::Out, text)]]));
            }
        }
    });
}

#[test]
fn any_spool_gives_safe_pages() {
    let mut seed = Vec::new();
    let tool = tendle_core::agent::Entry::ToolEnded {
        summary: "edit".into(),
        has_failed: true,
        output: ANSWERS[1].into(),
    };
    frame(Stream::Entry, &serde_json::to_vec(&tool).unwrap()).encode(&mut seed);
    for (stream, text) in
        [Stream::Out, Stream::Note, Stream::Out, Stream::Err].into_iter().zip(ANSWERS)
    {
        frame(stream, text.as_bytes()).encode(&mut seed);
    }
    tendle_fuzz::run(&[seed], 4 << 20, |spool| {
        let end = spool.len() as u64 * 3 / 4;
        for is_agent in [false, true] {
            shown(is_agent, Frame::all(spool).map(|frame| vec![frame]));
            let (start, frames) = last_page(spool, 0, end, is_agent);
            assert!(start + frames.iter().map(|it| it.size() as u64).sum::<u64>() <= end);
            shown(is_agent, [frames]);
        }
    });
}
