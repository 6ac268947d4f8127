//! Remembers a screen, so that it can be drawn on the terminal of whoever returns to it.

use tendle_core::exec::Size;
use vt100::{Callbacks, Parser};

/// The emulator needs room for a wide character and for a wrap, and its memory grows with the area.
const SMALLEST: u16 = 4;
const LARGEST: u16 = 1000;
const FOCUS_REPORTS: u16 = 1004;
const MAX_KEY_PROTOCOLS: usize = 8;

pub struct Screen(Parser<Modes>);

impl Default for Screen {
    fn default() -> Self {
        let Size { rows, columns } = Size::default();
        Self(Parser::new_with_callbacks(rows, columns, 0, Modes::default()))
    }
}

impl Screen {
    pub fn show(&mut self, bytes: &[u8]) {
        self.0.process(bytes);
    }

    /// What makes another terminal look and behave like this one.
    pub fn drawing(&self) -> Vec<u8> {
        let (screen, modes, mut drawing) = (self.0.screen(), self.0.callbacks(), Vec::new());
        let mut copy = Parser::new(SMALLEST, SMALLEST, 0);
        copy.screen_mut().clone_from(screen);
        // The emulator does not tell its margins, but in origin mode they stop the cursor.
        let [top, bottom] = [&b"\x1b[?6h"[..], b"\x1b[9999H"].map(|probe| {
            copy.process(probe);
            copy.screen().cursor_position().0 + 1
        });
        if screen.alternate_screen() {
            copy.process(b"\x1b[?1049l");
            drawing.extend(copy.screen().contents_formatted());
            drawing.extend(modes.key_protocols(false).bytes().chain(*b"\x1b[?1049h"));
        }
        drawing.extend(screen.state_formatted());
        if (top, bottom) != (1, screen.size().0) {
            let (row, column) = screen.cursor_position();
            drawing.extend(format!("\x1b[{top};{bottom}r\x1b[{};{}H", row + 1, column + 1).bytes());
        }
        drawing.extend(modes.key_protocols(screen.alternate_screen()).bytes());
        drawing.extend(modes.others().bytes());
        drawing
    }

    pub fn resize(&mut self, size: Size) {
        let [rows, columns] = [size.rows, size.columns].map(|each| each.clamp(SMALLEST, LARGEST));
        let (old_rows, old_columns) = self.0.screen().size();
        // As in a real terminal, lines leave at the top rather than take the cursor's with them.
        let surplus = (self.0.screen().cursor_position().0 + 1).saturating_sub(rows);
        if surplus > 0 {
            self.show(format!("\x1b[{surplus}S\x1b[{surplus}A").as_bytes());
        }
        self.0.screen_mut().set_size(rows, columns);
        // Shrinking can leave half of a wide character, on which the emulator would later panic.
        if columns < old_columns || rows < old_rows {
            let drawing = self.drawing();
            self.0 = Parser::new_with_callbacks(rows, columns, 0, Modes::default());
            self.show(&drawing);
        }
    }
}

/// What editors and agents ask for once, at their start, and the emulator does not keep.
#[derive(Default)]
struct Modes {
    /// Kitty's keyboard flags: a stack for the usual screen, and one for the alternate.
    key_protocols: [Vec<u16>; 2],
    /// xterm's modifyOtherKeys.
    other_keys: u16,
    cursor_shape: u16,
    reports_focus: bool,
}

impl Modes {
    fn key_protocols(&self, is_alternate: bool) -> String {
        let stack = &self.key_protocols[usize::from(is_alternate)];
        stack.iter().map(|flags| format!("\x1b[>{flags}u")).collect()
    }

    fn others(&self) -> String {
        let wanted = [
            (self.other_keys > 0).then(|| format!("\x1b[>4;{}m", self.other_keys)),
            (self.cursor_shape > 0).then(|| format!("\x1b[{} q", self.cursor_shape)),
            self.reports_focus.then(|| format!("\x1b[?{FOCUS_REPORTS}h")),
        ];
        wanted.into_iter().flatten().collect()
    }
}

impl Callbacks for Modes {
    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        marker: Option<u8>,
        _: Option<u8>,
        parameters: &[&[u16]],
        action: char,
    ) {
        let [first, second] =
            [0, 1].map(|at| parameters.get(at).and_then(|it| it.first()).copied().unwrap_or(0));
        let stack = &mut self.key_protocols[usize::from(screen.alternate_screen())];
        match (marker, action) {
            (Some(b'>'), 'u') if stack.len() < MAX_KEY_PROTOCOLS => stack.push(first),
            (Some(b'<'), 'u') => stack.truncate(stack.len().saturating_sub(first.max(1).into())),
            (Some(b'>'), 'm') if first == 4 => self.other_keys = second,
            (Some(b' '), 'q') => self.cursor_shape = first,
            (Some(b'?'), 'h' | 'l') if parameters.contains(&&[FOCUS_REPORTS][..]) => {
                self.reports_focus = action == 'h';
            }
            _ => {}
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
            screen.show(piece.as_bytes());
        }
        screen.resize(Size::default());
        screen.show(b"\x1bcstill here");
        assert!(String::from_utf8_lossy(&screen.drawing()).contains("still here"));
    }

    fn drawing_after(output: &str) -> String {
        let mut screen = Screen::default();
        screen.show(output.as_bytes());
        screen.resize(Size { rows: 20, columns: 60 });
        String::from_utf8(screen.drawing()).unwrap()
    }

    #[test]
    fn a_drawing_asks_for_the_keys_and_cursor_that_the_program_asked_for() {
        let drawing = drawing_after("\x1b[>1u\x1b[>5u\x1b[<u\x1b[>4;2m\x1b[?2004;1004h\x1b[6 q");
        for wanted in ["\x1b[>1u", "\x1b[>4;2m", "\x1b[?1004h", "\x1b[6 q"] {
            assert!(drawing.contains(wanted), "{wanted:?} is not in {drawing:?}");
        }
        assert!(!drawing.contains("\x1b[>5u"));
    }

    #[test]
    fn a_drawing_has_nothing_that_the_program_has_taken_back() {
        let output = "\x1b[>1u\x1b[<9u\x1b[>4;2m\x1b[>4m\x1b[?1004h\x1b[?1004l\x1b[2;5r\x1b[r";
        assert_eq!(drawing_after(output), drawing_after(""));
    }
}
