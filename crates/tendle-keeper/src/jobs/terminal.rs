//! A command's terminal, and what is on its screen.

use std::{io, os::fd::OwnedFd};

use rustix::{
    process::Pid,
    pty::{self, OpenptFlags},
    termios::{self, InputModes, LocalModes, OptionalActions, Winsize},
};
use tendle_core::exec::Size;

use crate::protocol::Wiring;

/// The emulator needs room for a wide character and for a wrap, and its memory grows with the area.
const SMALLEST: u16 = 4;
const LARGEST: u16 = 1000;
const ALTERNATE_SCREEN: &[u8] = b"\x1b[?1049h";

/// Returns our end, and the command's.
pub fn open(wiring: Wiring) -> io::Result<(OwnedFd, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let ours = pty::openpt(flags)?;
    pty::unlockpt(&ours)?;
    let theirs = pty::ioctl_tiocgptpeer(&ours, flags)?;
    let mut modes = termios::tcgetattr(&theirs)?;
    match wiring {
        Wiring::RawInput => modes.make_raw(),
        // The user's own terminal has already echoed what was typed.
        Wiring::TypedInput => modes.local_modes.remove(LocalModes::ECHO),
        _ => modes.input_modes.insert(InputModes::IUTF8),
    }
    termios::tcsetattr(&theirs, OptionalActions::Now, &modes)?;
    Ok((ours, theirs))
}

pub struct Terminal {
    master: OwnedFd,
    screen: Option<Box<Screen>>,
}

impl Terminal {
    /// Only one that clients come back to needs to remember its screen.
    pub fn new(master: OwnedFd, size: Size, remembers: bool) -> Self {
        let mut terminal = Self { master, screen: remembers.then(Box::default) };
        terminal.resize(size);
        terminal
    }

    pub fn show(&mut self, bytes: &[u8]) {
        self.screen.iter_mut().for_each(|screen| screen.0.process(bytes));
    }

    pub fn resize(&mut self, size: Size) {
        let window =
            Winsize { ws_row: size.rows, ws_col: size.columns, ws_xpixel: 0, ws_ypixel: 0 };
        let _ = termios::tcsetwinsize(&self.master, window);
        self.screen.iter_mut().for_each(|screen| screen.resize(size));
    }

    pub fn foreground(&self) -> Option<Pid> {
        termios::tcgetpgrp(&self.master).ok()
    }

    pub fn drawing(&self) -> Option<Vec<u8>> {
        self.screen.as_ref().map(|screen| screen.drawing())
    }
}

#[derive(Default)]
struct Screen(vt100::Parser);

impl Screen {
    /// What makes another terminal look and behave like this one.
    fn drawing(&self) -> Vec<u8> {
        let screen = self.0.screen();
        let switch = if screen.alternate_screen() { ALTERNATE_SCREEN } else { &[] };
        [switch, &screen.state_formatted()].concat()
    }

    fn resize(&mut self, size: Size) {
        let [rows, columns] = [size.rows, size.columns].map(|each| each.clamp(SMALLEST, LARGEST));
        let (old_rows, old_columns) = self.0.screen().size();
        // As in a real terminal, lines leave at the top rather than take the cursor's with them.
        let surplus = (self.0.screen().cursor_position().0 + 1).saturating_sub(rows);
        if surplus > 0 {
            self.0.process(format!("\x1b[{surplus}S\x1b[{surplus}A").as_bytes());
        }
        self.0.screen_mut().set_size(rows, columns);
        // Shrinking can leave half of a wide character, on which the emulator would later panic.
        if columns < old_columns || rows < old_rows {
            let drawing = self.drawing();
            self.0 = vt100::Parser::new(rows, columns, 0);
            self.0.process(&drawing);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The emulator runs in the process that holds the program, where a panic would end the session.
    #[test]
    fn no_output_or_resize_keeps_a_screen_from_being_drawn() {
        let mut state = 1_u64;
        let mut random = |below: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) as usize % below
        };
        let texts =
            ["a", "日", "語x", "\u{301}", "\n", "\r", "\t", "\x08", "\x1b7", "\x1b8", "\x1bM"];
        let modes =
            ["\x1b[?1049h", "\x1b[?1049l", "\x1b[?47h", "\x1b[?47l", "\x1b[?6h", "\x1b[?6l"];
        let mut screen = Screen::default();
        for _ in 0..50_000 {
            let (first, second) = (random(12), random(12));
            let piece = match random(20) {
                0 => {
                    screen.resize(Size { rows: first as u16, columns: second as u16 });
                    continue;
                }
                1 => modes[random(modes.len())].into(),
                2..8 => {
                    format!("\x1b[{first};{second}{}", b"@ABCDEFGHJKLMPSTXdr"[random(19)] as char)
                }
                _ => texts[random(texts.len())].into(),
            };
            screen.0.process(piece.as_bytes());
        }
        screen.resize(Size::default());
        screen.0.process(b"\x1bcstill here");
        assert!(String::from_utf8_lossy(&screen.drawing()).contains("still here"));
    }
}
