//! The input line: its history, and the menu that completes a slash command.

use std::collections::VecDeque;

use crossterm::event::Event;
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    text::{Line, Text},
};
use tendle_core::{Result, shown::safe};
use unicode_width::UnicodeWidthStr;

use crate::{
    input::Input,
    keys::Key,
    slash::{Candidate, Commands, Subject},
    style::{ACCENT, CHOSEN, FAINT, KEY, fitted, legend, rows, shortened, span},
};

const MAX_HISTORY: usize = 200;
const MAX_ROWS: u16 = 6;
const PROMPT: u16 = 2;
/// Nobody completes a command that is longer.
const MAX_COMPLETED_BYTES: usize = 4 << 10;

fn looks_like_command(text: &str) -> bool {
    text.trim_start_matches(' ').starts_with('/')
}

/// An instruction as the input line must hold it, where a space keeps it from being a command.
pub fn typed(instruction: &str) -> String {
    // The input line drops escape sequences, which may stand before the slash.
    let first = safe(instruction.split(['\r', '\n']).next().unwrap_or_default());
    format!("{}{instruction}", if looks_like_command(&first) { " " } else { "" })
}

/// The reverse of `typed`.
pub fn meant(line: &str) -> &str {
    line.strip_prefix(' ').filter(|rest| looks_like_command(rest)).unwrap_or(line)
}

#[derive(Default)]
struct Menu {
    /// The line without its last word.
    stem: String,
    candidates: Vec<Candidate>,
    chosen: Option<usize>,
}

pub struct Composer {
    pub input: Input,
    history: VecDeque<String>,
    /// Where in the history the line is from, and what was being typed before.
    recalled: Option<(usize, String)>,
    menu: Menu,
    /// The command that Enter would run.
    preview: Option<String>,
}

impl Default for Composer {
    fn default() -> Self {
        let (history, recalled, menu, preview) = Default::default();
        Self { input: Input::of_lines(), history, recalled, menu, preview }
    }
}

impl Composer {
    /// A path is none, and neither is a text of several lines.
    pub fn is_command(&self) -> bool {
        let text = self.input.text();
        let is_path = |line: &str| line.split(' ').next().is_some_and(|word| word.contains('/'));
        text.strip_prefix('/').is_some_and(|line| !is_path(line) && !line.trim_end().contains('\n'))
    }

    pub fn remember(&mut self, text: String) {
        if !text.trim().is_empty() && self.history.back() != Some(&text) {
            self.history.push_back(text);
            self.history.drain(..self.history.len().saturating_sub(MAX_HISTORY));
        }
    }

    /// Instructions from before the app was opened.
    pub fn seed(&mut self, texts: impl Iterator<Item = String>) {
        if self.history.is_empty() {
            texts.for_each(|text| self.remember(text));
        }
    }

    /// Empties the line into the history.
    pub fn take(&mut self) -> String {
        let text = self.input.text();
        self.remember(text.clone());
        self.input.set("");
        (self.recalled, self.menu, self.preview) = Default::default();
        text
    }

    pub fn on_key(
        &mut self,
        key: Key,
        event: &Event,
        commands: &mut Commands,
        subject: Option<&Subject>,
    ) -> Result<()> {
        match key {
            Key::Tab | Key::BackTab => self.complete(key == Key::Tab),
            Key::Up | Key::Down if self.input.step(key == Key::Up) => {}
            Key::Up | Key::Down => self.recall(key == Key::Up),
            _ => self.input.edit(key, event)?,
        }
        if !matches!(key, Key::Tab | Key::BackTab) {
            self.menu.chosen = None;
        }
        self.refresh(commands, subject);
        Ok(())
    }

    pub fn refresh(&mut self, commands: &mut Commands, subject: Option<&Subject>) {
        let text = self.input.text();
        let Some(line) = text.strip_prefix('/') else {
            return (self.menu, self.preview) = Default::default();
        };
        self.preview = commands.plan(line, subject).ok().map(|plan| plan.to_string());
        if line.len() >= MAX_COMPLETED_BYTES {
            self.menu = Menu::default();
        } else if self.menu.chosen.is_none() {
            let (before, word) = line.split_at(line.rfind(' ').map_or(0, |at| at + 1));
            let candidates = commands.candidates(before, word, subject);
            self.menu = Menu { stem: format!("/{before}"), candidates, chosen: None };
        }
    }

    fn recall(&mut self, is_earlier: bool) {
        let (at, draft) =
            self.recalled.take().unwrap_or_else(|| (self.history.len(), self.input.text()));
        let at = if is_earlier { at.saturating_sub(1) } else { at + 1 };
        self.input.set(self.history.get(at).unwrap_or(&draft));
        self.recalled = (at < self.history.len()).then_some((at, draft));
    }

    /// The only candidate is taken, and several are gone through.
    fn complete(&mut self, is_forward: bool) {
        let Menu { stem, candidates, chosen } = &mut self.menu;
        let count = candidates.len();
        let at = match (*chosen, is_forward) {
            _ if count == 0 => return,
            (None, true) => 0,
            (Some(at), true) => (at + 1) % count,
            (at, false) => (at.unwrap_or(0) + count - 1) % count,
        };
        let word = &candidates[at].word;
        let end = if count == 1 && !word.ends_with('/') { " " } else { "" };
        self.input.set(&format!("{stem}{}{end}", shlex::try_quote(word).unwrap_or_default()));
        *chosen = (count > 1).then_some(at);
    }

    /// The keys, while it holds a command.
    pub fn legend(&self, width: u16) -> Line<'static> {
        let room = usize::from(width).saturating_sub("Enter ".len());
        let preview = self.preview.as_deref().map(|command| shortened(command, room));
        let run = preview.as_deref().map(|command| ("Enter", command));
        let mut keys: Vec<_> =
            run.into_iter().chain([("Tab", "complete"), ("Esc", "cancel")]).collect();
        // Nothing else says which session is filled in, so here it is the others that go.
        if run.is_some_and(|(_, command)| command.width() + "  Esc cancel".len() > room) {
            keys.truncate(1);
        }
        legend(&keys, width)
    }

    fn heights(&self, area: Rect) -> (u16, u16) {
        let most = MAX_ROWS.min(area.height / 3);
        let input = self.input.height(area.width.saturating_sub(PROMPT), most);
        (rows(self.menu.candidates.len()).min(most), input)
    }

    /// At the foot of `area`. Returns what is left above it.
    pub fn draw(&mut self, frame: &mut Frame, area: Rect, hint: &str, has_focus: bool) -> Rect {
        let (menu, input) = self.heights(area);
        let heights = [Constraint::Fill(1), 1.into(), menu.into(), input.into()];
        let [above, rule, menu, line] = Layout::vertical(heights).areas(area);
        frame.render_widget(span(&"─".repeat(rule.width.into()), FAINT), rule);
        frame.render_widget(self.menu_rows(menu), menu);
        let [prompt, line] = Layout::horizontal([PROMPT.into(), Constraint::Fill(1)]).areas(line);
        frame.render_widget(span(">", if has_focus { KEY } else { FAINT }), prompt);
        self.input.draw(frame, line, hint, has_focus);
        above
    }

    fn menu_rows(&self, area: Rect) -> Text<'static> {
        let Menu { candidates, chosen, .. } = &self.menu;
        let first = chosen.map_or(0, |at| (at + 1).saturating_sub(area.height.into()));
        let shown = candidates.iter().enumerate().skip(first).take(area.height.into());
        let width = shown.clone().map(|(_, it)| it.word.width()).max().unwrap_or(0).max(12);
        let room = usize::from(area.width).saturating_sub(width + 5);
        let row = |(at, it): (usize, &Candidate)| {
            let word = fitted(&it.word, width, if Some(at) == *chosen { CHOSEN } else { ACCENT });
            let help = fitted(it.help.lines().next().unwrap_or_default(), room, FAINT);
            Line::from(vec!["   ".into(), word, "  ".into(), help])
        };
        shown.map(row).collect()
    }
}
