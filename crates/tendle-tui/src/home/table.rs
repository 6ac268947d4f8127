//! A session in one row. Columns give way as the terminal narrows.

use ratatui::text::{Line, Span};
use tendle_api::fleet::Session;

use crate::{
    figures, fleet,
    style::{CHOSEN, FAINT, KEY, PLAIN, STRONG, URGENT, fitted},
};

const MARKS: usize = 4;
const STATE: usize = 10;
const ACTIVITY: usize = 9;
const SPENT: usize = 7;
const BAR: usize = 8;
/// From this width on, columns are two spaces apart.
const WIDE: usize = 96;
const LEAST_SUMMARY: usize = 12;

/// A width of 0 leaves the column out.
pub struct Columns {
    name: usize,
    kind: usize,
    state: usize,
    activity: usize,
    summary: usize,
    bar: usize,
    limit: usize,
    gap: usize,
}

impl Columns {
    pub fn new(sessions: &[&Session], width: u16) -> Self {
        let width = usize::from(width);
        let widest =
            |of: fn(&Session) -> usize| sessions.iter().map(|it| of(it)).max().unwrap_or(0);
        let name = widest(|it| it.name.as_str().len()).clamp(7, (width / 4).max(7));
        let gap = if width >= WIDE { 2 } else { 1 };
        let mut left = width.saturating_sub(MARKS + name + gap + SPENT);
        let mut grant =
            |wanted: usize, spare: usize| match wanted > 0 && left >= wanted + gap + spare {
                true => {
                    left -= wanted + gap;
                    wanted
                }
                false => 0,
            };
        let state = grant(widest(|it| it.state.as_str().len()).clamp(5, STATE), 0);
        let activity = grant(ACTIVITY, 0);
        let bar = grant(BAR, 0);
        let limits = sessions.iter().flat_map(|it| &it.budget).map(|it| figures::limit(it).len());
        let limit = grant(limits.max().unwrap_or(0).min(14) * bar.min(1), 0);
        let kind = grant(widest(|it| it.kind.len()).clamp(4, 10), 3 * LEAST_SUMMARY);
        let summary = if left > LEAST_SUMMARY { left - gap } else { 0 };
        Self { name, kind, state, activity, summary, bar, limit, gap }
    }

    pub fn headings(&self) -> Line<'static> {
        let cells = [
            ("SESSION", self.name),
            ("KIND", self.kind),
            ("STATE", self.state),
            ("ACTIVITY", self.activity),
            ("", self.summary),
            ("  SPENT", SPENT),
            ("BUDGET", self.bar),
        ];
        let cells = cells.map(|(text, width)| fitted(text, width, FAINT));
        [fitted("", MARKS, PLAIN)].into_iter().chain(self.spaced(cells)).collect()
    }

    pub fn row(&self, session: &Session, is_chosen: bool) -> Line<'static> {
        let is_in_need = !session.needs.is_empty();
        let name = match (is_chosen, is_in_need) {
            (true, _) => CHOSEN,
            (_, true) => STRONG,
            _ => PLAIN,
        };
        let (activity, style) = fleet::activity(session);
        let summary = session.approvals.first().map(|it| tendle_core::shown::exact(&it.summary));
        let summary = summary.as_ref().unwrap_or(&session.summary);
        let spent =
            if session.spend.calls == 0 { "-".into() } else { figures::cost(&session.spend) };
        let marks = [
            Span::styled(if is_chosen { "› " } else { "  " }, KEY),
            Span::styled(if is_in_need { "! " } else { "  " }, URGENT),
        ];
        let cells = [
            fitted(session.name.as_str(), self.name, name),
            fitted(&session.kind, self.kind, FAINT),
            fitted(session.state.as_str(), self.state, fleet::state_style(session.state)),
            fitted(activity, self.activity, style),
            fitted(summary, self.summary, if is_in_need { PLAIN } else { FAINT }),
            fitted(&format!("{spent:>SPENT$}"), SPENT, PLAIN),
        ];
        let budget = session.budget.iter().filter(|_| self.bar > 0).flat_map(|budget| {
            let limit = fitted(&figures::limit(budget), self.limit, FAINT);
            figures::bar(budget, self.bar).into_iter().chain([" ".into(), limit])
        });
        marks.into_iter().chain(self.spaced(cells)).chain(budget).collect()
    }

    fn spaced<const N: usize>(
        &self,
        cells: [Span<'static>; N],
    ) -> impl Iterator<Item = Span<'static>> {
        let cells = cells.into_iter().filter(|cell| !cell.content.is_empty());
        cells.flat_map(|cell| [cell, fitted("", self.gap, PLAIN)])
    }
}
