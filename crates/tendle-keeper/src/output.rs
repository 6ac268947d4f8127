//! A pipe that a program writes to, and the masking of secrets in what comes out of it.

use std::{
    borrow::Cow,
    io::{self, PipeReader, PipeWriter},
};

use tendle_core::{output::Stream, provider::Secret};

const MASK: &[u8] = b"****";

pub struct Output {
    pub stream: Stream,
    pub pipe: PipeReader,
    /// The end of what has been read, while it may be the beginning of a secret.
    held: Vec<u8>,
}

impl Output {
    pub fn open(stream: Stream) -> io::Result<(Self, PipeWriter)> {
        let (pipe, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&pipe, true)?;
        Ok((Self { stream, pipe, held: Vec::new() }, writer))
    }

    /// What can be spooled now that `bytes` have come. No bytes mean the end. The longest secret
    /// must be first.
    pub fn mask<'a>(&mut self, secrets: &[Secret], bytes: &'a [u8]) -> Cow<'a, [u8]> {
        if secrets.is_empty() {
            return bytes.into();
        }
        let secrets = || secrets.iter().map(|secret| secret.0.as_bytes());
        let mut can_begin = [false; 256];
        secrets().flat_map(<[u8]>::first).for_each(|byte| can_begin[usize::from(*byte)] = true);

        let all = [&std::mem::take(&mut self.held), bytes].concat();
        let (mut shown, mut rest) = (Vec::with_capacity(all.len()), &all[..]);
        while let Some(at) = rest.iter().position(|byte| can_begin[usize::from(*byte)]) {
            shown.extend(&rest[..at]);
            rest = &rest[at..];
            match secrets().find(|secret| {
                rest.starts_with(secret) || (!bytes.is_empty() && secret.starts_with(rest))
            }) {
                Some(secret) if secret.len() > rest.len() => {
                    self.held = std::mem::take(&mut rest).into()
                }
                Some(secret) => {
                    shown.extend(MASK);
                    rest = &rest[secret.len()..];
                }
                None => {
                    shown.push(rest[0]);
                    rest = &rest[1..];
                }
            }
        }
        shown.extend(rest);
        shown.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_wherever_the_output_is_cut() {
        let secrets = ["abab-long", "two\nlines", "abab"].map(|text| Secret(text.into()));
        let text = b"aabab abab-long two\nlines abab-l aba";
        for size in 1..=text.len() {
            let mut output = Output::open(Stream::Out).unwrap().0;
            let shown: Vec<u8> = text
                .chunks(size)
                .chain([&[][..]])
                .flat_map(|part| output.mask(&secrets, part).into_owned())
                .collect();
            assert_eq!(String::from_utf8(shown).unwrap(), "a**** **** **** ****-l aba");
        }
    }
}
