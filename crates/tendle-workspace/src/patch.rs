//! Changes in git's patch format. What is written is UTF-8, and cannot drive a terminal.

mod binary;

use std::{
    fmt::Write as _,
    io::{self, Write},
    os::unix::ffi::OsStrExt,
    path::Path,
};

use tendle_core::lines::{self, Edit, hunks};
use tendle_core::shown::is_active;

use crate::change_set::{Change, Content};

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// For `git apply`. Text that is not safe to show goes as binary.
    Exact,
    /// For a person. Unsafe bytes are spelt out, and binary files only named.
    Readable,
}

type Sides<'a> = [Option<&'a Content>; 2];

/// `None` if either is binary.
fn texts(sides: Sides) -> io::Result<Option<(Vec<u8>, Vec<u8>)>> {
    let [old, new] = sides.map(|side| side.map_or(Ok(Some(Vec::new())), Content::text));
    Ok(old?.zip(new?))
}

impl Change {
    /// How many lines were added and how many removed. `None` for a binary file.
    pub fn count_lines(&self) -> io::Result<Option<(usize, usize)>> {
        Ok(texts([self.old.as_ref(), self.new.as_ref()])?.map(|(old, new)| {
            let sum =
                |(added, removed), edit: Edit| (added + edit.new.len(), removed + edit.old.len());
            lines::edits(&old, &new).into_iter().fold((0, 0), sum)
        }))
    }

    pub fn write_patch(&self, style: Style, out: &mut dyn Write) -> io::Result<()> {
        match [self.old.as_ref(), self.new.as_ref()] {
            // The format cannot turn a file into a symlink in one step.
            [Some(old), Some(new)] if old.node.is_link != new.node.is_link => {
                write_file(&self.path, [Some(old), None], style, out)?;
                write_file(&self.path, [None, Some(new)], style, out)
            }
            sides => write_file(&self.path, sides, style, out),
        }
    }
}

fn write_file(path: &Path, sides: Sides, style: Style, out: &mut dyn Write) -> io::Result<()> {
    let (a, b) = (quoted(&Path::new("a").join(path)), quoted(&Path::new("b").join(path)));
    writeln!(out, "diff --git {a} {b}")?;
    let mode = |content: &Content| match (content.node.is_link, content.is_executable()) {
        (true, _) => 120000,
        (_, true) => 100755,
        _ => 100644,
    };
    match sides.map(|side| side.map(mode)) {
        [None, Some(new)] => writeln!(out, "new file mode {new}")?,
        [Some(old), None] => writeln!(out, "deleted file mode {old}")?,
        [Some(old), Some(new)] if old != new => writeln!(out, "old mode {old}\nnew mode {new}")?,
        _ => {}
    }
    if let [Some(old), Some(new)] = sides
        && old.is_same(new)?
    {
        return Ok(());
    }
    let [a, b] =
        [(sides[0], &a), (sides[1], &b)].map(|(side, name)| side.map_or("/dev/null", |_| name));
    match (texts(sides)?.map(|(old, new)| hunks(&old, &new)), style) {
        (Some(hunks), _) if hunks.is_empty() => Ok(()),
        (Some(hunks), _) if is_safe(&hunks) => {
            write!(out, "--- {a}\n+++ {b}\n").and_then(|()| out.write_all(&hunks))
        }
        (Some(hunks), Style::Readable) => write!(out, "--- {a}\n+++ {b}\n{}", spelt_out(&hunks)),
        (None, Style::Readable) => writeln!(out, "Binary files {a} and {b} differ"),
        (_, Style::Exact) => binary::write(sides, out),
    }
}

/// `rest` starts with `c`.
fn is_safe_at(c: char, rest: &str) -> bool {
    !is_active(c) || matches!(c, '\n' | '\t' | '\x0c') || rest.starts_with("\r\n")
}

fn is_safe(text: &[u8]) -> bool {
    str::from_utf8(text)
        .is_ok_and(|text| text.char_indices().all(|(at, c)| is_safe_at(c, &text[at..])))
}

fn spelt_out(text: &[u8]) -> String {
    let mut shown = String::new();
    for chunk in text.utf8_chunks() {
        for (at, c) in chunk.valid().char_indices() {
            match is_safe_at(c, &chunk.valid()[at..]) {
                true => shown.push(c),
                false => shown.extend(c.escape_default()),
            }
        }
        shown.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    shown
}

/// As it is, or if that could be misread, in quotes with git's escapes.
pub fn quoted(path: &Path) -> String {
    let is_plain = |c| !is_active(c) && !matches!(c, ' ' | '"' | '\\');
    if let Some(text) = path.to_str().filter(|text| text.chars().all(is_plain)) {
        return text.into();
    }
    let mut text = String::from('"');
    for &byte in path.as_os_str().as_bytes() {
        let _ = match byte {
            b'"' | b'\\' => write!(text, "\\{}", char::from(byte)),
            b' '..=b'~' => text.write_char(byte.into()),
            _ => write!(text, "\\{byte:03o}"),
        };
    }
    text + "\""
}
