//! Text that is being typed.

use crossterm::event::Event;
use ratatui::{Frame, layout::Rect};
use ratatui_textarea::{CursorMove, TextArea, WrapMode};
use tendle_core::{Code, Error, Result, agent::MAX_TEXT_BYTES, shown::safe};

use crate::{
    keys::Key,
    style::{FAINT, PLAIN, rows, span},
    wrap,
};

pub struct Input(TextArea<'static>);

impl Default for Input {
    fn default() -> Self {
        let mut area = TextArea::default();
        area.set_cursor_line_style(PLAIN);
        area.set_cursor_style(PLAIN);
        Self(area)
    }
}

impl Input {
    pub fn of_lines() -> Self {
        let mut input = Self::default();
        input.0.set_wrap_mode(WrapMode::WordOrGlyph);
        input
    }

    pub fn masked() -> Self {
        let mut input = Self::default();
        input.0.set_mask_char('•');
        input
    }

    fn has_lines(&self) -> bool {
        self.0.wrap_mode() != WrapMode::None
    }

    pub fn text(&self) -> String {
        self.0.lines().join("\n")
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn set(&mut self, text: &str) {
        self.0.clear();
        self.insert(text);
    }

    pub fn insert(&mut self, text: &str) {
        let text = text.replace("\r\n", "\n");
        let lines: Vec<_> = text.split(['\r', '\n']).map(safe).collect();
        match self.has_lines() {
            true => self.0.insert_str(lines.join("\n")),
            false => self.0.insert_str(lines.join(" ").trim()),
        };
    }

    /// False if there is no row in that direction.
    pub fn step(&mut self, is_up: bool) -> bool {
        let before = self.0.cursor();
        self.0.move_cursor(if is_up { CursorMove::Up } else { CursorMove::Down });
        self.0.cursor() != before
    }

    pub fn edit(&mut self, key: Key, event: &Event) -> Result<()> {
        match (key, event) {
            (_, Event::Paste(text)) if text.len() + self.text().len() > MAX_TEXT_BYTES => {
                let message = format!("the paste would make it over {} KiB", MAX_TEXT_BYTES >> 10);
                return Err(Error::new(Code::TooLarge, message, "copy it in as a file, with /cp"));
            }
            (_, Event::Paste(text)) => self.insert(text),
            (Key::NewLine, _) if self.has_lines() => self.0.insert_newline(),
            (Key::NewLine | Key::Enter | Key::Tab | Key::BackTab | Key::Ctrl('m'), _) => {}
            (Key::Char(letter), _) if letter.is_control() => {}
            (Key::Ctrl('u'), _) => _ = self.0.delete_line_by_head(),
            (_, Event::Key(key)) => _ = self.0.input(*key),
            _ => {}
        }
        Ok(())
    }

    pub fn height(&self, width: u16, most: u16) -> u16 {
        let lines = self.0.lines().iter().take(most.into());
        let each = lines.map(|line| {
            let line =
                &line[..line.floor_char_boundary(4 * usize::from(width) * usize::from(most))];
            wrap::text(line, PLAIN, width).len().max(1)
        });
        rows(each.sum::<usize>().max(self.0.screen_cursor().row + 1)).min(most).max(1)
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, placeholder: &str, has_focus: bool) {
        if area.is_empty() {
            return;
        }
        // It would stay scrolled after it has grown, or its text has shrunk.
        if self.0.scroll_offset() != (0, 0) && self.0.screen_cursor().row < area.height.into() {
            let cursor = self.0.cursor();
            self.0.scroll((-i16::MAX, -i16::MAX));
            self.0.move_cursor(CursorMove::Jump(rows(cursor.0), rows(cursor.1)));
        }
        frame.render_widget(&self.0, area);
        if self.is_empty() {
            frame.render_widget(span(placeholder, FAINT), area);
        }
        if has_focus {
            let (cursor, (top, left)) = (self.0.screen_cursor(), self.0.scroll_offset());
            let column = rows(cursor.col).saturating_sub(left).min(area.width - 1);
            let row = rows(cursor.row).saturating_sub(top).min(area.height - 1);
            frame.set_cursor_position((area.x + column, area.y + row));
        }
    }
}
