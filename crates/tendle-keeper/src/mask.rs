//! The masking of secrets in a stream of output.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use tendle_core::{
    provider::Secret,
    usage_line::{MARKER, could_be_syntax},
};

const MASK: &[u8] = b"****";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Mask {
    /// The end of what has been read, while it may be the beginning of a secret.
    held: Vec<u8>,
    /// The first bytes of the current line.
    line_start: Vec<u8>,
}

impl Mask {
    /// What can be spooled now that `bytes` have come. No bytes mean the end. The longest secret
    /// must be first.
    pub fn apply<'a>(&mut self, secrets: &[Secret], bytes: &'a [u8]) -> Cow<'a, [u8]> {
        if secrets.is_empty() {
            return bytes.into();
        }
        let secrets = || secrets.iter().map(|secret| secret.0.as_bytes());
        let mut can_begin = [false; 256];
        secrets().flat_map(<[u8]>::first).for_each(|byte| can_begin[usize::from(*byte)] = true);

        let all = [&std::mem::take(&mut self.held), bytes].concat();
        let (mut shown, mut rest) = (Vec::with_capacity(all.len()), &all[..]);
        while let Some(at) = rest.iter().position(|byte| can_begin[usize::from(*byte)]) {
            shown.extend(self.pass(&rest[..at]));
            rest = &rest[at..];
            let is_here = |secret: &&[u8]| {
                rest.starts_with(secret) || (!bytes.is_empty() && secret.starts_with(rest))
            };
            // A budget needs its usage lines whole, even where a count happens to equal a PIN.
            let is_exempt = |secret: &[u8]| self.line_start == MARKER && could_be_syntax(secret);
            match secrets().find(|secret| is_here(secret) && !is_exempt(secret)) {
                Some(secret) if secret.len() > rest.len() => {
                    self.held = std::mem::take(&mut rest).into()
                }
                Some(secret) => {
                    shown.extend(self.pass(MASK));
                    rest = &rest[secret.len()..];
                }
                None => {
                    shown.extend(self.pass(&rest[..1]));
                    rest = &rest[1..];
                }
            }
        }
        shown.extend(self.pass(rest));
        shown.into()
    }

    fn pass<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        let line = bytes.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
        if line.len() < bytes.len() {
            self.line_start.clear();
        }
        let line = if self.line_start.is_empty() { line.trim_ascii_start() } else { line };
        self.line_start.extend(line.iter().take(MARKER.len() - self.line_start.len()));
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_numeric_secret_is_masked_except_as_a_count_in_a_usage_line() {
        let secrets = ["hunter2", "1000"].map(|text| Secret(text.into()));
        let text = b"1000\n KTESIO_USAGE {\"input_tokens\":1000,\"x\":\"hunter2\"}\n1000\n";
        let shown = Mask::default().apply(&secrets, text).into_owned();
        assert_eq!(shown, b"****\n KTESIO_USAGE {\"input_tokens\":1000,\"x\":\"****\"}\n****\n");
    }

    #[test]
    fn a_secret_is_masked_wherever_the_output_is_cut() {
        let secrets = ["abab-long", "two\nlines", "abab"].map(|text| Secret(text.into()));
        let text = b"aabab abab-long two\nlines abab-l aba";
        for size in 1..=text.len() {
            let mut output = Mask::default();
            let shown: Vec<u8> = text
                .chunks(size)
                .chain([&[][..]])
                .flat_map(|part| output.apply(&secrets, part).into_owned())
                .collect();
            assert_eq!(String::from_utf8(shown).unwrap(), "a**** **** **** ****-l aba");
        }
    }
}
