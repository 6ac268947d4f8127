//! Makes lines whose text cannot drive a terminal.

use linkify::{LinkFinder, LinkKind};
use tendle_api::transcript::{Form, Line, Role, Span};
use tendle_core::shown::literal;
use unicode_width::UnicodeWidthStr;

const TAB_COLUMNS: usize = 4;

pub fn plain(role: Role, form: Form, text: &str) -> Line {
    styled(role, form, String::new(), vec![Span { text: text.into(), ..Span::default() }])
}

pub fn styled(role: Role, form: Form, lead: String, spans: Vec<Span>) -> Line {
    let mut shown = Vec::with_capacity(spans.len());
    for span in spans.into_iter().filter(|span| !span.text.is_empty()) {
        push_with_links(Span { text: without_tabs(literal(&span.text)), ..span }, &mut shown);
    }
    Line { role, form, lead, spans: shown, at: None }
}

fn without_tabs(text: String) -> String {
    if !text.contains('\t') {
        return text;
    }
    let mut spaced = String::new();
    for part in text.split_inclusive('\t') {
        let cell = part.strip_suffix('\t');
        spaced.push_str(cell.unwrap_or(part));
        let gap = cell.map_or(0, |cell| TAB_COLUMNS - cell.width() % TAB_COLUMNS);
        spaced.extend(std::iter::repeat_n(' ', gap));
    }
    spaced
}

fn push_with_links(span: Span, into: &mut Vec<Span>) {
    if !span.text.contains("://") {
        return into.push(span);
    }
    let style = Span { text: String::new(), ..span };
    into.extend(LinkFinder::new().kinds(&[LinkKind::Url]).spans(&span.text).map(|part| {
        let is_web = ["http://", "https://"].iter().any(|it| part.as_str().starts_with(it));
        Span { text: part.as_str().into(), link: part.kind().is_some() && is_web, ..style }
    }));
}

/// One for each line of `text`, or none unless it holds a diff. Other words may come before that.
pub fn diff_forms(text: &str) -> Vec<Form> {
    let Some(start) = text.lines().position(Diff::begins) else { return Vec::new() };
    let mut diff = Diff::default();
    let form = |(at, line)| if at < start { Form::Code } else { diff.form(line) };
    text.lines().enumerate().map(form).collect()
}

/// Tells the lines of a unified diff apart.
#[derive(Default)]
pub struct Diff {
    /// What the hunk still has of the old file and of the new one.
    left: [u64; 2],
}

impl Diff {
    pub fn begins(text: &str) -> bool {
        ["--- ", "diff --git "].iter().any(|it| text.starts_with(it))
    }

    pub fn form(&mut self, line: &str) -> Form {
        // Within a hunk, `--- x` is the removal of `-- x`.
        let is_head =
            self.left == [0, 0] && ["--- ", "+++ ", "diff "].iter().any(|it| line.starts_with(it));
        if let Some(ranges) = line.strip_prefix("@@") {
            let mut ranges = ranges.split_whitespace();
            self.left =
                ['-', '+'].map(|sign| match ranges.next().filter(|it| it.starts_with(sign)) {
                    Some(range) => range.split_once(',').map_or(1, |(_, n)| n.parse().unwrap_or(0)),
                    None => 0,
                });
            return Form::Hunk;
        }
        let (form, used) = match line.bytes().next() {
            _ if is_head => (Form::Hunk, [0, 0]),
            Some(b'-') => (Form::Removed, [1, 0]),
            Some(b'+') => (Form::Added, [0, 1]),
            Some(b'\\') => (Form::Code, [0, 0]),
            _ => (Form::Code, [1, 1]),
        };
        self.left = [0, 1].map(|side| self.left[side].saturating_sub(used[side]));
        form
    }
}
