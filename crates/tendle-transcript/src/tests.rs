use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use tendle_api::transcript::{Form, Line, Role};
use tendle_core::{
    Moment,
    agent::{Entry, ToolKind},
    output::{Frame, Stream},
};

use crate::{Typesetter, last_page};

fn frame(stream: Stream, payload: &[u8]) -> Frame<'_> {
    Frame { stream, at: Moment(0), payload }
}

fn at_once<'a>(is_agent: bool, frames: impl IntoIterator<Item = Frame<'a>>) -> Vec<Line> {
    let mut typesetter = Typesetter::new(is_agent);
    frames.into_iter().for_each(|frame| typesetter.feed(frame));
    typesetter.page().lines
}

/// What a front end has after a page for each frame, and how many lines it was sent.
fn streamed(text: &str, step: usize) -> (Vec<Line>, usize) {
    let (mut typesetter, mut lines, mut sent) = (Typesetter::new(true), Vec::new(), 0);
    for piece in text.as_bytes().chunks(step) {
        typesetter.feed(frame(Stream::Out, piece));
        let page = typesetter.page();
        lines.truncate(lines.len() - page.retract as usize);
        sent += page.lines.len();
        lines.extend(page.lines);
    }
    (lines, sent)
}

fn answer(text: &str) -> Vec<Line> {
    at_once(true, [frame(Stream::Out, text.as_bytes())])
}

fn text(line: &Line) -> String {
    line.spans.iter().fold(line.lead.clone(), |all, span| all + &span.text)
}

fn sketch(lines: &[Line]) -> Vec<String> {
    lines.iter().map(|line| format!("{}|{}", line.form, text(line))).collect()
}

#[test]
fn markdown_becomes_lines() {
    let lines = answer(
        "# Plan\nIt is **two** `steps`:\n\n1. one\n   more\n   - [x] inner\n2. two\n\n> said\n\n---\n\
         ```diff\n-old\n+new\n```\n\n| a | 日本 |\n|--:|---|\n| 100 | b |\n\n\tindented\tcode",
    );
    let expected = [
        "heading|Plan",
        "text|",
        "text|It is two steps:",
        "text|",
        "text|1. one",
        "text|   more",
        "text|   • [x] inner",
        "text|2. two",
        "text|",
        "quote|said",
        "text|",
        "rule|",
        "text|",
        "removed|-old",
        "added|+new",
        "text|",
        "code|  a │ 日本",
        "code|────┼─────",
        "code|100 │ b",
        "text|",
        "code|indented    code",
    ];
    assert_eq!(sketch(&lines), expected);
    assert!(lines[2].spans[1].strong && lines[2].spans[3].code);
    assert_eq!(lines.iter().filter(|line| line.at.is_some()).count(), 1);
}

#[test]
fn html_stays_text_and_a_link_shows_where_it_leads() {
    let lines = answer(
        "<script>x()</script>\n\n[bank.com](https://evil.test/a) [b](javascript://x.y/z) &#27;[2J\x1b[31m\u{202e}\n\n[c]: /hidden",
    );
    let expected = [
        "<script>x()</script>",
        "",
        "bank.com (https://evil.test/a) b (javascript://x.y/z) \\u{1b}[2J\\u{202e}",
        "",
        "[c]: /hidden",
    ];
    assert_eq!(lines.iter().map(text).collect::<Vec<_>>(), expected);
    let links = lines.iter().flat_map(|line| &line.spans).filter(|span| span.link);
    assert_eq!(links.map(|span| &span.text).collect::<Vec<_>>(), ["https://evil.test/a"]);
}

#[test]
fn names_and_sums_keep_their_marks() {
    let lines = answer("__init__.py has 2*3*4 and x**2+y**2 in src/*/*.rs, *not* **here**");
    assert_eq!(text(&lines[0]), "__init__.py has 2*3*4 and x**2+y**2 in src/*/*.rs, not here");
}

#[test]
fn a_tools_output_loses_its_fence_and_its_colours() {
    let output = "```console\n\x1b[31mno such file\n```".into();
    let entry =
        Entry::ToolEnded { summary: "execute: ls".into(), has_failed: true, output }.encode();
    let lines = at_once(true, [frame(Stream::Entry, &entry)]);
    assert_eq!(sketch(&lines), ["failed|failed: execute: ls", "code|no such file"]);
}

#[test]
fn a_removed_line_that_looks_like_a_head_is_still_removed() {
    let detail = "--- a.sql\n+++ a.sql\n@@ -1,2 +1 @@\n--- note\n kept\n--- b\n+++ b\n".into();
    let entry =
        Entry::Tool { kind: ToolKind::Edit, summary: "edit: a.sql".into(), detail }.encode();
    let forms: Vec<_> =
        at_once(true, [frame(Stream::Entry, &entry)]).iter().map(|it| it.form).collect();
    use Form::*;
    assert_eq!(forms, [Text, Hunk, Hunk, Hunk, Removed, Code, Hunk, Hunk]);
}

#[test]
fn a_program_shows_its_prompt_and_the_last_state_of_its_progress_bar() {
    let frames = [frame(Stream::Out, b"# 10%\r# 99%\r\nname? \xe6"), frame(Stream::Err, b"oops\n")];
    assert_eq!(sketch(&at_once(false, frames)), ["code|# 99%", "code|oops", "code|name? "]);
}

#[test]
fn stderr_splits_no_sentence() {
    let frames = [(Stream::Out, "one\n\n**tw"), (Stream::Err, "warning\n"), (Stream::Out, "o**")];
    let lines = at_once(true, frames.map(|(stream, text)| frame(stream, text.as_bytes())));
    let last = lines.last().unwrap();
    assert_eq!((last.role, text(last), last.spans[0].strong), (Role::Agent, "two".into(), true));
}

#[test]
fn a_long_block_of_code_stays_code_and_is_sent_about_once() {
    let code: String = (0..5000).map(|n| format!("# line {n}\n")).collect();
    let (lines, sent) = streamed(&format!("```sh\n{code}```\nafter"), 500);
    let mut expected: Vec<_> = code.lines().map(|line| format!("code|{line}")).collect();
    expected.extend(["text|".into(), "text|after".into()]);
    assert_eq!(sketch(&lines), expected);
    assert!(sent < 5500, "{sent}");
}

#[test]
fn deep_nesting_and_endless_lines_give_bounded_lines() {
    for unit in ["> ", "- ", "*a ", "[", "é", "|a"] {
        let lines = answer(&unit.repeat(20_000));
        assert!(lines.iter().all(|line| text(line).len() < 9 << 10), "{unit}");
    }
}

#[test]
fn pages_from_the_end_add_up_to_the_whole_log() {
    let note = |spool: &mut Vec<u8>| frame(Stream::Note, b"note").encode(spool);
    for (is_agent, lines_in_answer) in [(false, 9000), (true, 300), (true, 9000)] {
        let mut spool = Vec::new();
        for _ in 0..18_000 / lines_in_answer {
            let output: String = (0..lines_in_answer).map(|n| format!("line {n}\n")).collect();
            output.as_bytes().chunks(4096).for_each(|it| frame(Stream::Out, it).encode(&mut spool));
            note(&mut spool);
        }
        let (mut end, mut paged) = (spool.len() as u64, Vec::new());
        while end > 0 {
            let (start, frames) = last_page(&spool, 0, end, is_agent);
            let page = sketch(&at_once(is_agent, frames));
            assert!(start < end && page.len() <= 4000, "{} lines", page.len());
            paged.splice(..0, page);
            end = start;
        }
        assert_eq!(paged, sketch(&at_once(is_agent, Frame::all(&spool))));
    }
}

const PIECES: &[&str] = &[
    "\n",
    "\n",
    "\n\n",
    "word",
    " ",
    "  ",
    "日本",
    "**",
    "*",
    "`",
    "```",
    "# ",
    "- ",
    "1. ",
    "> ",
    "|",
    "---",
    "===",
    "[a](http://b.c)",
    "<b>",
    "\t",
    "\r",
    "\x1b[1m",
    "\x1b]0;",
    "\u{9b}",
    "&#7;",
    "~~",
];

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(9), failure_persistence: None, cases: 2000, ..Config::default() })]

    #[test]
    fn an_answer_is_the_same_however_it_arrives(pieces in prop::collection::vec(prop::sample::select(PIECES), 0..40), step in 1..9_usize) {
        let lines = answer(&pieces.concat());
        prop_assert!(!lines.iter().any(|line| text(line).contains(char::is_control)));
        prop_assert_eq!(sketch(&streamed(&pieces.concat(), step).0), sketch(&lines));
    }

    #[test]
    fn any_end_gives_a_page_before_it(end in 0..200_u64, is_agent: bool) {
        let mut spool = Vec::new();
        for stream in [Stream::Out, Stream::Note, Stream::Err, Stream::Entry] {
            frame(stream, "é\nlines\n".as_bytes()).encode(&mut spool);
        }
        let (start, frames) = last_page(&spool, 0, end, is_agent);
        prop_assert!(start + frames.iter().map(|it| it.size() as u64).sum::<u64>() <= end);
    }
}
