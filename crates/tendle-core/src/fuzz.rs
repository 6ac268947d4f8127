//! What must hold whatever a program prints, and whatever a spool holds.

use crate::{
    Moment,
    output::{Frame, Stream},
    usage_line::{MARKER, Malformed, Scanner},
};

#[test]
fn usage_lines_are_found_as_if_the_output_came_whole() {
    let seed = "noise\n  KTESIO_USAGE {\"sequence\":1,\"input_tokens\":5,\"output_tokens\":2}\r\n\
        KTESIO_USAGE{\"sequence\":2,\"input_tokens\":9,\"output_tokens\":0,\"cached_tokens\":10,\"model\":\"é\"}\nKTESIO";
    tendle_fuzz::run(&[seed], 64 << 10, |output| {
        let lines = output.split_inclusive(|byte| *byte == b'\n');
        let marked =
            lines.filter_map(|it| it.strip_suffix(b"\n")?.trim_ascii_start().strip_prefix(MARKER));
        let expected = marked.map(|json| serde_json::from_slice(json).or(Err(Malformed)));
        let (mut scanner, mut found) = (Scanner::default(), Vec::new());
        tendle_fuzz::pieces(output).for_each(|piece| scanner.feed(piece, |line| found.push(line)));
        assert_eq!(found, Vec::from_iter(expected));
        assert!(found.iter().flatten().all(|line| line.tokens().cache_read <= line.tokens().input));
    });
}

#[test]
fn frames_are_written_back_as_they_were_read() {
    let mut seed = Vec::new();
    for (stream, payload) in
        [(Stream::Out, &b"one\n"[..]), (Stream::Entry, b"{}"), (Stream::Err, b"")]
    {
        Frame { stream, at: Moment(1), payload }.encode(&mut seed);
    }
    tendle_fuzz::run(&[seed], 16 << 10, |spool| {
        let mut again = Vec::new();
        Frame::all(spool).for_each(|frame| frame.encode(&mut again));
        assert_eq!(again, spool[..Frame::whole_length(spool)]);
        let half = &spool[..spool.len() / 2];
        assert!(Frame::all(half).eq(Frame::all(spool).take(Frame::all(half).count())));
    });
}
