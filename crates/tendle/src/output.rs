//! Printing. Text that came from an agent or a provider cannot drive the terminal.

use std::io::{self, Write};

use serde::Serialize;
pub use tendle_core::shown::{brief, cost, exact, literal, safe};
use tendle_core::{Context, Result, output::whole_characters};
use unicode_width::UnicodeWidthStr;

/// What a shell reports for a command that SIGPIPE ended.
pub const BROKEN_PIPE: u8 = 141;
/// The same for SIGINT.
pub const INTERRUPTED: u8 = 130;

/// Text that arrives in pieces, which may split a character or an escape sequence.
#[derive(Default)]
pub struct Words {
    stripper: anstream::adapter::StripBytes,
    partial: Vec<u8>,
    is_in_line: bool,
}

impl Words {
    pub fn pass(&mut self, bytes: &[u8]) -> String {
        self.partial.extend(self.stripper.strip_next(bytes).flatten());
        let length = whole_characters(&self.partial).len();
        let whole: Vec<_> = self.partial.drain(..length).collect();
        self.is_in_line = whole.last().map_or(self.is_in_line, |last| *last != b'\n');
        String::from_utf8_lossy(&whole).split('\n').map(safe).collect::<Vec<_>>().join("\n")
    }

    pub fn end_line(&mut self) -> &'static str {
        if std::mem::take(self).is_in_line { "\n" } else { "" }
    }
}

/// Each line of `text` made safe, with `indent` before it.
pub fn indented(text: &str, indent: &str) -> String {
    text.lines().map(|line| format!("{indent}{}\n", exact(line))).collect()
}

pub fn json_line(document: &impl Serialize) -> String {
    serde_json::to_string(document).expect("documents have only string keys") + "\n"
}

pub fn to_stdout(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
            std::process::exit(BROKEN_PIPE.into())
        }
        outcome => outcome.doing("write to stdout"),
    }
}

/// If stderr fails, there is nowhere left to say so.
pub fn to_stderr(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn notice_line(text: &str) -> String {
    format!("tendle: {}\n", safe(text))
}

pub fn notice(text: &str) {
    to_stderr(&notice_line(text));
}

/// Columns, each as wide as its widest cell.
pub fn table(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<_>> =
        rows.into_iter().map(|row| row.iter().map(|cell| safe(cell)).collect()).collect();
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let width = |column| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.width()).max()
    };
    let widths: Vec<_> = (0..columns).filter_map(width).collect();
    let line = |row: &Vec<String>| {
        let padded = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| cell.clone() + &" ".repeat(width + 2 - cell.width()));
        padded.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// A table under the given headings.
pub fn headed<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    table([headings.map(String::from)].into_iter().chain(rows).map(Vec::from))
}

/// Prints documents as JSON or as text.
#[derive(Clone, Copy)]
pub struct Printer {
    pub json: bool,
}

impl Printer {
    pub fn print<T: Serialize>(self, document: &T, text: impl FnOnce(&T) -> String) -> Result<()> {
        to_stdout(&if self.json { json_line(document) } else { text(document) })
    }

    /// A part of a stream: one line each.
    pub fn print_each<T: Serialize>(
        self,
        documents: &[T],
        text: impl Fn(&T) -> String,
    ) -> Result<()> {
        let line =
            |document| if self.json { json_line(document) } else { safe(&text(document)) + "\n" };
        to_stdout(&documents.iter().map(line).collect::<String>())
    }
}
