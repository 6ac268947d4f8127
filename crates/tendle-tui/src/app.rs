//! All that the app knows, and where each key goes.

use std::{collections::HashMap, rc::Rc};

use crossterm::event::Event;
use tendle_api::fleet::Update;
use tendle_client::remote::Remote;
use tendle_core::{Error, Id, Name};
use tokio::{
    sync::{Mutex, Notify},
    time::Instant,
};

use crate::{
    composer::Composer,
    details::Details,
    fleet::Fleet,
    form::Form,
    home::Home,
    keys::Key,
    link::{self, Link},
    mail::{Mail, Task},
    pane::Pane,
    slash::{Commands, Plan},
    window::Window,
};

/// What only the driver can do.
pub enum Wish {
    Leave(u8),
    Redraw,
    Suspend,
    StandAside(Plan),
}

/// It lies over the list or the window, and has the keys.
pub enum Overlay {
    Pane(Pane),
    Details(Box<Details>),
    Form(Form),
}

/// It stays until the next key.
pub struct Notice {
    pub text: String,
    pub is_error: bool,
}

pub struct App {
    pub commands: Commands,
    pub remote: Remote,
    /// That of `--server`.
    pub server: Option<String>,
    pub mail: Mail,
    /// Held by each call that changes something, so that they arrive in order.
    pub outbox: Rc<Mutex<()>>,
    pub link: Link,
    stream: Option<Task>,
    /// Ends the pause before the next attempt to connect.
    nudge: Rc<Notify>,
    pub fleet: Fleet,
    pub home: Home,
    pub window: Option<Window>,
    pub overlays: Vec<Overlay>,
    /// The drafts and histories of windows that are closed.
    pub composers: HashMap<Id, Composer>,
    /// A new session, whose window opens once the stream has it.
    pub awaited: Option<Name>,
    pub notice: Option<Notice>,
    pub is_too_small: bool,
    pub wish: Option<Wish>,
}

impl App {
    pub fn new(commands: Commands, remote: Remote, server: Option<String>, mail: Mail) -> Self {
        Self {
            commands,
            remote,
            server,
            mail,
            outbox: Rc::default(),
            link: Link::Connecting,
            stream: None,
            nudge: Rc::default(),
            fleet: Fleet::default(),
            home: Home::default(),
            window: None,
            overlays: Vec::new(),
            composers: HashMap::new(),
            awaited: None,
            notice: None,
            is_too_small: false,
            wish: None,
        }
    }

    pub fn connect(&mut self) {
        let (remote, nudge) = (self.remote.clone(), self.nudge.clone());
        self.link = Link::Connecting;
        self.stream =
            Some(self.mail.task(async move |mail| link::follow_fleet(remote, &nudge, mail).await));
        if let Some(window) = &mut self.window {
            window.transcript.follow(&self.remote, &self.mail);
        }
    }

    /// With the login as it is now.
    fn connect_anew(&mut self) {
        let place = |remote: &Remote| remote.server.as_ref().map(|it| it.address().to_string());
        match Remote::chosen(self.remote.home.clone(), self.server.as_deref()) {
            Ok(remote) => {
                if place(&remote) != place(&self.remote) {
                    (self.fleet, self.window) = Default::default();
                }
                self.remote = remote;
                self.connect();
            }
            Err(error) => self.warn(&error),
        }
    }

    pub fn after_command(&mut self, plan: &Plan) {
        self.nudge.notify_waiters();
        if plan.changes_login() || matches!(self.link, Link::Refused(_)) {
            self.connect_anew();
        }
    }

    pub fn say(&mut self, text: impl Into<String>) {
        self.notice = Some(Notice { text: text.into(), is_error: false });
    }

    pub fn warn(&mut self, error: &Error) {
        let text = if error.hint.is_empty() { error.message.clone() } else { error.to_string() };
        self.notice = Some(Notice { text, is_error: true });
    }

    pub fn on_fleet(&mut self, update: Update, is_first: bool) {
        self.link = Link::Up;
        self.fleet.apply(update, is_first);
        self.composers.retain(|id, _| self.fleet.get(*id).is_some());
        self.refresh_window();
        if let Some(window) = &mut self.window {
            window.transcript.go_on(&self.remote, &self.mail);
        }
        self.open_awaited();
        if let Some(Overlay::Details(details)) = self.overlays.last()
            && !self.fleet.sessions.iter().any(|it| it.approvals.contains(&details.request))
        {
            self.overlays.pop();
            self.say("That request no longer waits.");
        }
    }

    pub fn open_awaited(&mut self) {
        let is_awaited = |name: &Name| self.awaited.as_ref() == Some(name);
        if let Some(session) = self.fleet.sessions.iter().find(|it| is_awaited(&it.name)) {
            self.open(session.id);
        }
    }

    pub fn on_event(&mut self, event: Event) {
        let Some(key) = Key::of(&event) else { return };
        (self.notice, self.awaited) = (None, None);
        if self.link == Link::Stopped {
            self.nudge.notify_waiters();
        }
        if self.settle_answer(key) {
            return;
        }
        match key {
            Key::Ctrl('z') => self.wish = Some(Wish::Suspend),
            Key::Ctrl('l') => {
                self.wish = Some(Wish::Redraw);
                if matches!(self.link, Link::Refused(_)) {
                    self.connect_anew();
                }
            }
            Key::Ctrl('c') if self.is_too_small => self.wish = Some(Wish::Leave(0)),
            // Nobody could see what they are answering.
            _ if self.is_too_small => {}
            _ if !self.overlays.is_empty() => self.on_overlay_key(key, &event),
            _ if self.window.is_some() => self.on_window_key(key, &event),
            _ => self.on_home_key(key, &event),
        }
    }

    fn on_overlay_key(&mut self, key: Key, event: &Event) {
        match self.overlays.last_mut() {
            Some(Overlay::Form(_)) => self.on_form_key(key, event),
            Some(Overlay::Pane(pane)) => match key {
                _ if key.backs_out() && pane.cancel() => {}
                Key::Escape | Key::Ctrl('c') | Key::Char('q') => _ = self.overlays.pop(),
                Key::Char('/') => {
                    self.overlays.pop();
                    self.on_event(event.clone());
                }
                _ => _ = pane.pager.on_key(key),
            },
            Some(Overlay::Details(details)) => match key {
                Key::Escape | Key::Ctrl('c') => _ = self.overlays.pop(),
                Key::Char(answer @ ('y' | 'n')) if details.guard.offered().is_some() => {
                    details.guard.hold(answer == 'y', Instant::now())
                }
                _ if details.pager.on_key(key) => {}
                // The `d` that opened it has begun a sentence.
                Key::Char(_) if details.is_new() && self.window.is_some() => {
                    self.overlays.pop();
                    self.begin_sentence('d');
                    self.on_window_key(key, event);
                }
                _ => details.guard.note_typing(Instant::now()),
            },
            None => {}
        }
    }
}
