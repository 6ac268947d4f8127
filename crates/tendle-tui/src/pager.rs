//! Scrolls through entries. Only those in view are ever wrapped.

use std::collections::VecDeque;

use ratatui::{
    Frame,
    layout::{Rect, Size},
    text::{Line, Text},
};

use crate::{
    entry::{Entry, Flow},
    keys::Key,
    wrap,
};

/// An entry, and one of its rows.
type Place = (usize, usize);

#[derive(Default)]
pub struct Pager {
    entries: VecDeque<Entry>,
    /// `None` keeps the end in view.
    top: Option<Place>,
    size: Size,
    weight: usize,
    /// Of the rows of tables, and how many of their columns are left of the view.
    widest: usize,
    shift: usize,
}

impl Pager {
    pub fn from_top(entries: impl IntoIterator<Item = Entry>) -> Self {
        let mut pager = Self { top: Some((0, 0)), ..Self::default() };
        pager.extend(entries);
        pager
    }

    pub fn weight(&self) -> usize {
        self.weight
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn is_following(&self) -> bool {
        self.top.is_none()
    }

    pub fn follow(&mut self) {
        self.top = None;
    }

    pub fn clear(&mut self) {
        *self = Self { size: self.size, ..Self::default() };
    }

    pub fn extend(&mut self, entries: impl IntoIterator<Item = Entry>) {
        for entry in entries.into_iter().flat_map(Entry::pieces) {
            self.weight += entry.weight();
            if entry.flow == Flow::Table {
                self.widest = self.widest.max(entry.spans.iter().map(|it| it.width()).sum());
            }
            self.entries.push_back(entry);
        }
    }

    /// What is in view stays there.
    pub fn prepend(&mut self, entries: impl DoubleEndedIterator<Item = Entry>) {
        for entry in entries.flat_map(Entry::pieces).rev() {
            self.weight += entry.weight();
            self.entries.push_front(entry);
            self.top = self.top.map(|(entry, row)| (entry + 1, row));
        }
    }

    /// Takes back the last lines, each with all its pieces.
    pub fn retract(&mut self, count: usize) {
        let starts = self.entries.iter().enumerate().rev().filter(|(_, it)| !it.is_sequel);
        let kept = starts.take(count).last().map_or(self.entries.len(), |(at, _)| at);
        self.weight -= self.entries.drain(kept..).map(|entry| entry.weight()).sum::<usize>();
    }

    /// Drops the oldest, and says whether there were any to drop.
    pub fn trim(&mut self, most: usize) -> bool {
        let is_over = self.weight > most;
        while self.weight > most
            && let Some(entry) = self.entries.pop_front()
        {
            self.weight -= entry.weight();
            self.top = self.top.map(|(entry, row)| (entry.saturating_sub(1), row));
        }
        is_over
    }

    fn rows(&self, entry: usize) -> Vec<Line<'static>> {
        match &self.entries[entry] {
            it if it.flow == Flow::Table => {
                vec![wrap::table_row(it, self.shift.min(self.overhang()), self.size.width)]
            }
            it => wrap::rows(it, self.size.width),
        }
    }

    /// How many columns of its tables do not fit.
    pub fn overhang(&self) -> usize {
        self.widest.saturating_sub(self.size.width.into())
    }

    /// How many rows it would fill, up to `most`.
    pub fn height(&self, width: u16, most: u16) -> u16 {
        let rows = self.entries.iter().flat_map(|entry| wrap::rows(entry, width));
        rows.take(most.into()).count() as u16
    }

    fn above(&self, (mut entry, mut row): Place, mut rows: usize) -> Place {
        while rows > row && entry > 0 {
            (rows, entry) = (rows - row, entry - 1);
            row = self.rows(entry).len();
        }
        (entry, row.saturating_sub(rows))
    }

    fn below(&self, (mut entry, row): Place, rows: usize) -> Place {
        let mut row = row + rows;
        while entry < self.entries.len()
            && let Some(beyond) = row.checked_sub(self.rows(entry).len())
        {
            (entry, row) = (entry + 1, beyond);
        }
        (entry, row)
    }

    fn last_top(&self) -> Place {
        self.above((self.entries.len(), 0), self.size.height.into())
    }

    fn first_shown(&self) -> Place {
        let last = self.last_top();
        self.top.map_or(last, |top| self.below(top, 0).min(last))
    }

    /// Within two screens of the first entry.
    pub fn is_near_top(&self) -> bool {
        self.first_shown().0 <= 2 * usize::from(self.size.height)
    }

    /// How many entries begin above the view, and how many are wholly or partly below it.
    pub fn hidden(&self) -> (usize, usize) {
        let top = self.first_shown();
        let end = self.below(top, self.size.height.into());
        (top.0 + top.1.min(1), self.entries.len().saturating_sub(end.0))
    }

    /// False if the key is not one that scrolls.
    pub fn on_key(&mut self, key: Key) -> bool {
        let (top, page) = (self.first_shown(), usize::from(self.size.height.max(2) - 1));
        let (shift, half) = (self.shift.min(self.overhang()), usize::from(self.size.width / 2));
        let place = match key {
            Key::Left | Key::Right => {
                self.shift =
                    if key == Key::Left { shift.saturating_sub(half) } else { shift + half };
                return true;
            }
            Key::Up => self.above(top, 1),
            Key::Down => self.below(top, 1),
            Key::WheelUp => self.above(top, 3),
            Key::WheelDown => self.below(top, 3),
            Key::PageUp => self.above(top, page),
            Key::PageDown | Key::Char(' ') => self.below(top, page),
            Key::Home => (0, 0),
            Key::End => (self.entries.len(), 0),
            _ => return false,
        };
        self.top = Some(place).filter(|place| *place < self.last_top());
        true
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect) {
        self.size = area.as_size();
        let (entry, row) = self.first_shown();
        let rows = (entry..self.entries.len()).flat_map(|entry| self.rows(entry));
        frame.render_widget(Text::from_iter(rows.skip(row).take(area.height.into())), area);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::style::PLAIN;

    /// Each takes two rows, and three rows are in view.
    fn pager(count: usize) -> Pager {
        let mut pager = Pager { size: Size::new(4, 3), ..Pager::default() };
        pager.extend((0..count).map(|_| Entry::exact("abcdef", PLAIN)));
        pager
    }

    #[test]
    fn it_scrolls_by_rows_and_follows_again_at_the_end() {
        let mut pager = pager(10);
        assert_eq!(pager.first_shown(), (8, 1));
        pager.on_key(Key::PageUp);
        assert_eq!((pager.first_shown(), pager.hidden()), ((7, 1), (8, 1)));
        pager.on_key(Key::WheelDown);
        assert!(pager.is_following());
    }

    #[test]
    fn a_long_line_is_kept_in_small_pieces_and_retracted_as_one() {
        let (mut pager, line) = (pager(1), "語".repeat(80_000));
        pager.extend([Entry::exact(&line, PLAIN)]);
        assert!(pager.entries.iter().all(|entry| entry.weight() < 5 << 10));
        let spans = pager.entries.iter().skip(1).flat_map(|entry| &entry.spans);
        assert_eq!(String::from_iter(spans.map(|span| &*span.content)), line);
        pager.retract(1);
        assert_eq!(pager.entries.len(), 1);
    }

    #[test]
    fn the_view_stays_while_entries_come_at_either_end() {
        let mut pager = pager(10);
        pager.on_key(Key::Home);
        pager.extend([Entry::default()]);
        pager.prepend([Entry::default(), Entry::default()].into_iter());
        assert_eq!(pager.first_shown(), (2, 0));
        pager.retract(100);
        assert_eq!((pager.first_shown(), pager.weight()), ((0, 0), 0));
    }
}
