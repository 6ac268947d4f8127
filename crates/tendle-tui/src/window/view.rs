//! Draws a session's window.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Style,
    text::{Line, Text},
    widgets::{Clear, Paragraph},
};
use tendle_api::{agent::Choice, approval::Approval, fleet::Cause};
use tendle_core::{lifecycle::StateName, shown::counted};
use tokio::time::Instant;

use super::Window;
use crate::{
    answer,
    app::App,
    details,
    entry::Entry,
    figures,
    fleet::{self, Remedy},
    frame::draw_ends,
    style::{
        self, ACCENT, BOX, CHOSEN, FAINT, KEY, PLAIN, STRONG, URGENT, fitted, legend, rows, span,
    },
    wrap,
};

const MAX_WAITING_ROWS: usize = 3;

/// What the session needs, above the input line.
struct Banner {
    title: String,
    border: Style,
    lines: Vec<Line<'static>>,
    keys: Option<Line<'static>>,
}

/// Returns the keys for the foot.
pub fn draw(app: &mut App, frame: &mut Frame, head: Rect, body: Rect) -> Line<'static> {
    let Some(window) = &mut app.window else { return Line::default() };
    let others = app.fleet.in_need().filter(|it| it.id != window.session.id).count();
    let (is_on_top, has_draft) = (app.overlays.is_empty(), !window.composer.input.is_empty());
    let request = window.request().filter(|_| is_on_top).cloned();
    window.guard.show(request.as_ref(), has_draft, Instant::now());
    window.draw_head(frame, head);
    let hint = match window.session.activity {
        Some(_) => "An instruction, or / for a command",
        None => "A line for its input, or / for a command",
    };
    let (whole, prompt) = (body, answer::prompt(&window.guard, "d details", body.width));
    let body = window.composer.draw(frame, body, hint, is_on_top && prompt.is_none());
    if let Some(prompt) = prompt {
        frame.render_widget(Clear, style::foot_of(whole, whole.height - body.height - 1));
        frame.render_widget(prompt, style::foot_of(whole, 1));
    }
    let most = (body.height * 3 / 5).max(4) - BOX.1 - 1;
    let banner = window.banner(body.width - BOX.0, most.into()).filter(|_| is_on_top);
    let height = banner
        .as_ref()
        .map_or(0, |it| rows(it.lines.len() + usize::from(it.keys.is_some())) + BOX.1);
    let [text, area] = Layout::vertical([Constraint::Fill(1), height.into()]).areas(body);
    let waiting = window.waiting_rows(text);
    let [text, below] =
        Layout::vertical([Constraint::Fill(1), rows(waiting.len()).into()]).areas(text);
    frame.render_widget(Text::from(waiting), below);
    window.draw_transcript(frame, text);
    window.transcript.read_ahead(&app.remote, &app.mail);
    if let Some(Banner { title, border, mut lines, keys }) = banner {
        lines.extend(keys);
        let mut block = style::boxed(&title, border);
        if request.is_some() && window.guard.offered().is_none() && !window.composer.is_command() {
            block = block.title_bottom(" Tab to answer ");
        }
        frame.render_widget(Paragraph::new(lines).block(block), area);
        if area.height <= BOX.1 {
            window.guard.show(None, has_draft, Instant::now());
        }
    }
    match window.composer.is_command() && window.guard.offered().is_none() {
        true => window.composer.legend(body.width),
        false => window.legend(others, body.width),
    }
}

impl Window {
    /// The one in view stays there for as long as it waits.
    fn request(&self) -> Option<&Approval> {
        let waiting = &self.session.approvals;
        let shown = waiting.iter().find(|request| Some(*request) == self.guard.shown());
        shown.or(waiting.first()).filter(|_| !self.is_removed)
    }

    fn legend(&self, others: usize, width: u16) -> Line<'static> {
        let next = format!("{} in need", counted(others as u64, "other"));
        let is_agent = self.session.activity.is_some();
        let runs = self.session.state == StateName::Running;
        let keys = [
            match self.guard.offered() {
                Some(_) => Some(("Tab", "type instead")),
                None => (is_agent || runs).then_some(("Enter", "send")),
            },
            (others > 0).then_some(("Ctrl-N", next.as_str())),
            (runs && !is_agent).then_some(("Ctrl-T", "attach")),
            (runs && (!is_agent || self.session.unfinished > 0)).then_some(("Ctrl-X", "interrupt")),
            Some(("/help", "keys")),
            Some(("PgUp", "scroll")),
            Some(("Esc", "back")),
        ];
        legend(&keys.into_iter().flatten().collect::<Vec<_>>(), width)
    }

    fn draw_head(&self, frame: &mut Frame, area: Rect) {
        let session = &self.session;
        let (activity, style) = fleet::activity(session);
        let activity = if activity == session.state.as_str() { "" } else { activity };
        let mut left = Line::from(vec![
            span(session.name.as_str(), KEY),
            span(&format!("  {}  ", session.kind), FAINT),
            span(session.state.as_str(), fleet::state_style(session.state)),
            span(format!("  {activity}").trim_end(), style),
        ]);
        if session.unfinished > 1 {
            left.push_span(span(&format!("  +{} queued", session.unfinished - 1), FAINT));
        }
        let cost = span(&figures::cost(&session.spend), STRONG);
        let mut right = Line::from(cost.clone());
        if let Some(budget) = &session.budget {
            right.push_span(" ");
            right.extend(figures::bar(budget, 8));
            right.push_span(span(&format!(" {}", figures::limit(budget)), FAINT));
        }
        let fits = left.width() + right.width() < area.width.into();
        let right = if fits { right } else { cost.into() };
        let between = usize::from(area.width).saturating_sub(left.width() + right.width() + 2);
        left.push_span(span(&format!(" {}", "─".repeat(between)), FAINT));
        draw_ends(frame, area, left, right);
    }

    /// The next instructions, in at most half of `area`.
    fn waiting_rows(&self, area: Rect) -> Vec<Line<'static>> {
        let most = MAX_WAITING_ROWS.min((area.height / 2).into());
        let more = self.waiting.len().saturating_sub(most);
        let row = |(at, it): (usize, &String)| {
            let text = match more > 0 && at + 1 == most {
                true => {
                    format!("… {} queued; /queue lists them", counted(more as u64 + 1, "other"))
                }
                false => format!("… queued {it}"),
            };
            fitted(&text, area.width.into(), FAINT).into()
        };
        self.waiting.iter().enumerate().take(most).map(row).collect()
    }

    fn draw_transcript(&mut self, frame: &mut Frame, area: Rect) {
        let transcript = &mut self.transcript;
        transcript.pager.draw(frame, area);
        if transcript.pager.is_empty() && transcript.is_loaded {
            let text = match self.session.activity {
                Some(_) => "Nothing has been said yet. Type its first instruction.",
                None => "It has printed nothing yet.",
            };
            let area = area.centered_vertically(2.into());
            frame.render_widget(Text::from(wrap::text(text, FAINT, area.width)).centered(), area);
        }
        if !transcript.pager.is_following() {
            let text = match transcript.pager.hidden() {
                (0, _) if transcript.is_full() => " /logs has what is earlier ".into(),
                (_, below) => format!(" ↓ {} below ", counted(below as u64, "line")),
            };
            let last = area.rows().next_back().unwrap_or_default();
            frame.render_widget(Line::from(span(&text, CHOSEN)).right_aligned(), last);
        }
    }

    fn banner(&self, width: u16, most: usize) -> Option<Banner> {
        let session = &self.session;
        if self.is_removed {
            let keys = Some(legend(&[("Esc", "back")], width));
            let title = format!("{} has been removed", session.name);
            return Some(Banner { title, border: FAINT, lines: Vec::new(), keys });
        }
        if let Some(request) = self.request() {
            return Some(self.asking(request, width, most + 1));
        }
        let remedy = Remedy::of(session);
        let keys = remedy.map(|remedy| legend(&[("Ctrl-R", remedy.effect())], width));
        let Some(need) = session.needs.first() else {
            let title = format!("It is {}, and stays so while you look", session.state);
            return keys.is_some().then(|| Banner {
                title,
                border: FAINT,
                lines: Vec::new(),
                keys,
            });
        };
        let title = match need.cause {
            Cause::Held => "The queue is held",
            Cause::Budget => "It has reached its budget",
            Cause::Failed => "It has failed",
            Cause::Approval | Cause::Waiting => "It waits for you",
            Cause::Warning => "Warning",
        };
        let choices = if need.cause == Cause::Held { self.choice_rows(width) } else { Vec::new() };
        let mut lines = wrap::text(fleet::cause(need), PLAIN, width);
        lines.truncate(most.saturating_sub(choices.len()).max(1));
        lines.extend(choices);
        lines.truncate(most);
        let keys = keys.or_else(|| Some(span(&need.hint, FAINT).into()));
        Some(Banner { title: title.into(), border: URGENT, lines, keys })
    }

    /// As they are typed here.
    fn choice_rows(&self, width: u16) -> Vec<Line<'static>> {
        let typed = |choice: &Choice| {
            let mut words: Vec<_> = choice.command.split(' ').skip(1).collect();
            let name = words.iter().rposition(|word| *word == self.session.name.as_str());
            name.map(|at| words.remove(at));
            format!("/{}", words.join(" "))
        };
        let widest = self.choices.iter().map(|choice| typed(choice).len()).max().unwrap_or(0);
        let entry = |choice: &Choice| Entry {
            lead: fitted(&typed(choice), widest + 2, ACCENT),
            ..Entry::words(&choice.effect, FAINT)
        };
        self.choices.iter().flat_map(|choice| wrap::rows(&entry(choice), width)).collect()
    }

    fn asking(&self, request: &Approval, width: u16, most: usize) -> Banner {
        let all = details::gist(request).flat_map(|entry| wrap::rows(&entry, width));
        let mut lines: Vec<_> = all.take(most + 1).collect();
        let cut = match lines.len() > most {
            _ if request.is_cut => ", cut short",
            true => ", shown in part",
            false => "",
        };
        lines.truncate(most);
        let title = match self.session.approvals.len() {
            1 => format!("It asks{cut}"),
            count => format!("It asks{cut} ({count} waiting)"),
        };
        Banner { title, border: URGENT, lines, keys: None }
    }
}
