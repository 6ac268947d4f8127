//! The list of sessions, and its keys.

mod table;
mod view;

use crossterm::event::Event;
use ratatui::layout::Rect;
use tendle_api::fleet::Session;
use tendle_core::Id;

pub use self::view::draw;
use crate::{
    app::{App, Overlay, Wish},
    composer::Composer,
    details::Details,
    fleet::{self, Fleet},
    forms, help,
    input::Input,
    keys::Key,
    slash::{Known, Subject},
};

#[derive(Default)]
enum Mode {
    #[default]
    Choosing,
    Filtering,
    /// About the session that was chosen when the slash was typed, whatever becomes of the list.
    Commanding(Option<Subject>),
}

#[derive(Default)]
pub struct Home {
    pub chosen: Option<Id>,
    /// Where that was last seen, for when it goes.
    row: usize,
    first_shown: usize,
    area: Rect,
    mode: Mode,
    filter: Input,
    composer: Composer,
}

impl Home {
    /// Those that pass the filter. One of them is then the chosen one.
    fn listed<'a>(&mut self, fleet: &'a Fleet) -> Vec<&'a Session> {
        let filter = self.filter.text().to_lowercase();
        let passes = |it: &&Session| {
            let fields =
                [it.name.as_str(), &it.kind, it.state.as_str(), fleet::activity(it).0, &it.summary];
            let has = |word| fields.iter().any(|field| field.to_lowercase().contains(word));
            filter.split_whitespace().all(has)
        };
        let listed: Vec<_> = fleet.sessions.iter().filter(passes).collect();
        let row = listed.iter().position(|session| Some(session.id) == self.chosen);
        self.choose(&listed, row.unwrap_or(self.row));
        listed
    }

    fn choose(&mut self, listed: &[&Session], row: usize) {
        self.row = row.min(listed.len().saturating_sub(1));
        self.chosen = listed.get(self.row).map(|session| session.id);
    }

    /// The row that a key leads to.
    fn row_after(&self, key: Key) -> Option<usize> {
        let page = usize::from(self.area.height);
        Some(match key {
            Key::Up | Key::Char('k') | Key::WheelUp => self.row.saturating_sub(1),
            Key::Down | Key::Char('j') | Key::WheelDown => self.row + 1,
            Key::PageUp => self.row.saturating_sub(page),
            Key::PageDown => self.row + page,
            Key::Home | Key::Char('g') => 0,
            Key::End | Key::Char('G') => usize::MAX,
            Key::Click { row } if (self.area.y..self.area.bottom()).contains(&row) => {
                self.first_shown + usize::from(row - self.area.y)
            }
            _ => return None,
        })
    }
}

impl App {
    pub fn on_home_key(&mut self, key: Key, event: &Event) {
        // The one on the screen, even if it has gone since.
        let session = self.home.chosen.and_then(|id| self.fleet.get(id)).cloned();
        let (listed, home) = (self.home.listed(&self.fleet), &mut self.home);
        match (&home.mode, key) {
            (Mode::Commanding(subject), _) => {
                let subject = subject.clone();
                self.on_command_key(key, event, subject)
            }
            (Mode::Filtering, Key::Enter) => home.mode = Mode::Choosing,
            (Mode::Filtering, Key::Escape | Key::Ctrl('c')) | (Mode::Choosing, Key::Escape) => {
                home.filter.set("");
                home.mode = Mode::Choosing;
            }
            (Mode::Choosing, _) | (_, Key::Up | Key::Down)
                if let Some(row) = home.row_after(key) =>
            {
                home.choose(&listed, row)
            }
            (Mode::Filtering, _) => {
                home.row = 0;
                home.filter.edit(key, event).unwrap_or_else(|error| self.warn(&error));
            }
            (Mode::Choosing, _) => self.on_choice_key(key, event, session),
        }
    }

    fn on_choice_key(&mut self, key: Key, event: &Event, session: Option<Session>) {
        match (key, session) {
            (Key::Char('q') | Key::Ctrl('c' | 'd'), _) => self.wish = Some(Wish::Leave(0)),
            (Key::Char('?'), _) => self.overlays.push(Overlay::Pane(help::pane())),
            (Key::Char('n'), _) => forms::start::open(self),
            (Key::Char('f'), _) => self.home.mode = Mode::Filtering,
            (Key::Ctrl('n'), _) => self.open_next_in_need(),
            (Key::Char('/'), session) => {
                let subject = session.map(|it| Subject { name: it.name, is_open: false });
                self.home.mode = Mode::Commanding(subject.clone());
                self.on_command_key(key, event, subject);
            }
            (Key::Enter | Key::Right, Some(session)) => self.open(session.id),
            (Key::Char('r') | Key::Ctrl('r'), Some(session)) => self.remedy(&session),
            (Key::Char('a'), Some(session)) => self.attach(&session),
            (Key::Char('b'), Some(session)) => forms::fork::open(self, &session),
            (Key::Char('d'), Some(session)) => match session.approvals.into_iter().next() {
                Some(request) => self.overlays.push(Overlay::Details(Details::of(request).into())),
                None => self.say(format!("{} asks for nothing.", session.name)),
            },
            _ => {}
        }
    }

    fn on_command_key(&mut self, key: Key, event: &Event, subject: Option<Subject>) {
        let composer = &mut self.home.composer;
        self.commands.know(Known::of(&self.fleet.sessions));
        match key {
            Key::Enter => {
                let line = composer.take();
                self.run_command(line.trim_start_matches('/'), subject.as_ref());
            }
            _ if key.backs_out() => composer.input.set(""),
            _ => {
                let edited = composer.on_key(key, event, &mut self.commands, subject.as_ref());
                edited.unwrap_or_else(|error| self.warn(&error));
            }
        }
        if self.home.composer.input.is_empty() {
            self.home.mode = Mode::Choosing;
        }
    }
}
