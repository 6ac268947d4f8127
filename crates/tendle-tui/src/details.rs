//! All that is known of a permission request.

use ratatui::{Frame, layout::Rect, text::Line};
use tendle_api::{approval::Approval, transcript::Form};
use tendle_core::{agent::ToolKind, shown::exact};
use tokio::time::Instant;

use crate::{
    answer,
    entry::{self, Entry},
    guard::{Guard, TO_GO_ON},
    pager::Pager,
    pane::draw_sheet,
    style::{self, FAINT, STRONG, URGENT, legend},
};

const CUT: &str = "It is longer than tendle can show. Allowing it allows the rest unseen.";

pub struct Details {
    pub request: Approval,
    pub pager: Pager,
    pub guard: Guard,
    opened_at: Instant,
}

fn lines(request: &Approval) -> impl Iterator<Item = (&str, Form)> {
    let forms = request.forms.iter().copied().chain(std::iter::repeat(Form::Code));
    request.detail.split_terminator('\n').zip(forms)
}

/// What is asked, and then `lines`. They are spelled out only as far as they are read.
fn entries<'a>(
    request: &'a Approval,
    lines: impl Iterator<Item = (&'a str, Form)>,
) -> impl Iterator<Item = Entry> {
    let spelled = |line, style| entry::parts(line).map(move |it| Entry::exact(&exact(it), style));
    let lines = lines.flat_map(move |(line, form)| spelled(line, entry::style_of(form)));
    let cut = request.is_cut.then(|| Entry::words(CUT, URGENT));
    spelled(&request.summary, STRONG).chain(cut).chain(lines)
}

/// For a glance, at which an edit is the lines that it changes.
pub fn gist(request: &Approval) -> impl Iterator<Item = Entry> {
    let is_edit = request.kind == ToolKind::Edit && request.forms.first() == Some(&Form::Hunk);
    let files = lines(request).filter(|(line, form)| *form == Form::Hunk && line.starts_with('+'));
    let has_one_file = files.count() == 1;
    let is_context = move |line: &str, form| match form {
        Form::Hunk => has_one_file || line.starts_with('@'),
        _ => line.starts_with(' '),
    };
    entries(
        request,
        lines(request).filter(move |(line, form)| !(is_edit && is_context(line, *form))),
    )
}

impl Details {
    pub fn of(request: Approval) -> Self {
        let Approval { id, kind, title, .. } = &request;
        let about =
            Entry::words(&exact(&format!("{id} · {kind} · the agent calls it: {title}")), FAINT);
        let pager =
            Pager::from_top(entries(&request, lines(&request)).chain([Entry::default(), about]));
        Self { request, pager, guard: Guard::default(), opened_at: Instant::now() }
    }

    pub fn is_new(&self) -> bool {
        self.opened_at.elapsed() < TO_GO_ON
    }

    pub fn legend(&self, width: u16) -> Line<'static> {
        answer::prompt(&self.guard, "↑↓ scroll  Esc close", width)
            .unwrap_or_else(|| legend(&[("↑↓", "scroll"), ("Esc", "close")], width))
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect) {
        self.guard.show(Some(&self.request), false, Instant::now());
        let extent = if self.request.is_cut { "cut short" } else { "in full" };
        let block = style::boxed(&format!("{} asks, {extent}", self.request.session), URGENT);
        draw_sheet(frame, area, block, &mut self.pager, URGENT);
    }
}
