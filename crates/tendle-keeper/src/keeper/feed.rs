//! The program's input. Bytes are numbered, so a client may send them again after a daemon dies.

use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Feed {
    pub taken: u64,
    ended: bool,
    pub offers: u64,
    pub has_backlog: bool,
    pub is_closed: bool,
    /// As last counted.
    pub unread: Option<u64>,
}

impl Feed {
    /// For a new life of the program.
    pub fn reopen(&mut self) {
        (self.has_backlog, self.is_closed) = (false, false);
    }

    pub fn has_ended(&self) -> bool {
        self.ended
    }

    /// What of `bytes` the program has not had yet.
    pub fn take<'a>(
        &mut self,
        offset: Option<u64>,
        bytes: &'a [u8],
        last: bool,
    ) -> Option<&'a [u8]> {
        let mut fresh = bytes;
        if let Some(offset) = offset {
            let repeated = self.taken.checked_sub(offset).filter(|_| !self.ended)?;
            fresh = bytes.get(usize::try_from(repeated).ok()?..)?;
            (self.taken, self.ended) = (self.taken + fresh.len() as u64, last);
        }
        (self.has_backlog, self.offers) = (true, self.offers + 1);
        Some(fresh)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_sent_twice_arrive_once() {
        let mut feed = Feed::default();
        let offers = [(0, "ab", false), (0, "ab", false), (1, "bcd", true), (4, "x", true)];
        let taken =
            offers.map(|(offset, text, last)| feed.take(Some(offset), text.as_bytes(), last));
        assert_eq!(taken.into_iter().flatten().collect::<Vec<_>>().concat(), b"abcd");
    }
}
