//! Puts a frame together: the head, the list or a window, what lies over it, notices and keys.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Margin, Rect},
    text::{Line, Text},
};
use tokio::time::Instant;

use crate::{
    app::{App, Overlay},
    home,
    style::{ACCENT, BAD, FAINT, PLAIN, URGENT, rows},
    window, wrap,
};

const LEAST: (u16, u16) = (30, 10);
const MAX_NOTICE_ROWS: u16 = 4;

/// For the terminal's tab.
pub fn title(app: &App) -> String {
    match app.fleet.in_need().count() {
        0 => "tendle".into(),
        count => format!("({count}) tendle"),
    }
}

pub fn draw(app: &mut App, frame: &mut Frame) {
    let area = frame.area();
    app.is_too_small = area.width < LEAST.0 || area.height < LEAST.1;
    if app.is_too_small {
        app.window.iter_mut().for_each(|it| it.guard.show(None, false, Instant::now()));
        if let Some(Overlay::Details(details)) = app.overlays.last_mut() {
            details.guard.show(None, false, Instant::now());
        }
        let text = format!("tendle needs {}x{}. Ctrl-C quits.", LEAST.0, LEAST.1);
        return frame.render_widget(Text::from(wrap::text(&text, PLAIN, area.width)), area);
    }
    let area = area.inner(Margin::new(1, 0));
    let notices = notices(app, area);
    let heights = [1.into(), Constraint::Fill(1), rows(notices.len()).into(), 1.into()];
    let [head, body, notice, foot] = Layout::vertical(heights).areas(area);
    let keys = match app.window {
        Some(_) => window::draw(app, frame, head, body),
        None => home::draw(app, frame, head, body),
    };
    if !app.overlays.is_empty() {
        frame.buffer_mut().set_style(body, FAINT);
    }
    let keys = match app.overlays.last_mut() {
        Some(Overlay::Pane(pane)) => {
            pane.draw(frame, body);
            pane.legend(foot.width)
        }
        Some(Overlay::Details(details)) => {
            details.draw(frame, body);
            details.legend(foot.width)
        }
        Some(Overlay::Form(form)) => {
            form.draw(frame, body);
            form.legend(foot.width)
        }
        None => keys,
    };
    frame.render_widget(Text::from(notices), notice);
    frame.render_widget(keys, foot);
}

fn notices(app: &App, area: Rect) -> Vec<Line<'static>> {
    let trouble = app.link.trouble().map(|text| (format!("! {text}"), URGENT));
    let notice = app.notice.as_ref().map(|notice| match notice.is_error {
        true => (format!("✗ {}", notice.text), BAD),
        false => (notice.text.clone(), ACCENT),
    });
    let most = MAX_NOTICE_ROWS.min(area.height / 6).into();
    let all = trouble.into_iter().chain(notice);
    all.flat_map(|(text, style)| wrap::text(&text, style, area.width).into_iter().take(most))
        .collect()
}

/// The right one goes if there is no room for both.
pub fn draw_ends(frame: &mut Frame, area: Rect, left: Line, right: Line) {
    if left.width() + right.width() < area.width.into() {
        frame.render_widget(right.right_aligned(), area);
    }
    frame.render_widget(left, area);
}
