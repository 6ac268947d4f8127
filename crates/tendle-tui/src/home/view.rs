//! Draws the list, with the totals above it and the chosen session below.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    text::{Line, Text},
    widgets::Paragraph,
};
use tendle_api::fleet::{Session, Whole};
use tendle_core::{agent::Activity, lifecycle::StateName, shown::counted, shown::exact};

use super::{Home, Mode, table::Columns};
use crate::{
    app::App,
    figures,
    fleet::Remedy,
    frame::draw_ends,
    link::Link,
    style::{
        self, BOX, CAPTION, FAINT, GOOD, KEY, PLAIN, STRONG, URGENT, fitted, legend, rows, span,
    },
    wrap,
};

const ABOUT_ROWS: u16 = 3;
const MAX_CONCERNS: usize = 2;

/// Returns the keys for the foot.
pub fn draw(app: &mut App, frame: &mut Frame, head: Rect, mut body: Rect) -> Line<'static> {
    draw_head(app, frame, head);
    let (home, has_focus) = (&mut app.home, app.overlays.is_empty());
    let listed = home.listed(&app.fleet);
    let chosen = listed.get(home.row).copied();
    let keys = home.legend(chosen, body.width);
    if let Mode::Commanding(_) = home.mode {
        body = home.composer.draw(frame, body, "", has_focus);
    }
    let mut above = app.fleet.whole.as_ref().map_or(Vec::new(), |it| overview(it, body.width));
    above.extend((body.height > 14).then(Line::default));
    let has_filter = matches!(home.mode, Mode::Filtering) || !home.filter.is_empty();
    let about =
        if chosen.is_some() && has_focus && body.height > 12 { ABOUT_ROWS + BOX.1 } else { 0 };
    let heights = [rows(above.len()), has_filter.into(), 1].map(Constraint::Length);
    let heights = heights.into_iter().chain([Constraint::Fill(1), about.into()]);
    let [top, filter, headings, list, about] = Layout::vertical(heights).areas(body);
    frame.render_widget(Text::from(above), top);
    let [label, filter] = Layout::horizontal([8.into(), Constraint::Fill(1)]).areas(filter);
    frame.render_widget(span("Filter", KEY), label);
    let is_filtering = has_focus && matches!(home.mode, Mode::Filtering);
    home.filter.draw(frame, filter, "name, kind, state or summary", is_filtering);
    match chosen {
        Some(session) => {
            let columns = Columns::new(&listed, list.width);
            frame.render_widget(columns.headings(), headings);
            home.draw_rows(frame, list, &listed, &columns);
            let place = format!(" {} of {} ", home.row + 1, listed.len());
            draw_about(frame, about, session, place);
        }
        None => draw_empty(app, frame, list),
    }
    keys
}

fn draw_head(app: &App, frame: &mut Frame, area: Rect) {
    let mut left = Line::from(span("tendle  ", KEY));
    let mut right = Line::default();
    if let Some(whole) = &app.fleet.whole {
        left.push_span(match app.fleet.in_need().count() {
            0 => span("nothing needs you", GOOD),
            1 => span("1 needs you", URGENT),
            count => span(&format!("{count} need you"), URGENT),
        });
        let today = [span("today ", FAINT), span(&figures::cost(&whole.today), STRONG)];
        right.extend(today);
        let is_working = |it: &&Session| {
            it.state == StateName::Running && it.activity == Some(Activity::Working)
        };
        let working = app.fleet.sessions.iter().filter(is_working).count();
        let server =
            app.remote.server.as_ref().map(|it| format!(" · {}", it.address().authority()));
        let extras = [
            (false, Some(format!(" · total {}", figures::cost(&whole.total)))),
            (true, server),
            (true, (working > 0).then(|| format!(" · {working} working"))),
            (true, Some(format!(" · {}", counted(app.fleet.sessions.len() as u64, "session")))),
        ];
        for (is_left, text) in extras {
            let extra = span(&text.unwrap_or_default(), FAINT);
            if left.width() + right.width() + extra.width() + 2 <= area.width.into() {
                if is_left { &mut left } else { &mut right }.push_span(extra);
            }
        }
    }
    draw_ends(frame, area, left, right);
}

/// The pools that fit, the most spent first, and what is amiss beyond any one session.
fn overview(whole: &Whole, width: u16) -> Vec<Line<'static>> {
    let mut pools: Vec<_> = whole.pools.iter().collect();
    pools.sort_by_key(|pool| u128::from(pool.remaining) * 1000 / u128::from(pool.limit.max(1)));
    let mut line = Line::from(span("pools   ", FAINT));
    for (at, pool) in pools.iter().enumerate() {
        let mut one = Line::from(span(&format!("{} ", pool.name), PLAIN));
        one.extend(figures::bar(pool, 8));
        one.push_span(span(&format!(" {}   ", figures::standing(pool)), FAINT));
        if at > 0 && line.width() + one.width() > width.into() {
            line.push_span(span(&format!("+{}", pools.len() - at), FAINT));
            break;
        }
        line.extend(one);
    }
    let concerns = whole.attention.iter().take(MAX_CONCERNS).map(|it| {
        let text = format!("{}: {}; {}", it.name, it.message, it.hint);
        Line::from(vec![span("! ", URGENT), fitted(&text, usize::from(width) - 2, PLAIN)])
    });
    (!pools.is_empty()).then_some(line).into_iter().chain(concerns).collect()
}

impl Home {
    fn legend(&self, chosen: Option<&Session>, width: u16) -> Line<'static> {
        let keys = match self.mode {
            Mode::Commanding(_) => return self.composer.legend(width),
            Mode::Filtering => vec![("Enter", "keep"), ("↑↓", "choose"), ("Esc", "clear")],
            Mode::Choosing => {
                let own = chosen.into_iter().flat_map(|session| {
                    let asks = !session.approvals.is_empty();
                    let remedy = Remedy::of(session).map(|remedy| ("r", remedy.effect()));
                    let open = ("Enter", if asks { "answer" } else { "open" });
                    [Some(open), asks.then_some(("d", "details")), remedy]
                });
                let usual = [("n", "new"), ("/", "command"), ("q", "quit")];
                let listing =
                    chosen.map(|_| [("f", "filter"), ("b", "fork")]).into_iter().flatten();
                own.flatten().chain(usual).chain(listing).chain([("?", "help")]).collect()
            }
        };
        legend(&keys, width)
    }

    fn draw_rows(&mut self, frame: &mut Frame, area: Rect, listed: &[&Session], columns: &Columns) {
        let height = usize::from(area.height).max(1);
        let first = self.first_shown.min(listed.len().saturating_sub(height));
        self.first_shown = first.clamp((self.row + 1).saturating_sub(height), self.row);
        self.area = area;
        let shown = listed.iter().enumerate().skip(self.first_shown).take(height);
        let rows = shown.map(|(row, session)| columns.row(session, row == self.row));
        frame.render_widget(Text::from_iter(rows), area);
    }
}

fn draw_about(frame: &mut Frame, area: Rect, session: &Session, place: String) {
    let width = area.width.saturating_sub(BOX.0);
    let (text, border) = match session.needs.first() {
        Some(need) if !session.approvals.is_empty() => (&exact(&need.message), URGENT),
        Some(need) => (&need.message, URGENT),
        None => (&session.summary, FAINT),
    };
    let mut lines = wrap::text(text, PLAIN, width);
    let key = match (session.approvals.first(), Remedy::of(session), session.needs.first()) {
        (Some(_), ..) => Some(legend(&[("Enter", "to answer"), ("d", "for details")], width)),
        (None, Some(remedy), _) => {
            Some(legend(&[("r", &format!("to {}", remedy.effect()))], width))
        }
        (None, None, need) => need.map(|need| fitted(&need.hint, width.into(), PLAIN).into()),
    };
    let spend = &session.spend;
    let facts = [
        Some(session.kind.clone()),
        session.forked_from.as_ref().map(|parent| format!("fork of {parent}")),
        (session.unfinished > 1).then(|| format!("{} instructions", session.unfinished)),
        (spend.calls > 0).then(|| counted(spend.calls, "call")),
        (spend.calls > 0).then(|| {
            format!("{} tokens", figures::count(spend.input_tokens + spend.output_tokens))
        }),
        Some(session.budget.as_ref().map_or("no budget".into(), |budget| {
            let holder = (budget.name != session.name).then(|| format!(" ({})", budget.name));
            figures::standing(budget) + &holder.unwrap_or_default()
        })),
    ];
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
    lines.truncate(usize::from(ABOUT_ROWS) - usize::from(key.is_some()));
    lines.extend(key);
    let block = style::boxed(session.name.as_str(), border);
    let block = block.title(Line::from(span(&place, CAPTION)).right_aligned());
    let block = block.title_bottom(span(&format!(" {facts} "), CAPTION));
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

fn draw_empty(app: &App, frame: &mut Frame, area: Rect) {
    let (title, advice) = match (&app.fleet.whole, &app.link) {
        (None, Link::Connecting) => ("Connecting…", ""),
        (None, _) => ("Not connected", ""),
        _ if !app.fleet.sessions.is_empty() => ("No session matches", "Esc clears the filter."),
        _ => (
            "No sessions yet",
            "Press n to start an agent in this folder, or a plain session.\nIt gets a sandbox and a budget, and goes on when you leave.",
        ),
    };
    let mut lines = vec![Line::styled(title, STRONG), Line::default()];
    lines.extend(wrap::text(advice, PLAIN, area.width));
    let area = area.centered_vertically(rows(lines.len() + 2).into());
    frame.render_widget(Text::from(lines).centered(), area);
}
