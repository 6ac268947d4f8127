//! How tasks change the app: they send it what to do, and wait if it lags.

use std::{cell::Cell, rc::Rc};

use tokio::{sync::mpsc, task};

use crate::app::App;

const CAPACITY: usize = 16;

pub struct Letter {
    is_wanted: Rc<Cell<bool>>,
    change: Box<dyn FnOnce(&mut App)>,
}

pub type Letters = mpsc::Receiver<Letter>;

impl Letter {
    pub fn deliver(self, app: &mut App) {
        if self.is_wanted.get() {
            (self.change)(app);
        }
    }
}

#[derive(Clone)]
pub struct Mail {
    sender: mpsc::Sender<Letter>,
    is_wanted: Rc<Cell<bool>>,
}

/// Dropping it ends the work, and discards its letters that are on their way.
#[must_use]
pub struct Task {
    handle: task::JoinHandle<()>,
    is_wanted: Rc<Cell<bool>>,
}

impl Mail {
    pub fn new() -> (Self, Letters) {
        let (sender, letters) = mpsc::channel(CAPACITY);
        (Self { sender, is_wanted: Rc::new(true.into()) }, letters)
    }

    pub async fn send(&self, change: impl FnOnce(&mut App) + 'static) {
        let letter = Letter { is_wanted: self.is_wanted.clone(), change: Box::new(change) };
        let _ = self.sender.send(letter).await;
    }

    pub fn task(&self, work: impl AsyncFnOnce(Mail) + 'static) -> Task {
        let is_wanted = Rc::new(Cell::new(true));
        let mail = Self { sender: self.sender.clone(), is_wanted: is_wanted.clone() };
        Task { handle: task::spawn_local(async move { work(mail).await }), is_wanted }
    }

    /// For work that goes on to its end, wherever the user has gone meanwhile.
    pub fn errand<T: 'static>(
        &self,
        work: impl Future<Output = T> + 'static,
        then: impl FnOnce(&mut App, T) + 'static,
    ) {
        let mail = self.clone();
        task::spawn_local(async move {
            let outcome = work.await;
            mail.send(move |app| then(app, outcome)).await;
        });
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.is_wanted.set(false);
        self.handle.abort();
    }
}
