//! The user's terminal, while a session has it.

use std::{
    io::{self, IsTerminal, Write},
    mem,
};

use rustix::{
    process::getpgrp,
    termios::{self, OptionalActions, SpecialCodeIndex, Termios},
};
use tendle_core::{Context, Result, exec::Size};

/// Ctrl-]
const DETACH_KEY: u8 = 0x1d;
const MAX_POSTPONED_BYTES: usize = 16 << 10;
const ALTERNATE_SCREEN: &[u8] = b"\x1b[?1049";
const CURSOR: &[u8] = b"\x1b[?25";
/// Each screen has its own stack of keyboard protocols.
const LEAVE_ALTERNATE_SCREEN: &[u8] = b"\x1b[<99u\x1b[?1049l";
/// Margins, colours, cursor, cursor keys, keypad, mouse, focus reports, bracketed paste, held
/// drawing, extended keys.
const USUAL_MODES: &[u8] = b"\x1b7\x1b[r\x1b8\x1b[m\x1b[?25h\x1b[0 q\x1b[?1l\x1b>\
    \x1b[?1000;1002;1003;1004;1006;2004;2026l\x1b[<99u\x1b[>4m";

/// Whether this command may take it over: a job in the background must leave it alone.
pub fn is_ours() -> bool {
    io::stdout().is_terminal()
        && termios::tcgetpgrp(io::stdin()).is_ok_and(|group| group == getpgrp())
}

pub fn size() -> Size {
    let window =
        termios::tcgetwinsize(io::stdout()).ok().filter(|it| it.ws_row > 0 && it.ws_col > 0);
    window.map_or_else(Size::default, |it| Size { rows: it.ws_row, columns: it.ws_col })
}

/// Where Ctrl-] is among `keys`.
pub fn find_detach_key(keys: &[u8]) -> Option<usize> {
    (0..keys.len()).find(|at| keys[*at] == DETACH_KEY || is_extended_detach_key(&keys[*at..]))
}

/// A terminal spells it as a sequence once a program has asked for kitty's or xterm's extended keys.
fn is_extended_detach_key(keys: &[u8]) -> bool {
    /// Ctrl alone, or with Caps Lock, Num Lock or both.
    const CTRL: [&str; 4] = ["5", "69", "133", "197"];
    let Some(rest) = keys.strip_prefix(b"\x1b[") else { return false };
    let length = rest.iter().take_while(|byte| matches!(byte, b'0'..=b';')).count();
    let parameters = String::from_utf8_lossy(&rest[..length]);
    let numbers: Vec<_> = parameters.split(';').flat_map(|it| it.split(':').next()).collect();
    match (&numbers[..], rest.get(length)) {
        (["93", held], Some(b'u')) | (["27", held, "93"], Some(b'~')) => CTRL.contains(held),
        _ => false,
    }
}

/// Dropping it gives the terminal back as it was.
pub struct Taken {
    before: Termios,
    is_raw: bool,
    is_on_alternate_screen: bool,
    is_cursor_shown: bool,
    /// Lines that wait until the program no longer paints the screen.
    postponed: String,
}

impl Taken {
    /// Unless `is_raw`, lines are still edited here, and the detach key ends one.
    pub fn new(is_raw: bool) -> Result<Self> {
        let before = termios::tcgetattr(io::stdin()).doing("read the terminal's modes")?;
        let mut modes = before.clone();
        match is_raw {
            true => modes.make_raw(),
            false => modes.special_codes[SpecialCodeIndex::VEOL] = DETACH_KEY,
        }
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &modes)
            .doing("set the terminal's modes")?;
        Ok(Self {
            before,
            is_raw,
            is_on_alternate_screen: false,
            is_cursor_shown: true,
            postponed: String::new(),
        })
    }

    /// A program that has left the usual screen or hidden the cursor repaints only what it has
    /// changed, so a line on top of it would stay.
    pub fn tell(&mut self, line: &str) {
        if self.postponed.len() < MAX_POSTPONED_BYTES {
            self.postponed.extend(["\r", line, "\r"]);
        }
        self.catch_up();
    }

    pub fn catch_up(&mut self) {
        if self.is_cursor_shown && !self.is_on_alternate_screen {
            let _ = io::stderr().write_all(mem::take(&mut self.postponed).as_bytes());
        }
    }

    /// Leaving an alternate screen that is not in use would move the cursor.
    pub fn watch(&mut self, output: &[u8]) {
        for (mode, is_set) in [
            (ALTERNATE_SCREEN, &mut self.is_on_alternate_screen),
            (CURSOR, &mut self.is_cursor_shown),
        ] {
            let mut switches = output.windows(mode.len() + 1).rev();
            if let Some([.., end @ (b'h' | b'l')]) = switches.find(|it| it.starts_with(mode)) {
                *is_set = *end == b'h';
            }
        }
    }
}

impl Drop for Taken {
    fn drop(&mut self) {
        if self.is_raw {
            let leave: &[u8] =
                if self.is_on_alternate_screen { LEAVE_ALTERNATE_SCREEN } else { b"" };
            let mut stdout = io::stdout();
            let _ = stdout.write_all(&[leave, USUAL_MODES].concat()).and_then(|()| stdout.flush());
        }
        let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &self.before);
        (self.is_on_alternate_screen, self.is_cursor_shown) = (false, true);
        self.catch_up();
    }
}

/// `None` if there is nobody to ask, or they only press Enter.
pub fn ask(question: &str) -> Option<String> {
    if !is_ours() || !std::io::IsTerminal::is_terminal(&std::io::stderr()) {
        return None;
    }
    crate::output::notice(question);
    Some(std::io::stdin().lines().next()?.ok()?.trim().to_owned()).filter(|it| !it.is_empty())
}

/// False if there is nobody to ask.
pub fn agrees(question: &str) -> bool {
    let answer = ask(&format!("{question} [y/N]")).unwrap_or_default();
    matches!(answer.to_lowercase().as_str(), "y" | "yes")
}
