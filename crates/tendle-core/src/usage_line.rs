//! Finds `KTESIO_USAGE {…}` lines in a program's output.

use serde::Deserialize;

use crate::usage::Tokens;

pub const MARKER: &[u8] = b"KTESIO_USAGE";
const MAX_LINE_BYTES: usize = 16 * 1024;

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct UsageLine {
    pub sequence: u64,
    input_tokens: u64,
    output_tokens: u64,
    cached_tokens: Option<u64>,
    pub model: Option<String>,
}

impl UsageLine {
    pub fn tokens(&self) -> Tokens {
        let cache_read = self.cached_tokens.unwrap_or(0).min(self.input_tokens);
        Tokens { cache_read, ..Tokens::uncached(self.input_tokens, self.output_tokens) }
    }
}

/// Whether `text` can occur in a usage line as a count, or in the name of one.
pub fn could_be_syntax(text: &[u8]) -> bool {
    let names = b"sequence input_tokens output_tokens cached_tokens";
    text.iter().all(u8::is_ascii_digit) || memchr::memmem::find(names, text).is_some()
}

/// A line that has the marker and cannot be read.
#[derive(Debug, PartialEq)]
pub struct Malformed;

/// Splits output into lines, keeping no more of each than a usage line can take.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scanner {
    /// The start of the unfinished line.
    pub carry: Vec<u8>,
}

impl Scanner {
    pub fn feed(&mut self, mut bytes: &[u8], mut found: impl FnMut(Result<UsageLine, Malformed>)) {
        while let Some(end) = memchr::memchr(b'\n', bytes) {
            self.keep(&bytes[..end]);
            if let Some(json) = self.carry.strip_prefix(MARKER) {
                let line = serde_json::from_slice(json).ok();
                found(line.filter(|_| self.carry.len() <= MAX_LINE_BYTES).ok_or(Malformed));
            }
            self.carry.clear();
            bytes = &bytes[end + 1..];
        }
        self.keep(bytes);
    }

    fn keep(&mut self, bytes: &[u8]) {
        let bytes = if self.carry.is_empty() { bytes.trim_ascii_start() } else { bytes };
        let (head, rest) =
            bytes.split_at(bytes.len().min(MARKER.len().saturating_sub(self.carry.len())));
        self.carry.extend(head);
        if self.carry.starts_with(MARKER) {
            let room = MAX_LINE_BYTES + 1 - self.carry.len();
            self.carry.extend(&rest[..rest.len().min(room)]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_read_the_same_wherever_the_output_is_cut() {
        let output = concat!(
            "say KTESIO_USAGE {\"sequence\":9,\"input_tokens\":1,\"output_tokens\":1}\n",
            " \tKTESIO_USAGE {\"sequence\":0,\"input_tokens\":8,\"output_tokens\":5,\"x\":[]} \r\n",
            "KTESIO_USAGE {\"sequence\":1,\"input_tokens\":-8,\"output_tokens\":5}\n",
            "KTESIO_USAGE {\"sequence\":2,\"input_tokens\":8}\n",
        );
        for cut in 0..output.len() {
            let (mut scanner, mut found) = (Scanner::default(), Vec::new());
            for part in [&output[..cut], &output[cut..]] {
                scanner.feed(part.as_bytes(), |line| found.push(line.map(|line| line.tokens())));
            }
            assert_eq!(found, [Ok(Tokens::uncached(8, 5)), Err(Malformed), Err(Malformed)]);
        }
    }

    #[test]
    fn an_endless_line_takes_bounded_memory() {
        let mut scanner = Scanner::default();
        scanner.feed(MARKER, |_| unreachable!());
        for _ in 0..100 {
            scanner.feed(&[b' '; 60_000], |_| unreachable!());
        }
        assert_eq!(scanner.carry.len(), MAX_LINE_BYTES + 1);
    }
}
