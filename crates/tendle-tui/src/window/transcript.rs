//! The part of a transcript that is in memory: its end, and as much before it as was scrolled to.

use tendle_api::transcript::Page;
use tendle_client::remote::Remote;
use tendle_core::Id;

use crate::{
    app::App,
    entry::Entry,
    keys::Key,
    link::{self, Link},
    mail::{Mail, Task},
    pager::Pager,
};

/// Beyond this, a window that shows the end begins again with the last page.
const WHILE_FOLLOWING: usize = 8 << 20;
/// No earlier page is read beyond this, and at twice as much the window goes back to the end.
const WHILE_READING: usize = 64 << 20;

pub struct Transcript {
    session: Id,
    pub pager: Pager,
    pub is_loaded: bool,
    /// After Home, each earlier page is shown from its top, which asks for the next.
    pub is_rewinding: bool,
    earlier: Option<u64>,
    /// Of the first page, which alone must not be a reason to begin again.
    first_weight: usize,
    stream: Option<Task>,
    reading: Option<Task>,
}

impl Transcript {
    pub fn of(session: Id) -> Self {
        let (pager, is_loaded, earlier, first_weight, stream, reading) = Default::default();
        Self {
            session,
            pager,
            is_loaded,
            is_rewinding: false,
            earlier,
            first_weight,
            stream,
            reading,
        }
    }

    pub fn follow(&mut self, remote: &Remote, mail: &Mail) {
        let (remote, session) = (remote.clone(), self.session);
        let follow = async move |mail| link::follow_transcript(remote, session, mail).await;
        self.stream = Some(mail.task(follow));
    }

    /// If it has been waiting for the server to come back.
    pub fn go_on(&mut self, remote: &Remote, mail: &Mail) {
        if self.stream.is_none() {
            self.follow(remote, mail);
        }
    }

    /// There is more above, and no room for it.
    pub fn is_full(&self) -> bool {
        self.earlier.is_some() && self.pager.weight() > WHILE_READING
    }

    /// After each frame, so that the page is there before the reader is.
    pub fn read_ahead(&mut self, remote: &Remote, mail: &Mail) {
        let Some(before) = self.earlier else { return };
        if self.reading.is_some() || self.is_full() || !self.pager.is_near_top() {
            return;
        }
        let (remote, session) = (remote.clone(), self.session);
        self.reading = Some(mail.task(async move |mail| {
            let page = link::earlier_page(&remote, session, before).await;
            let show = move |app: &mut App| match (page, &mut app.window) {
                (Ok(page), Some(window)) => {
                    let it = &mut window.transcript;
                    it.pager.prepend(page.lines.into_iter().map(Entry::from));
                    if it.is_rewinding {
                        it.pager.on_key(Key::Home);
                    }
                    (it.earlier, it.reading) = (page.earlier, None);
                }
                // The task stays in its place, so that this is not tried for every frame.
                (Err(error), _) => app.warn(&remote.explain(error)),
                (_, None) => {}
            };
            mail.send(show).await;
        }));
    }
}

impl App {
    /// While the fleet's stream is down too, that one alone keeps trying.
    pub fn on_transcript_lost(&mut self) {
        if let Some(window) = self.window.as_mut().filter(|_| self.link != Link::Up) {
            window.transcript.stream = None;
        }
    }

    pub fn on_page(&mut self, page: Page, is_first: bool) {
        let Some(it) = self.window.as_mut().map(|window| &mut window.transcript) else { return };
        let is_first = is_first || page.is_fresh;
        if is_first {
            it.pager.clear();
            (it.earlier, it.reading, it.is_loaded) = (page.earlier, None, true);
        }
        it.pager.retract(page.retract.try_into().unwrap_or(usize::MAX));
        it.pager.extend(page.lines.into_iter().map(Entry::from));
        if is_first {
            it.first_weight = it.pager.weight();
        }
        let most = if it.pager.is_following() { WHILE_FOLLOWING } else { 2 * WHILE_READING };
        if it.pager.weight() > it.first_weight + most {
            it.follow(&self.remote, &self.mail);
        }
    }
}
