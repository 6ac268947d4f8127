//! The loop: it sleeps until a key, a letter or a signal comes, and then draws once.

use std::{future, io, time::Duration};

use crossterm::event::{Event, EventStream};
use futures_util::StreamExt;
use rustix::process::{self, Signal};
use tokio::{
    signal::unix::{self, SignalKind, signal},
    time::{Instant, sleep_until},
};

use crate::{
    app::{App, Wish},
    child, frame,
    mail::Letters,
    screen::Screen,
    slash::Plan,
};

/// Between frames, while output pours in.
const FRAME: Duration = Duration::from_millis(16);

/// Signals that end the app.
struct Endings([(Signal, unix::Signal); 2]);

impl Endings {
    fn of(signals: [Signal; 2]) -> io::Result<Self> {
        let [first, second] = signals.map(|it| listen(it).map(|stream| (it, stream)));
        Ok(Self([first?, second?]))
    }

    async fn next(&mut self) -> Signal {
        let [first, second] = &mut self.0;
        tokio::select! {
            _ = first.1.recv() => first.0,
            _ = second.1.recv() => second.0,
        }
    }
}

fn listen(to: Signal) -> io::Result<unix::Signal> {
    signal(SignalKind::from_raw(to.as_raw()))
}

fn exit_code(signal: Signal) -> u8 {
    128 + signal.as_raw() as u8
}

async fn until(moment: Option<Instant>) {
    match moment {
        Some(moment) => sleep_until(moment).await,
        None => future::pending().await,
    }
}

struct Driver {
    app: App,
    letters: Letters,
    endings: Endings,
    screen: Screen,
}

pub async fn drive(app: App, letters: Letters) -> io::Result<u8> {
    let endings = Endings::of([Signal::TERM, Signal::HUP])?;
    let mut driver = Driver { app, letters, endings, screen: Screen::new()? };
    driver.draw()?;
    driver.app.connect();
    let code = loop {
        match driver.attend().await? {
            Wish::Leave(code) => break code,
            Wish::Redraw => driver.screen.forget()?,
            Wish::Suspend => {
                driver.screen.give_back();
                process::kill_current_process_group(Signal::TSTP)?;
                driver.screen.take()?;
            }
            Wish::StandAside(plan) => match driver.stand_aside(&plan).await? {
                Some(signal) => break exit_code(signal),
                None => driver.screen.take()?,
            },
        }
    };
    Ok(code)
}

impl Driver {
    fn draw(&mut self) -> io::Result<()> {
        self.screen.draw(frame::title(&self.app), |frame| frame::draw(&mut self.app, frame))
    }

    /// Keys are read only in here, so that a command that has the terminal gets them all.
    async fn attend(&mut self) -> io::Result<Wish> {
        let mut events = EventStream::new();
        let mut interrupts = Endings::of([Signal::INT, Signal::QUIT])?;
        let mut continued = listen(Signal::CONT)?;
        let mut next_frame = Instant::now();
        loop {
            if self.letters.is_empty() || Instant::now() >= next_frame {
                self.draw()?;
                next_frame = Instant::now() + FRAME;
            }
            let alarm = self.app.guard().and_then(|guard| guard.alarm());
            tokio::select! {
                biased;
                signal = self.endings.next() => return Ok(Wish::Leave(exit_code(signal))),
                signal = interrupts.next() => return Ok(Wish::Leave(exit_code(signal))),
                _ = continued.recv() => self.screen.take()?,
                event = events.next() => {
                    self.app.on_event(event.ok_or(io::ErrorKind::UnexpectedEof)??);
                    next_frame = Instant::now();
                }
                () = until(alarm) => {
                    self.app.on_alarm();
                    next_frame = Instant::now();
                }
                Some(letter) = self.letters.recv() => letter.deliver(&mut self.app),
            }
            if let Some(wish) = self.app.wish.take() {
                return Ok(wish);
            }
        }
    }

    /// Returns the signal that ends the app, if one has come.
    async fn stand_aside(&mut self, plan: &Plan) -> io::Result<Option<Signal>> {
        self.screen.give_back();
        println!("$ {plan}");
        let spawned = child::command(&self.app, plan).and_then(child::at_terminal);
        let mut child = match spawned {
            Ok(child) => child,
            Err(error) => {
                self.app.warn(&error);
                return Ok(None);
            }
        };
        let mut ending = None;
        let status = loop {
            tokio::select! {
                status = child.wait() => break status?,
                // So that it gives the terminal back itself.
                signal = self.endings.next() => {
                    ending = Some(signal);
                    child::signal(&child, signal);
                }
                Some(letter) = self.letters.recv() => letter.deliver(&mut self.app),
            }
        };
        if ending.is_none() && !(status.success() && plan.verb == "attach") {
            ending = self.await_key().await?;
        }
        self.app.after_command(plan);
        Ok(ending)
    }

    async fn await_key(&mut self) -> io::Result<Option<Signal>> {
        self.screen.take_keys()?;
        println!("\r\nPress any key to return to tendle.\r");
        let mut events = EventStream::new();
        loop {
            tokio::select! {
                signal = self.endings.next() => return Ok(Some(signal)),
                event = events.next() => if !matches!(event, Some(Ok(Event::Resize(..)))) {
                    return Ok(None);
                },
            }
        }
    }
}
