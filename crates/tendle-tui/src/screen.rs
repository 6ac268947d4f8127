//! Takes the terminal, and gives it back however the app ends.

use std::{
    env,
    io::{self, BufWriter, Stdout, Write},
    panic, process,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
};

use crossterm::terminal;
use ratatui::{Frame, Terminal, backend::CrosstermBackend, style::Color};
use rustix::termios::{self, OptionalActions, Termios};

/// Saves the title; then the alternate screen, bracketed paste, and the mouse's buttons and wheel.
const ENTER: &str = "\x1b[22;2t\x1b[?1049h\x1b[?2004h\x1b[?1000h\x1b[?1006h";
const LEAVE: &str = "\x1b[?1006l\x1b[?1000l\x1b[?2004l\x1b[m\x1b[?25h\x1b[?1049l\x1b[23;2t";
const PANICKED: i32 = 101;
const FRAME_BYTES: usize = 64 << 10;

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

pub struct Screen {
    /// Dropping it would print to a terminal that may be gone, and panic over that.
    terminal: std::mem::ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    usual: Termios,
    has_colour: bool,
    title: String,
}

fn write(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
}

fn give_back() {
    if IS_TAKEN.swap(false, SeqCst) {
        let _ = write(LEAVE);
    }
    let _ = terminal::disable_raw_mode();
}

impl Screen {
    pub fn new() -> io::Result<Self> {
        let report = panic::take_hook();
        // No destructor runs in a release build, and in another a task's panic would end only the task.
        panic::set_hook(Box::new(move |cause| {
            give_back();
            report(cause);
            process::exit(PANICKED);
        }));
        let backend = CrosstermBackend::new(BufWriter::with_capacity(FRAME_BYTES, io::stdout()));
        let mut screen = Self {
            terminal: std::mem::ManuallyDrop::new(Terminal::new(backend)?),
            usual: termios::tcgetattr(io::stdin())?,
            has_colour: env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
            title: String::new(),
        };
        screen.take().map(|()| screen)
    }

    /// Single keys can then be read. A command that was killed may have left any modes behind.
    pub fn take_keys(&self) -> io::Result<()> {
        give_back();
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &self.usual)?;
        terminal::enable_raw_mode()
    }

    pub fn take(&mut self) -> io::Result<()> {
        self.take_keys()?;
        IS_TAKEN.store(true, SeqCst);
        write(ENTER)?;
        self.title.clear();
        self.forget()
    }

    pub fn give_back(&self) {
        give_back();
    }

    /// The next frame is drawn whole.
    pub fn forget(&mut self) -> io::Result<()> {
        let size = self.terminal.size()?;
        self.terminal.resize(size.into())
    }

    pub fn draw(&mut self, title: String, paint: impl FnOnce(&mut Frame)) -> io::Result<()> {
        if title != self.title {
            write(&format!("\x1b]2;{title}\x07"))?;
            self.title = title;
        }
        let has_colour = self.has_colour;
        let drawn = self.terminal.draw(|frame| {
            paint(frame);
            if !has_colour {
                frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
            }
        });
        drawn.map(drop)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}
