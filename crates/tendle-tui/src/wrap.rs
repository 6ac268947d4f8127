//! Breaks an entry into rows, by the columns that its characters take.

use ratatui::{
    style::Style,
    text::{Line, Span},
};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::{
    entry::{Entry, Flow},
    style::{FAINT, PLAIN, fitted},
};

type Cell<'a> = (&'a str, Style);

pub fn rows(entry: &Entry, width: u16) -> Vec<Line<'static>> {
    if entry.flow == Flow::Table {
        return vec![table_row(entry, 0, width)];
    }
    let width = usize::from(width);
    let mut rows = Vec::from_iter(entry.has_gap.then(Line::default));
    rows.extend(entry.heading.as_deref().map(|text| heading(text, width)));
    // However deep a list is nested, its words keep half of the row.
    let indent = entry.lead.width().min((width / 2).saturating_sub(entry.gutter.width()));
    let room = width.saturating_sub(entry.gutter.width() + indent).max(2);
    let rule = [Span::styled("─".repeat(if entry.flow == Flow::Rule { room } else { 0 }), FAINT)];
    let spans = entry.spans.iter().chain(&rule);
    let cells: Vec<Cell> =
        spans.flat_map(|span| span.content.graphemes(true).map(|it| (it, span.style))).collect();
    let mut rest = &cells[..];
    let mut margin = [entry.gutter.clone(), fitted(&entry.lead.content, indent, entry.lead.style)];
    loop {
        let (row, after) = split(rest, room, entry.flow == Flow::Words);
        let runs = row.chunk_by(|a, b| a.1 == b.1);
        let runs =
            runs.map(|run| Span::styled(String::from_iter(run.iter().map(|it| it.0)), run[0].1));
        rows.push(margin.into_iter().chain(runs).collect());
        if after.is_empty() {
            return rows;
        }
        (rest, margin) = (after, [entry.hang.clone(), fitted("", indent, PLAIN)]);
    }
}

/// From column `first` on. It ends in `…` if there is more.
pub fn table_row(entry: &Entry, first: usize, width: u16) -> Line<'static> {
    let Some(span) = entry.spans.first() else { return Line::default() };
    let mut used = 0;
    let is_passed = |grapheme: &&str| {
        used += grapheme.width();
        used <= first
    };
    let rest: String = span.content.graphemes(true).skip_while(is_passed).collect();
    fitted(rest.trim_end(), width.into(), span.style).into()
}

fn heading(text: &str, width: usize) -> Line<'static> {
    let rule = "─".repeat(width.saturating_sub(text.width() + 1));
    Line::styled(format!("{rule} {text}"), FAINT)
}

/// The first row, which is never empty unless all is, and the rest.
fn split<'a, 'b>(
    cells: &'a [Cell<'b>],
    room: usize,
    at_words: bool,
) -> (&'a [Cell<'b>], &'a [Cell<'b>]) {
    let mut used = 0;
    let overflows = |cell: &Cell| {
        used += cell.0.width();
        used > room
    };
    let Some(end) = cells.iter().position(overflows) else { return (cells, &[]) };
    let space = cells[..=end].iter().rposition(|cell| cell.0 == " ");
    match space.filter(|at| at_words && *at > end / 2) {
        Some(at) => (&cells[..at], &cells[at + 1..]),
        None => cells.split_at(end.max(1)),
    }
}

/// Lines of any text, wrapped at words.
pub fn text(text: &str, style: Style, width: u16) -> Vec<Line<'static>> {
    text.lines().flat_map(|line| rows(&Entry::words(line, style), width)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_fit_and_lose_nothing() {
        let line = "wide 日本語のテキスト and 👩‍👩‍👧 with averyveryverylongword, e\u{301} too";
        for width in 2..70 {
            let rows = text(line, PLAIN, width);
            assert!(rows.iter().all(|row| row.width() <= width.into()), "{rows:?}");
            let joined: String = rows.iter().map(Line::to_string).collect();
            assert_eq!(joined.replace(' ', ""), line.replace(' ', ""));
        }
    }

    #[test]
    fn words_stay_whole_and_hang_beside_their_bullet() {
        let entry = Entry { lead: "• ".into(), ..Entry::words("one two three four", PLAIN) };
        let rows: Vec<_> = rows(&entry, 12).iter().map(Line::to_string).collect();
        assert_eq!(rows, ["• one two", "  three four"]);
    }
}
