//! What the terminal reports, in the few shapes that the app tells apart.

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEventKind,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    Char(char),
    Ctrl(char),
    Enter,
    NewLine,
    Escape,
    Tab,
    BackTab,
    Up,
    Down,
    Left,
    Right,
    Home,
    End,
    PageUp,
    PageDown,
    WheelUp,
    WheelDown,
    Click {
        row: u16,
    },
    /// Its text never acts as keys.
    Paste,
    /// It means something only to an input line.
    Other,
}

impl Key {
    pub fn of(event: &Event) -> Option<Self> {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => Some(Self::pressed(key)),
            Event::Paste(_) => Some(Self::Paste),
            Event::Mouse(mouse) => match mouse.kind {
                MouseEventKind::ScrollUp => Some(Self::WheelUp),
                MouseEventKind::ScrollDown => Some(Self::WheelDown),
                MouseEventKind::Down(MouseButton::Left) => Some(Self::Click { row: mouse.row }),
                _ => None,
            },
            _ => None,
        }
    }

    fn pressed(key: &KeyEvent) -> Self {
        match (key.code, key.modifiers - KeyModifiers::SHIFT) {
            (KeyCode::Char('j'), KeyModifiers::CONTROL) => Self::NewLine,
            (KeyCode::Char(letter), KeyModifiers::CONTROL) => Self::Ctrl(letter),
            (KeyCode::Enter, _) if !key.modifiers.is_empty() => Self::NewLine,
            (code, KeyModifiers::NONE) => match code {
                KeyCode::Char(letter) => Self::Char(letter),
                KeyCode::Enter => Self::Enter,
                KeyCode::Esc => Self::Escape,
                KeyCode::Tab => Self::Tab,
                KeyCode::BackTab => Self::BackTab,
                KeyCode::Up => Self::Up,
                KeyCode::Down => Self::Down,
                KeyCode::Left => Self::Left,
                KeyCode::Right => Self::Right,
                KeyCode::Home => Self::Home,
                KeyCode::End => Self::End,
                KeyCode::PageUp => Self::PageUp,
                KeyCode::PageDown => Self::PageDown,
                _ => Self::Other,
            },
            _ => Self::Other,
        }
    }

    pub fn backs_out(self) -> bool {
        matches!(self, Self::Escape | Self::Ctrl('c'))
    }
}
