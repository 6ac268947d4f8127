//! Joins the payloads of one stream, and cuts them into lines.

/// Gives the same lines however the bytes were divided among frames.
#[derive(Default)]
pub struct Joiner(Vec<u8>);

impl Joiner {
    /// Gives `emit` each line that ends, with its newline, and how many of the bytes fed come after it.
    /// A line longer than `most` comes in pieces, which end between characters.
    pub fn feed(&mut self, mut payload: &[u8], most: usize, mut emit: impl FnMut(&[u8], usize)) {
        let line = &mut self.0;
        // The end of the stream.
        if payload.is_empty() && !line.is_empty() {
            emit(&std::mem::take(line), 0);
        }
        while !payload.is_empty() {
            let newline = memchr::memchr(b'\n', payload);
            let (part, rest) = payload.split_at(newline.map_or(payload.len(), |at| at + 1));
            line.extend(part);
            payload = rest;
            while line.len() - usize::from(newline.is_some()) > most {
                let length = whole_characters(&line[..most]).len();
                emit(&line[..length], line.len() - length + rest.len());
                line.drain(..length);
            }
            if newline.is_some() {
                emit(line, rest.len());
                line.clear();
            }
        }
    }

    pub fn unfinished(&self) -> &[u8] {
        &self.0
    }
}

/// Without a character that has not all arrived.
pub fn whole_characters(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len() - bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len())]
}

#[cfg(test)]
mod tests {
    use super::Joiner;

    #[test]
    fn lines_and_their_ends_do_not_depend_on_the_frames() {
        let text = "a\n\nfive!\nab日本語\nend".as_bytes();
        let expected = [
            ("a\n", 2),
            ("\n", 3),
            ("five!\n", 9),
            ("ab日", 14),
            ("本", 17),
            ("語\n", 21),
            ("end", 24),
        ];
        for size in 1..=text.len() {
            let (mut joiner, mut fed, mut lines) = (Joiner::default(), 0, Vec::new());
            for payload in text.chunks(size).chain([&[][..]]) {
                fed += payload.len();
                joiner.feed(payload, 5, |line, after| {
                    lines.push((String::from_utf8(line.into()).unwrap(), fed - after));
                });
            }
            assert_eq!(lines, expected.map(|(line, end)| (line.to_owned(), end)), "{size}");
        }
    }
}
