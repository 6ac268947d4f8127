//! A permission request in full.

use ratatui::{Frame, layout::Rect, text::Line};
use tendle_api::approval::Approval;
use tendle_core::agent::ToolKind;
use tendle_transcript::Diff;
use tokio::time::Instant;

use crate::{
    entry::Entry,
    guard::Guard,
    pager::Pager,
    pane::draw_sheet,
    style::{self, FAINT, STRONG, URGENT, legend},
};

pub struct Details {
    pub request: Approval,
    pub pager: Pager,
    pub guard: Guard,
}

/// What is asked, and then the diff or the input.
fn entries(request: &Approval) -> impl Iterator<Item = Entry> {
    let mut diff = request.detail.lines().any(Diff::begins).then(Diff::default);
    let detail =
        request.detail.split_terminator('\n').map(move |line| Entry::patch(line, diff.as_mut()));
    [Entry::exact(&request.summary, STRONG)].into_iter().chain(detail)
}

/// The same for a glance, at which an edit is the lines that it changes.
pub fn gist(request: &Approval) -> impl Iterator<Item = Entry> {
    let is_edit = request.kind == ToolKind::Edit && Diff::begins(&request.detail);
    let lines = request.detail.split_terminator('\n');
    let has_one_file = lines.clone().filter(|line| line.starts_with("+++ ")).count() == 1;
    let is_context = move |(at, line): (usize, &str)| {
        is_edit && (line.starts_with([' ', '@']) || (has_one_file && at < 2))
    };
    let skipped = [false].into_iter().chain(lines.enumerate().map(is_context));
    entries(request).zip(skipped).filter_map(|(entry, is_skipped)| (!is_skipped).then_some(entry))
}

impl Details {
    pub fn of(request: Approval) -> Self {
        let about =
            format!("{} · {} · the agent calls it: {}", request.id, request.kind, request.title);
        let pager = Pager::from_top(
            entries(&request).chain([Entry::default(), Entry::words(&about, FAINT)]),
        );
        Self { request, pager, guard: Guard::default() }
    }

    pub fn legend(&self, width: u16) -> Line<'static> {
        let keys =
            [("y", "allow once"), ("n", "deny"), ("↑↓ PgUp PgDn", "scroll"), ("Esc", "close")];
        legend(&keys[if self.guard.offered().is_some() { 0 } else { 2 }..], width)
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect) {
        self.guard.show(Some(&self.request), false, Instant::now());
        let block = style::boxed(&format!("{} asks, in full", self.request.session), URGENT);
        draw_sheet(frame, area, block, &mut self.pager, URGENT);
    }
}
