//! A box of text that scrolls: a command's output, or the help.

use ratatui::{
    Frame,
    layout::Rect,
    style::Style,
    text::Line,
    widgets::{Block, Clear},
};
use tendle_core::Result;
use tendle_transcript::Diff;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::Command,
};

use crate::{
    app::{App, Overlay},
    child::Job,
    entry::{Entry, Flow, style_of},
    mail::{Mail, Task},
    pager::Pager,
    slash::Plan,
    style::{self, ACCENT, BAD, BOX, FAINT, PLAIN, legend, span},
};

const MAX_BYTES: usize = 16 << 20;
/// A longer line is shown as several.
const MAX_LINE_BYTES: u64 = 16 << 10;

pub struct Pane {
    title: String,
    pub pager: Pager,
    job: Option<Task>,
    failure: Option<String>,
    is_cut: bool,
}

impl Pane {
    pub fn of(title: &str, entries: impl IntoIterator<Item = Entry>) -> Self {
        let pager = Pager::from_top(entries);
        Self { title: title.into(), pager, job: None, failure: None, is_cut: false }
    }

    pub fn running(plan: Plan, command: Command, mail: &Mail) -> Result<Self> {
        let (job, mut pane) = (Job::start(command)?, Self::of(&plan.to_string(), []));
        if plan.words.iter().any(|it| matches!(it.as_str(), "logs" | "events" | "watch" | "--wait"))
        {
            pane.pager.follow();
        }
        pane.job = Some(mail.task(async |mail| relay(job, plan, mail).await));
        Ok(pane)
    }

    /// False if no command was running.
    pub fn cancel(&mut self) -> bool {
        let was_running = self.job.take().is_some();
        self.failure = self.failure.take().or(was_running.then(|| "cancelled".into()));
        was_running
    }

    pub fn legend(&self, width: u16) -> Line<'static> {
        let arrows =
            if self.pager.overhang() > 0 { "↑↓ ←→ PgUp PgDn" } else { "↑↓ PgUp PgDn" };
        match self.job {
            Some(_) => legend(&[(arrows, "scroll"), ("Esc", "cancel")], width),
            None => legend(&[(arrows, "scroll"), ("/", "command"), ("Esc", "close")], width),
        }
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect) {
        let (state, border) = match (&self.job, &self.failure) {
            (Some(_), _) => (" running… ".into(), ACCENT),
            (None, Some(failure)) => (format!(" {failure} "), BAD),
            (None, None) => (String::new(), ACCENT),
        };
        let cut = if self.is_cut { " the beginning is dropped " } else { "" };
        let block = style::boxed(&self.title, border).title_bottom(state + cut);
        draw_sheet(frame, area, block, &mut self.pager, border);
    }
}

/// At the foot of `area`, and as high as its text needs.
pub fn draw_sheet(frame: &mut Frame, area: Rect, block: Block, pager: &mut Pager, border: Style) {
    let rows = pager.height(area.width.saturating_sub(BOX.0), area.height).max(1);
    let area = style::foot_of(area, rows + BOX.1);
    frame.render_widget(Clear, area);
    pager.draw(frame, block.inner(area));
    let (above, below) = pager.hidden();
    let more = |sign: &str, count: usize| {
        let text = if count > 0 { format!(" {sign} {count} more ") } else { String::new() };
        Line::from(span(&text, border)).right_aligned()
    };
    frame.render_widget(block.title(more("↑", above)).title_bottom(more("↓", below)), area);
}

fn with_pane(app: &mut App, change: impl FnOnce(&mut Pane)) {
    if let Some(Overlay::Pane(pane)) = app.overlays.last_mut() {
        change(pane);
    }
}

async fn relay(mut job: Job, plan: Plan, mail: Mail) {
    let (mut reader, mut entries) =
        (BufReader::with_capacity(64 << 10, &mut job.output), Vec::new());
    let (mut line, mut diff) = (Vec::new(), None);
    // In these, spaces are no sign of a table, or the end of a line must not be out of view.
    let has_tables = !matches!(plan.verb.as_str(), "logs" | "approvals" | "tell");
    while let Ok(1..) = (&mut reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await {
        let text = String::from_utf8_lossy(&line);
        let text = text.trim_end_matches(['\r', '\n']);
        diff = diff.or_else(|| Diff::begins(text).then(Diff::default));
        entries.push(match &mut diff {
            Some(diff) => Entry::exact(text, style_of(diff.form(text))),
            None if has_tables && text.trim().contains("  ") => {
                Entry { flow: Flow::Table, ..Entry::exact(text, PLAIN) }
            }
            None => {
                let (indent, words) =
                    text.split_at(text.len() - text.trim_start_matches(' ').len());
                let style = if text.starts_with("error: ") { BAD } else { PLAIN };
                Entry { lead: span(indent, PLAIN), ..Entry::words(words, style) }
            }
        });
        line.clear();
        if !reader.buffer().contains(&b'\n') {
            let entries = std::mem::take(&mut entries);
            let show = |pane: &mut Pane| {
                pane.pager.extend(entries);
                pane.is_cut |= pane.pager.trim(MAX_BYTES);
            };
            mail.send(|app| with_pane(app, show)).await;
        }
    }
    let failure = match job.wait().await {
        Ok(status) => (!status.success()).then(|| status.to_string()),
        Err(error) => Some(error.to_string()),
    };
    let nothing = if plan.verb == "diff" && failure.is_none() {
        "Nothing has changed."
    } else {
        "It has printed nothing."
    };
    let end = |pane: &mut Pane| {
        if pane.pager.is_empty() {
            pane.pager.extend([Entry::words(nothing, FAINT)]);
        }
        (pane.job, pane.failure) = (None, failure);
    };
    mail.send(move |app| {
        with_pane(app, end);
        app.after_command(&plan);
    })
    .await;
}
