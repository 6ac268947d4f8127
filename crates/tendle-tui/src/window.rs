//! One session: its transcript, what it needs, and the line that instructs it.

mod transcript;
mod view;

use crossterm::event::Event;
use tendle_api::{
    agent::Choice,
    fleet::{Cause, Session},
    session::Target,
};
use tendle_core::{Id, agent::Progress, shown::brief};
use tokio::time::Instant;

use self::transcript::Transcript;
pub use self::view::draw;
use crate::{
    app::{App, Overlay},
    composer::{self, Composer},
    details::Details,
    fleet::has_need,
    guard::{Focus, Guard},
    keys::Key,
    link,
    mail::Task,
    slash::{Known, Subject},
};

pub struct Window {
    /// As it was last seen. A window that closed by itself would hand typing to the list's keys.
    session: Session,
    is_removed: bool,
    pub transcript: Transcript,
    composer: Composer,
    pub guard: Guard,
    /// For a held queue.
    choices: Vec<Choice>,
    /// In brief, the instructions that have not begun, which the transcript does not have yet.
    waiting: Vec<String>,
    queue: Option<Task>,
}

impl App {
    /// Only reads, so a parked session stays parked.
    pub fn open(&mut self, id: Id) {
        let Some(session) = self.fleet.get(id).cloned() else { return };
        self.close();
        let mut transcript = Transcript::of(id);
        transcript.follow(&self.remote, &self.mail);
        let composer = self.composers.remove(&id).unwrap_or_default();
        let (is_removed, guard, choices, waiting, queue) = Default::default();
        self.window = Some(Window {
            session,
            is_removed,
            transcript,
            composer,
            guard,
            choices,
            waiting,
            queue,
        });
        (self.home.chosen, self.awaited) = (Some(id), None);
        self.read_queue();
    }

    fn close(&mut self) {
        self.composers.extend(self.window.take().map(|it| (it.session.id, it.composer)));
    }

    pub fn open_next_in_need(&mut self) {
        let open = self.window.as_ref().map(|window| window.session.id);
        let ids: Vec<_> = self.fleet.in_need().map(|session| session.id).collect();
        let after = ids.iter().position(|id| Some(*id) == open).map_or(0, |at| at + 1);
        match ids.get(after).or(ids.first()).filter(|id| Some(**id) != open) {
            Some(id) => self.open(*id),
            None => self.say("No other session needs you."),
        }
    }

    pub fn composer_of(&mut self, id: Id) -> &mut Composer {
        match &mut self.window {
            Some(window) if window.session.id == id => &mut window.composer,
            _ => self.composers.entry(id).or_default(),
        }
    }

    pub fn refresh_window(&mut self) {
        let Some(window) = &mut self.window else { return };
        let Some(session) = self.fleet.get(window.session.id) else {
            return window.is_removed = true;
        };
        let is_newly_held = has_need(session, Cause::Held) && session.needs != window.session.needs;
        let progress = |it: &Session| (it.unfinished, it.activity, it.summary.clone());
        let may_wait = session.unfinished + window.session.unfinished > 0;
        let has_moved = may_wait && progress(session) != progress(&window.session);
        window.session.clone_from(session);
        if is_newly_held || has_moved {
            self.read_queue();
        }
    }

    fn read_queue(&mut self) {
        let Some(window) = self.window.as_mut().filter(|it| it.session.activity.is_some()) else {
            return;
        };
        let (remote, target) = (self.remote.clone(), Target::Id(window.session.id));
        window.queue = Some(self.mail.task(async move |mail| {
            let read = async { link::client(&remote).await?.queue(&target).await };
            // The need itself says what holds the queue.
            let Ok(queue) = read.await else { return };
            let show = move |app: &mut App| {
                let Some(window) = &mut app.window else { return };
                window.composer.seed(queue.instructions.iter().map(|it| composer::typed(&it.text)));
                let waiting = queue.instructions.iter().filter(|it| it.state == Progress::Queued);
                window.waiting =
                    waiting.map(|it| format!("{}: {}", it.id, brief(&it.text))).collect();
                window.choices = queue.choices;
            };
            mail.send(show).await;
        }));
    }

    pub fn on_window_key(&mut self, key: Key, event: &Event) {
        let Some(window) = &mut self.window else { return };
        let (session, composer) = (window.session.clone(), &mut window.composer);
        let subject = Subject { name: session.name.clone(), is_open: true };
        let (is_offered, is_blank) = (window.guard.offered().is_some(), composer.input.is_empty());
        let scrolls = matches!(key, Key::PageUp | Key::PageDown | Key::WheelUp | Key::WheelDown)
            || (is_blank && matches!(key, Key::Home | Key::End));
        window.transcript.is_rewinding = scrolls && key == Key::Home;
        match key {
            Key::Char(letter @ ('y' | 'n')) if is_offered => {
                window.guard.hold(letter == 'y', Instant::now())
            }
            Key::Char('d') if is_offered => {
                let details = window.guard.offered().cloned().map(Details::of);
                self.overlays.extend(details.map(|it| Overlay::Details(it.into())));
            }
            Key::Tab if is_offered => window.guard.turn_to(Focus::Input),
            Key::Tab if !composer.is_command() => window.guard.turn_to(Focus::Request),
            // The input line is not in view.
            Key::Enter if is_offered => {}
            _ if scrolls => _ = window.transcript.pager.on_key(key),
            Key::Escape | Key::Ctrl('c') if is_offered => self.close(),
            Key::Escape if composer.is_command() => _ = composer.take(),
            Key::Ctrl('c') if !is_blank => {
                composer.take();
                window.guard.note_typing(Instant::now());
            }
            Key::Escape | Key::Ctrl('c') => self.close(),
            Key::Ctrl('n') => self.open_next_in_need(),
            Key::Ctrl('r' | 'x' | 't') | Key::Enter if window.is_removed => {
                self.say(format!("{} has been removed.", session.name))
            }
            Key::Ctrl('r') => self.remedy(&session),
            Key::Ctrl('x') => self.interrupt(&session),
            Key::Ctrl('t') => self.attach(&session),
            Key::Enter => self.submit(&session, &subject),
            Key::Click { .. } => {}
            _ => {
                if is_offered {
                    window.guard.turn_to(Focus::Input);
                }
                window.guard.note_typing(Instant::now());
                if composer.is_command() || key == Key::Paste || is_blank {
                    self.commands.know(Known::of(&self.fleet.sessions));
                }
                let edited = composer.on_key(key, event, &mut self.commands, Some(&subject));
                edited.unwrap_or_else(|error| self.warn(&error));
            }
        }
    }

    /// A letter that was taken for a key is text after all.
    pub fn begin_sentence(&mut self, letter: char) {
        if let Some(window) = self.window.as_mut().filter(|_| self.overlays.is_empty()) {
            window.guard.turn_to(Focus::Input);
            window.composer.input.insert(&letter.to_string());
        }
    }

    fn submit(&mut self, session: &Session, subject: &Subject) {
        let composer = self.composer_of(session.id);
        let (text, is_command) = (composer.input.text(), composer.is_command());
        let is_nothing = text.trim().is_empty() && session.activity.is_some();
        if is_nothing || !(is_command || self.is_online()) {
            return;
        }
        if let Some(window) = &mut self.window {
            window.composer.take();
            window.guard.turn_to(Focus::Either);
            window.guard.note_typing(Instant::now());
            window.transcript.pager.follow();
        }
        match text.strip_prefix('/').filter(|_| is_command) {
            Some(line) => self.run_command(line, Some(subject)),
            None => self.send(session, composer::meant(&text).into()),
        }
    }
}
