//! A Markdown table as lines with aligned columns.

use pulldown_cmark::Alignment;
use tendle_api::transcript::Span;
use unicode_width::UnicodeWidthStr;

/// A wider cell sticks out, so that it does not stretch every row.
const MAX_COLUMN_WIDTH: usize = 48;

pub struct Table {
    pub alignments: Vec<Alignment>,
    pub rows: Vec<Vec<Vec<Span>>>,
}

fn width(cell: &[Span]) -> usize {
    cell.iter().map(|span| span.text.width()).sum()
}

fn text(text: impl Into<String>) -> Span {
    Span { text: text.into(), ..Span::default() }
}

impl Table {
    pub fn lines(self) -> Vec<Vec<Span>> {
        let widest = |column| {
            self.rows.iter().filter_map(|row| row.get(column)).map(|it: &Vec<_>| width(it)).max()
        };
        let widths: Vec<_> = (0..self.alignments.len())
            .filter_map(widest)
            .map(|it| it.min(MAX_COLUMN_WIDTH))
            .collect();
        let mut lines = Vec::new();
        for mut row in self.rows {
            let cells = row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
            row.truncate(cells);
            let mut line = Vec::new();
            for (column, cell) in row.into_iter().enumerate() {
                let room = widths[column].saturating_sub(width(&cell));
                let before = match self.alignments[column] {
                    Alignment::Right => room,
                    Alignment::Center => room / 2,
                    Alignment::Left | Alignment::None => 0,
                };
                line.push(text(" ".repeat(before)));
                line.extend(cell);
                line.extend((column + 1 < cells).then(|| text(" ".repeat(room - before) + " │ ")));
            }
            lines.push(line);
        }
        let rule: Vec<_> = widths.iter().map(|width| "─".repeat(*width)).collect();
        lines.insert(lines.len().min(1), vec![text(rule.join("─┼─"))]);
        lines
    }
}
