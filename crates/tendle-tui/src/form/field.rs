//! The fields of a form, each known by its label.

use crossterm::event::Event;
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    text::Line,
};
use tendle_core::{Code, Error, Result};

use crate::{
    input::Input,
    keys::Key,
    style::{CHOSEN, FAINT, KEY, PLAIN, STRONG, rows, span},
};

const LABEL: u16 = 13;

pub struct Field {
    label: &'static str,
    pub help: String,
    pub is_hidden: bool,
    pub input: Input,
    pub placeholder: String,
    /// If it has any, one of them is its value.
    options: Vec<String>,
    chosen: usize,
}

impl Field {
    pub fn text(label: &'static str, help: &str, placeholder: &str) -> Self {
        let (is_hidden, input, options, chosen) = Default::default();
        let (help, placeholder) = (help.into(), placeholder.into());
        Self { label, help, is_hidden, input, placeholder, options, chosen }
    }

    pub fn choice(label: &'static str, help: &str, options: Vec<String>) -> Self {
        Self { options, ..Self::text(label, help, "") }
    }

    pub fn with(self, input: Input) -> Self {
        Self { input, ..self }
    }

    pub fn hidden(self) -> Self {
        Self { is_hidden: true, ..self }
    }

    /// If they are other options than before, the first is chosen.
    pub fn offer(&mut self, options: Vec<String>) {
        if options != self.options {
            (self.options, self.chosen) = (options, 0);
        }
    }

    pub fn choose(&mut self, option: &str) {
        self.chosen = self.options.iter().position(|it| it == option).unwrap_or(self.chosen);
    }

    fn options_line(&self, width: u16, has_focus: bool) -> Line<'static> {
        let option = |(at, option): (usize, &String)| match at == self.chosen {
            true => span(&format!("[{option}]"), if has_focus { CHOSEN } else { STRONG }),
            false => span(&format!(" {option} "), FAINT),
        };
        let all: Line = self.options.iter().enumerate().map(option).collect();
        if all.width() <= width.into() {
            return all;
        }
        let place = span(&format!(" {} of {}", self.chosen + 1, self.options.len()), FAINT);
        Line::from(vec![all.spans[self.chosen].clone(), place])
    }
}

pub struct Fields {
    all: Vec<Field>,
    focus: usize,
}

impl Fields {
    pub fn of(all: Vec<Field>) -> Self {
        Self { all, focus: 0 }
    }

    fn place(&self, label: &str) -> usize {
        self.all.iter().position(|field| field.label == label).expect("a form knows its labels")
    }

    pub fn field(&mut self, label: &str) -> &mut Field {
        let at = self.place(label);
        &mut self.all[at]
    }

    pub fn focus(&mut self, label: &str) {
        self.focus = self.place(label);
    }

    /// Empty for one that is hidden.
    pub fn value(&self, label: &str) -> String {
        let field = &self.all[self.place(label)];
        let value = field.options.get(field.chosen).cloned().unwrap_or_else(|| field.input.text());
        if field.is_hidden { String::new() } else { value.trim().into() }
    }

    /// Or else its placeholder.
    pub fn value_or_usual(&self, label: &str) -> String {
        let value = self.value(label);
        if value.is_empty() { self.all[self.place(label)].placeholder.clone() } else { value }
    }

    /// Turns to the field that is wrong.
    pub fn refuse(&mut self, label: &str, message: impl Into<String>) -> Error {
        self.focus(label);
        Error::new(Code::InvalidValue, message, self.help())
    }

    pub fn required(&mut self, label: &str) -> Result<String> {
        let value = Some(self.value(label)).filter(|value| !value.is_empty());
        value.ok_or_else(|| self.refuse(label, format!("{label} is empty")))
    }

    /// `--flag=VALUE`, unless it is empty. With the `=`, no value can pass for a flag.
    pub fn flag(&self, flag: &str, label: &str) -> Option<String> {
        Some(self.value(label)).filter(|it| !it.is_empty()).map(|it| format!("--{flag}={it}"))
    }

    pub fn help(&self) -> &str {
        &self.all[self.focus].help
    }

    fn shown(&self) -> Vec<usize> {
        (0..self.all.len()).filter(|at| !self.all[*at].is_hidden).collect()
    }

    pub fn height(&self) -> u16 {
        rows(self.shown().len())
    }

    pub fn on_key(&mut self, key: Key, event: &Event) -> Result<()> {
        let shown = self.shown();
        let row = shown.iter().position(|at| *at == self.focus).unwrap_or(0);
        let field = &mut self.all[self.focus];
        match (key, field.options.len()) {
            (Key::Tab | Key::Down, _) => self.focus = shown[(row + 1) % shown.len()],
            (Key::BackTab | Key::Up, _) => {
                self.focus = shown[(row + shown.len() - 1) % shown.len()]
            }
            (_, 0) => field.input.edit(key, event)?,
            (Key::Right | Key::Char(' '), count) => field.chosen = (field.chosen + 1) % count,
            (Key::Left, count) => field.chosen = (field.chosen + count - 1) % count,
            (Key::Char(letter), count) => {
                let mut next = (1..=count).map(|step| (field.chosen + step) % count);
                let found = next.find(|at| field.options[*at].starts_with(letter));
                field.chosen = found.unwrap_or(field.chosen);
            }
            _ => {}
        }
        Ok(())
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, is_active: bool) {
        let shown = self.shown();
        let row = shown.iter().position(|at| *at == self.focus).unwrap_or(0);
        let shown = shown.into_iter().skip((row + 1).saturating_sub(area.height.into()));
        for (at, area) in shown.zip(area.rows()) {
            let (field, has_focus) = (&mut self.all[at], is_active && at == self.focus);
            let [label, value] =
                Layout::horizontal([LABEL.into(), Constraint::Fill(1)]).areas(area);
            let (mark, style) = if has_focus { ('›', KEY) } else { (' ', PLAIN) };
            frame.render_widget(span(&format!("{mark} {}", field.label), style), label);
            match field.options.is_empty() {
                true => {
                    let value =
                        Rect { x: value.x + 1, width: value.width.saturating_sub(1), ..value };
                    field.input.draw(frame, value, &field.placeholder, has_focus)
                }
                false => frame.render_widget(field.options_line(value.width, has_focus), value),
            }
        }
    }
}
