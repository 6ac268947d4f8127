//! Markdown as lines. HTML stays text, and a link shows where it leads.

use pulldown_cmark::{CodeBlockKind, CowStr, Event, Options, Parser, Tag, TagEnd};
use tendle_api::transcript::{Form, Line, Role, Span};

use crate::{
    line::{Diff, plain, styled},
    table::Table,
};

/// Lists that nest deeper are not indented further.
const MAX_INDENTS: usize = 8;

/// A block that no other holds.
pub struct Block {
    /// Of the line that it begins in.
    pub start: usize,
    pub is_fenced: bool,
    pub lines: Vec<Line>,
}

pub fn blocks(text: &str) -> Vec<Block> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let (mut blocks, mut setter, mut read) = (Vec::new(), Setter::default(), 0);
    let mut is_fenced = false;
    for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
        if setter.open.is_empty() {
            is_fenced = matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))));
        }
        setter.take(match event {
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong)
                if is_of_code(text, range.start) =>
            {
                Event::Text(text[range.start..][..2].into())
            }
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis)
                if is_of_code(text, range.start) =>
            {
                Event::Text(text[range.start..][..1].into())
            }
            event => event,
        });
        if setter.open.is_empty() {
            setter.end_line_if_begun();
            let start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
            blocks.extend(definitions(text, read, start));
            blocks.push(Block { start, is_fenced, lines: std::mem::take(&mut setter.lines) });
            read = range.end;
        }
    }
    blocks.extend(definitions(text, read, text.len()));
    blocks
}

/// Whether the emphasis that begins at `start` is rather part of `__init__.py`, `2*3*4` or `src/*/*.rs`.
fn is_of_code(text: &str, start: usize) -> bool {
    let (before, marks) = text.split_at(start);
    let is_in_word = before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '/');
    marks.starts_with("__") || is_in_word
}

/// What stands between blocks defines links, which the parser keeps to itself.
fn definitions(text: &str, start: usize, end: usize) -> Option<Block> {
    let lines = text.get(start..end)?.lines().filter(|line| !line.trim().is_empty());
    let lines: Vec<_> = lines.map(|line| plain(Role::Agent, Form::Text, line)).collect();
    (!lines.is_empty()).then_some(Block { start, is_fenced: false, lines })
}

#[derive(Default)]
struct Setter<'a> {
    lines: Vec<Line>,
    spans: Vec<Span>,
    open: Vec<TagEnd>,
    style: Style,
    /// For each open list, the number of its next item.
    numbers: Vec<Option<u64>>,
    /// For each open item, its bullet until a line has had it, and then as many spaces.
    bullets: Vec<String>,
    addresses: Vec<CowStr<'a>>,
    diff: Option<Diff>,
    table: Option<Table>,
}

/// How many of each are open.
#[derive(Default)]
struct Style {
    strong: i32,
    emphasis: i32,
    struck: i32,
    heading: i32,
    code: i32,
    quote: i32,
}

impl Style {
    fn count(&mut self, tag: TagEnd, by: i32) {
        match tag {
            TagEnd::Strong | TagEnd::TableHead => self.strong += by,
            TagEnd::Emphasis => self.emphasis += by,
            TagEnd::Strikethrough => self.struck += by,
            TagEnd::Heading(_) => self.heading += by,
            TagEnd::CodeBlock | TagEnd::Table => self.code += by,
            TagEnd::BlockQuote(_) => self.quote += by,
            _ => {}
        }
    }

    fn form(&self) -> Form {
        let forms =
            [(self.code, Form::Code), (self.heading, Form::Heading), (self.quote, Form::Quote)];
        forms.into_iter().find(|(open, _)| *open > 0).map_or(Form::Text, |(_, form)| form)
    }
}

fn is_inline(tag: TagEnd) -> bool {
    use TagEnd::*;
    matches!(tag, Strong | Emphasis | Strikethrough | Link | Image | TableCell)
}

impl<'a> Setter<'a> {
    fn take(&mut self, event: Event<'a>) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Code(text) => self.write(&text, true),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                for part in text.split_inclusive('\n') {
                    self.write(part.trim_end_matches('\n'), false);
                    if part.ends_with('\n') {
                        self.end_line();
                    }
                }
            }
            // As in a chat, and unlike in a document, a new line is meant.
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => {
                self.end_line_if_begun();
                self.push(Form::Rule, Vec::new());
            }
            Event::TaskListMarker(is_done) => {
                self.write(if is_done { "[x] " } else { "[ ] " }, false)
            }
            Event::InlineMath(_) | Event::DisplayMath(_) | Event::FootnoteReference(_) => {}
        }
    }

    fn start(&mut self, tag: Tag<'a>) {
        if !is_inline(tag.to_end()) {
            self.end_line_if_begun();
        }
        self.open.push(tag.to_end());
        self.style.count(tag.to_end(), 1);
        match tag {
            Tag::List(first) => self.numbers.push(first),
            Tag::Item => {
                let number = self.numbers.last_mut().and_then(Option::as_mut);
                let number = number.map(|next| std::mem::replace(next, *next + 1));
                self.bullets.push(number.map_or("• ".into(), |number| format!("{number}. ")));
            }
            Tag::CodeBlock(CodeBlockKind::Fenced(language)) => {
                self.diff = matches!(language.trim(), "diff" | "patch").then(Diff::default);
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.addresses.push(dest_url)
            }
            Tag::Table(alignments) => self.table = Some(Table { alignments, rows: Vec::new() }),
            Tag::TableHead | Tag::TableRow => {
                self.table.iter_mut().for_each(|it| it.rows.push(Vec::new()))
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        if !is_inline(tag) {
            self.end_line_if_begun();
        }
        match tag {
            TagEnd::List(_) => _ = self.numbers.pop(),
            TagEnd::Item => {
                // An empty item still has its bullet.
                if self.bullets.last().is_some_and(|bullet| !bullet.trim().is_empty()) {
                    self.end_line();
                }
                self.bullets.pop();
            }
            TagEnd::CodeBlock => self.diff = None,
            TagEnd::Link | TagEnd::Image => {
                let address = self.addresses.pop().unwrap_or("".into());
                if !self.spans.last().is_some_and(|last| last.text.ends_with(&*address)) {
                    self.write(&format!(" ({address})"), false);
                }
            }
            TagEnd::TableCell => {
                let row = self.table.as_mut().and_then(|table| table.rows.last_mut());
                row.into_iter().for_each(|row| row.push(std::mem::take(&mut self.spans)));
            }
            TagEnd::Table => {
                for spans in self.table.take().into_iter().flat_map(Table::lines) {
                    self.push(Form::Code, spans);
                }
            }
            _ => {}
        }
        self.open.pop();
        self.style.count(tag, -1);
    }

    fn write(&mut self, text: &str, code: bool) {
        let Style { strong, emphasis, struck, .. } = self.style;
        let (strong, emphasis, struck) = (strong > 0, emphasis > 0, struck > 0);
        match self.spans.last_mut() {
            Some(last)
                if (last.strong, last.emphasis, last.struck, last.code)
                    == (strong, emphasis, struck, code) =>
            {
                last.text.push_str(text)
            }
            _ => self.spans.push(Span {
                text: text.into(),
                strong,
                emphasis,
                code,
                struck,
                link: false,
            }),
        }
    }

    fn end_line_if_begun(&mut self) {
        if !self.spans.is_empty() {
            self.end_line();
        }
    }

    fn end_line(&mut self) {
        let spans = std::mem::take(&mut self.spans);
        let text = spans.first().map_or("", |span| &span.text);
        let form = self.diff.as_mut().map_or(self.style.form(), |diff| diff.form(text));
        self.push(form, spans);
    }

    fn push(&mut self, form: Form, spans: Vec<Span>) {
        let outer = self.bullets.len().saturating_sub(MAX_INDENTS);
        let spent =
            |bullet: &mut String| std::mem::replace(bullet, " ".repeat(bullet.chars().count()));
        let lead = self.bullets[outer..].iter_mut().map(spent).collect();
        self.lines.push(styled(Role::Agent, form, lead, spans));
    }
}
