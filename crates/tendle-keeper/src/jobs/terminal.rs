//! A command's terminal, and what is on its screen.

mod screen;

use std::{io, os::fd::OwnedFd};

use rustix::{
    process::Pid,
    pty::{self, OpenptFlags},
    termios::{self, InputModes, LocalModes, OptionalActions, Winsize},
};
use tendle_core::exec::Size;

use self::screen::Screen;
use crate::protocol::Wiring;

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
        self.screen.iter_mut().for_each(|screen| screen.show(bytes));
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
