//! Comparing and merging texts, a line at a time.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

const CONTEXT_LINES: usize = 3;

/// Lines of the old text, and those of the new one that replace them.
#[derive(Clone)]
pub struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Each with its line ending, so that CRLF and a missing last newline survive.
pub fn split(text: &[u8]) -> Vec<&[u8]> {
    imara_diff::sources::byte_lines(text).collect()
}

pub fn edits(old: &[u8], new: &[u8]) -> Vec<Edit> {
    let input = InternedInput::new(old, new);
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_lines(&input);
    let range = |lines: Range<u32>| lines.start as usize..lines.end as usize;
    diff.hunks().map(|hunk| Edit { old: range(hunk.before), new: range(hunk.after) }).collect()
}

/// In the unified format. The library's own printer misnumbers a first hunk that begins in lines 5 to 7.
pub fn hunks(old: &[u8], new: &[u8]) -> Vec<u8> {
    let edits = edits(old, new);
    let (old, new, mut out) = (split(old), split(new), Vec::new());
    for group in
        edits.chunk_by(|first, second| second.old.start - first.old.end <= 2 * CONTEXT_LINES)
    {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let before = first.old.start.min(CONTEXT_LINES);
        let after = (old.len() - last.old.end).min(CONTEXT_LINES);
        let span = |start: usize, end: usize| {
            let count = end + after - (start - before);
            format!("{},{count}", start - before + usize::from(count > 0))
        };
        let (from, to) = (span(first.old.start, last.old.end), span(first.new.start, last.new.end));
        out.extend(format!("@@ -{from} +{to} @@\n").bytes());
        let mut next = first.old.start - before;
        for edit in group {
            mark(b' ', &old[next..edit.old.start], &mut out);
            mark(b'-', &old[edit.old.clone()], &mut out);
            mark(b'+', &new[edit.new.clone()], &mut out);
            next = edit.old.end;
        }
        mark(b' ', &old[next..next + after], &mut out);
    }
    out
}

fn mark(sign: u8, lines: &[&[u8]], out: &mut Vec<u8>) {
    for line in lines {
        out.push(sign);
        out.extend(*line);
        if !line.ends_with(b"\n") {
            out.extend(b"\n\\ No newline at end of file\n");
        }
    }
}

/// `None` if the two sides differ on the same or on neighbouring lines, which git refuses too.
pub fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let mut replacements = Vec::new();
    for side in [ours, theirs] {
        let lines = split(side);
        replacements
            .extend(edits(base, side).into_iter().map(|edit| (edit.old, lines[edit.new].concat())));
    }
    replacements.sort_by_key(|(old, _)| (old.start, old.end));
    replacements.dedup();
    if replacements.array_windows().any(|[first, second]| first.0.end >= second.0.start) {
        return None;
    }
    let (base, mut merged, mut next) = (split(base), Vec::new(), 0);
    for (old, new) in replacements {
        merged.extend(base[next..old.start].concat());
        merged.extend(new);
        next = old.end;
    }
    merged.extend(base[next..].concat());
    Some(merged)
}

#[cfg(test)]
mod tests {
    fn merge(base: &str, ours: &str, theirs: &str) -> Option<String> {
        let merged = super::merge(base.as_bytes(), ours.as_bytes(), theirs.as_bytes());
        merged.map(|bytes| String::from_utf8(bytes).unwrap())
    }

    #[test]
    fn edits_apart_are_both_kept_and_a_shared_one_counts_once() {
        let merged =
            merge("a\r\nb\r\nc\r\nd\r\ne", "A\r\nb\r\nC\r\nd\r\ne", "a\r\nb\r\nC\r\nd\r\nE");
        assert_eq!(merged.as_deref(), Some("A\r\nb\r\nC\r\nd\r\nE"));
    }

    #[test]
    fn a_hunk_names_the_line_that_it_begins_in() {
        let hunks = super::hunks(b"1\n2\n3\n4\n5\n6\n", b"1\n2\n3\n4\n5\nsix\n");
        assert_eq!(hunks, b"@@ -3,4 +3,4 @@\n 3\n 4\n 5\n-6\n+six\n");
    }

    #[test]
    fn edits_that_touch_conflict() {
        assert_eq!(merge("a\nb\n", "A\nb\n", "a\nB\n"), None);
        assert_eq!(merge("a\n", "a\nours\n", "a\ntheirs\n"), None);
        assert_eq!(merge("", "ours\n", "theirs\n"), None);
    }
}
