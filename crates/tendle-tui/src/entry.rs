//! A line of a transcript or of a command's output, styled and not yet wrapped.

use std::sync::LazyLock;

use jiff::{Timestamp, tz::TimeZone};
use ratatui::{
    style::{Modifier, Style},
    text::Span,
};
use tendle_api::transcript::{self, Form, Role};
use tendle_core::shown;

use crate::style::{ACCENT, BAD, FAINT, GOOD, KEY, PLAIN, STRONG, span};

/// An entry is wrapped whole, several times a frame.
const PIECE_BYTES: usize = 4 << 10;

static ZONE: LazyLock<TimeZone> = LazyLock::new(TimeZone::system);

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Flow {
    Words,
    /// Every space counts.
    #[default]
    Exact,
    Rule,
    /// One row however long, of which another part is scrolled to.
    Table,
}

#[derive(Default)]
pub struct Entry {
    /// A blank row comes first.
    pub has_gap: bool,
    /// In a rule above it.
    pub heading: Option<String>,
    /// Says whose line it is, in columns that an agent's own text never reaches.
    pub gutter: Span<'static>,
    /// In the gutter of its further rows.
    pub hang: Span<'static>,
    pub lead: Span<'static>,
    pub spans: Vec<Span<'static>>,
    pub flow: Flow,
    /// It is more of the line of the entry before it.
    pub is_sequel: bool,
}

/// A line in parts that are quick to wrap. An empty line has one.
pub fn parts(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(line);
    std::iter::from_fn(move || {
        let (part, after) = rest.map(|it| it.split_at(it.floor_char_boundary(PIECE_BYTES)))?;
        rest = Some(after).filter(|it| !it.is_empty());
        Some(part)
    })
}

impl Entry {
    pub fn exact(text: &str, style: Style) -> Self {
        Self { spans: vec![span(text, style)], ..Self::default() }
    }

    pub fn words(text: &str, style: Style) -> Self {
        Self { flow: Flow::Words, ..Self::exact(text, style) }
    }

    /// Itself, or several if it is long.
    pub fn pieces(mut self) -> Vec<Self> {
        if self.weight() <= PIECE_BYTES {
            return vec![self];
        }
        if self.flow == Flow::Table {
            self.flow = Flow::Exact;
        }
        let (spans, mut pieces, mut used) = (std::mem::take(&mut self.spans), Vec::new(), 0);
        for (part, style) in
            spans.iter().flat_map(|it| parts(&it.content).map(|part| (part, it.style)))
        {
            if used + part.len() > PIECE_BYTES {
                let sequel = Self {
                    gutter: self.hang.clone(),
                    hang: self.hang.clone(),
                    lead: " ".repeat(self.lead.width()).into(),
                    flow: self.flow,
                    is_sequel: true,
                    ..Self::default()
                };
                pieces.push(std::mem::replace(&mut self, sequel));
                used = 0;
            }
            self.spans.push(Span::styled(part.to_owned(), style));
            used += part.len();
        }
        pieces.push(self);
        pieces
    }

    /// About as many bytes as it takes.
    pub fn weight(&self) -> usize {
        let spans = self.spans.iter().map(|span| size_of::<Span>() + span.content.len());
        size_of::<Self>() + spans.sum::<usize>()
    }
}

impl From<transcript::Line> for Entry {
    fn from(line: transcript::Line) -> Self {
        let (sign, sign_style, style) = match (line.role, line.form) {
            (Role::Instruction, _) => ("> ", KEY, STRONG),
            (Role::Agent | Role::Plan | Role::Stdout, _) => ("  ", PLAIN, PLAIN),
            (Role::Tool, Form::Failed) => ("✗ ", BAD, PLAIN),
            (Role::Tool, _) => ("● ", ACCENT, PLAIN),
            (Role::Detail, _) => ("│ ", FAINT, PLAIN),
            (Role::Outcome, Form::Done) => ("✓ ", GOOD, PLAIN),
            (Role::Outcome, Form::Failed) => ("✗ ", BAD, PLAIN),
            (Role::Outcome | Role::Note, _) => ("· ", FAINT, FAINT),
            (Role::Stderr, _) => ("┆ ", FAINT, PLAIN),
        };
        // Their further lines may quote an agent, and must not pass for another call or outcome.
        let is_signed_once = matches!(line.role, Role::Tool | Role::Outcome | Role::Note);
        let sign = if is_signed_once && line.at.is_none() { "  " } else { sign };
        let is_code = (line.role, line.form) == (Role::Agent, Form::Code);
        let style = style.patch(if is_code { ACCENT } else { style_of(line.form) });
        let flow = match (line.role, line.form) {
            (_, Form::Rule) => Flow::Rule,
            (Role::Detail | Role::Stdout | Role::Stderr, _) | (_, Form::Code) => Flow::Exact,
            _ => Flow::Words,
        };
        let gutter = Span::styled(sign, sign_style);
        let is_unbroken = matches!(line.role, Role::Detail | Role::Stdout | Role::Stderr);
        let quote = if line.form == Form::Quote { "▎ " } else { "" };
        let styled = |it: &transcript::Span| match line.role {
            Role::Tool | Role::Note => span(&shown::exact(&it.text), marked(it, style)),
            _ => span(&it.text, marked(it, style)),
        };
        Self {
            has_gap: line.at.is_some()
                && !matches!(line.role, Role::Note | Role::Outcome)
                && !is_unbroken,
            heading: line.at.filter(|_| line.role == Role::Instruction).and_then(|at| time(&at)),
            hang: if is_unbroken { gutter.clone() } else { "  ".into() },
            gutter,
            lead: span(&(line.lead + quote), FAINT),
            spans: line.spans.iter().map(styled).collect(),
            flow,
            is_sequel: false,
        }
    }
}

pub fn style_of(form: Form) -> Style {
    match form {
        Form::Heading => STRONG.add_modifier(Modifier::UNDERLINED),
        Form::Quote => PLAIN.add_modifier(Modifier::ITALIC),
        Form::Hunk => ACCENT,
        Form::Added | Form::Done => GOOD,
        Form::Removed | Form::Failed => BAD,
        Form::Text | Form::Code | Form::Rule => PLAIN,
    }
}

fn marked(span: &transcript::Span, style: Style) -> Style {
    let marks = [
        (span.strong, STRONG),
        (span.emphasis, PLAIN.add_modifier(Modifier::ITALIC)),
        (span.code, ACCENT),
        (span.struck, PLAIN.add_modifier(Modifier::CROSSED_OUT)),
        (span.link, PLAIN.add_modifier(Modifier::UNDERLINED)),
    ];
    marks.into_iter().filter(|mark| mark.0).fold(style, |style, mark| style.patch(mark.1))
}

fn time(at: &str) -> Option<String> {
    Some(
        at.parse::<Timestamp>()
            .ok()?
            .to_zoned_datetime(ZONE.clone())
            .strftime("%a %H:%M")
            .to_string(),
    )
}
