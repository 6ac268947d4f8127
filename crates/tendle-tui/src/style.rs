//! The terminal's own palette, on its own background, so light and dark both work.
//! A colour only ever repeats what a word or a sign says.

use ratatui::{
    layout::Rect,
    style::{Color, Modifier, Style},
    text::{Line, Span},
    widgets::{Block, BorderType, Padding},
};
use tendle_core::shown::literal;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = PLAIN.add_modifier(Modifier::BOLD);
pub const FAINT: Style = PLAIN.add_modifier(Modifier::DIM);
pub const CHOSEN: Style = STRONG.add_modifier(Modifier::REVERSED);
pub const ACCENT: Style = PLAIN.fg(Color::Cyan);
pub const KEY: Style = STRONG.fg(Color::Cyan);
pub const GOOD: Style = PLAIN.fg(Color::Green);
pub const BAD: Style = PLAIN.fg(Color::Red);
pub const URGENT: Style = STRONG.fg(Color::Yellow);
/// On a border, whose style it does not take.
pub const CAPTION: Style = FAINT.fg(Color::Reset).remove_modifier(Modifier::BOLD);

/// One line of any text, as cells can hold it.
pub fn span(text: &str, style: Style) -> Span<'static> {
    Span::styled(literal(text).replace('\t', "    "), style)
}

/// Exactly `width` columns of it.
pub fn fitted(text: &str, width: usize, style: Style) -> Span<'static> {
    let mut text = span(text, style).content.into_owned();
    if text.width() > width {
        let mut used = 0;
        let fits = |grapheme: &&str| {
            used += grapheme.width();
            used < width
        };
        text = text.graphemes(true).take_while(fits).collect();
        text.extend((width > 0).then_some('…'));
    }
    let padding = " ".repeat(width.saturating_sub(text.width()));
    Span::styled(text + &padding, style)
}

/// At most `width` columns of it, without its middle.
pub fn shortened(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    let mut used = 0;
    let fits = |(_, grapheme): &(usize, &str)| {
        used += grapheme.width();
        used <= width / 4
    };
    let end = text.grapheme_indices(true).rev().take_while(fits).last();
    let end = end.map_or("", |(at, _)| &text[at..]);
    format!("{}{end}", fitted(text, width - end.width(), PLAIN).content)
}

/// Each key with what it does. The last stays, and those before it go if there is no room.
pub fn legend(keys: &[(&str, &str)], width: u16) -> Line<'static> {
    let mut keys = keys.to_vec();
    let needed = |(key, effect): &(&str, &str)| key.width() + effect.width() + 3;
    while keys.len() > 1 && keys.iter().map(needed).sum::<usize>() > usize::from(width) + 2 {
        keys.remove(keys.len() - 2);
    }
    let pair =
        |(key, effect): &(&str, &str)| [span(key, KEY), span(&format!(" {effect}  "), PLAIN)];
    keys.iter().flat_map(pair).collect()
}

/// What a box takes of the width and of the height.
pub const BOX: (u16, u16) = (4, 2);

pub fn boxed(title: &str, border: Style) -> Block<'static> {
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(border);
    let style = STRONG.fg(Color::Reset).remove_modifier(Modifier::DIM);
    block.padding(Padding::horizontal(1)).title(span(&format!(" {title} "), style))
}

/// The last rows of `area`.
pub fn foot_of(area: Rect, height: u16) -> Rect {
    let height = height.min(area.height);
    Rect { y: area.bottom() - height, height, ..area }
}

pub fn rows(count: usize) -> u16 {
    count.try_into().unwrap_or(u16::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_has_its_width_whatever_the_text() {
        for text in ["", "plain", "日本語のテキスト", "👩‍👩‍👧 family", "a\tb\x1b[2J\n"]
        {
            for width in 0..20 {
                assert_eq!(fitted(text, width, PLAIN).width(), width, "{text:?}");
            }
        }
    }
}
