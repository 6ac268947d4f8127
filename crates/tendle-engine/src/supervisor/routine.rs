//! Saves and parks that nobody has asked for just now.

use std::time::Duration;

use tendle_core::{checkpoint::Cause, lifecycle::State};
use tendle_keeper::protocol::{Activity, Command};
use tokio::time::Instant;

use super::{Supervisor, saving::Then};

/// Idleness is looked for this many times in the time that it has to last.
const LOOKS: u32 = 4;
/// A program that uses less of one processor than this counts as idle, since runtimes have timers.
const IDLE_SHARE: f64 = 0.01;
const TICK: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, PartialEq)]
struct Reading {
    activity: Activity,
    calls: u64,
}

/// Empty unless the session is running in a sandbox.
#[derive(Default)]
pub struct Routine {
    /// A budget has frozen it, and the park is still to come.
    pub is_park_due: bool,
    /// When a save was last due, and what had been done at the last checkpoint.
    saved: Option<(Instant, Option<Reading>)>,
    /// Since when nothing has happened, how things stood then, and when that was last looked at.
    quiet: Option<(Instant, Reading, Instant)>,
}

impl Supervisor {
    fn routine_times(&self) -> [Option<Instant>; 2] {
        let view = self.session.view.borrow();
        let settings = &view.record.config.settings().checkpoints;
        [
            self.routine.saved.zip(settings.interval).map(|((at, _), interval)| at + interval),
            self.routine
                .quiet
                .zip(settings.park_when_idle)
                .map(|((_, _, at), idle)| at + idle / LOOKS),
        ]
    }

    pub(super) fn next_routine(&self) -> Option<Instant> {
        self.routine_times()
            .into_iter()
            .flatten()
            .chain(self.routine.is_park_due.then(Instant::now))
            .min()
    }

    async fn reading(&mut self) -> Option<Reading> {
        self.command(&Command::Measure).await;
        let pages = self.engine.books.lock();
        let account = pages.accounts.get(&self.session.scope.session)?;
        let mut activity = self.link.as_ref()?.status.activity;
        activity.open_channels +=
            account.own_open_calls + u64::from(self.session.call_line.try_lock().is_err());
        if self.session.is_agent {
            // Between turns its timers count for nothing. In one it is never idle, unless it waits for a person.
            let desk = self.session.desk();
            match desk.has_work() && !desk.is_waiting() {
                true => activity.open_channels += 1,
                false => activity.processor_time = 0,
            }
        }
        Some(Reading { activity, calls: account.own.total.calls })
    }

    /// The session has just been saved or woken.
    pub(super) async fn note_activity(&mut self) {
        let is_current = self.session.view.borrow().save_failure.is_none();
        self.routine.saved = Some((Instant::now(), self.reading().await.filter(|_| is_current)));
    }

    pub(super) async fn keep_routine(&mut self) {
        let record = self.session.record();
        if std::mem::take(&mut self.routine.is_park_due) {
            // A failure is on record, and the session stays paused.
            let _ = self.save(Cause::Budget, Then::ParkOrPause).await;
            self.publish(|view| view.is_parking = false);
        }
        if record.sandbox.is_none() || record.state != State::Running || self.link.is_none() {
            return self.routine =
                Routine { is_park_due: self.routine.is_park_due, ..Routine::default() };
        }
        let now = Instant::now();
        self.routine.saved.get_or_insert((now, None));
        let [is_save_due, is_look_due] =
            self.routine_times().map(|at| at.is_some_and(|at| at <= now));
        match record.config.settings().checkpoints.park_when_idle {
            Some(idle) if is_look_due || self.routine.quiet.is_none() => {
                if self.quiet_time(idle).await >= idle {
                    self.routine.quiet = None;
                    return drop(self.save(Cause::Idle, Then::ParkOrPause).await);
                }
            }
            Some(_) => {}
            None => self.routine.quiet = None,
        }
        if is_save_due {
            self.routine.saved = self.routine.saved.map(|(_, reading)| (now, reading));
            if self.has_changed().await {
                let _ = self.save(Cause::Periodic, Then::GoOn).await;
            }
        }
    }

    async fn quiet_time(&mut self, idle: Duration) -> Duration {
        let (Some(reading), now) = (self.reading().await, Instant::now()) else {
            return Duration::ZERO;
        };
        let is_same = |(_, then, _): &(Instant, Reading, Instant)| {
            let ticks = reading.activity.processor_time.abs_diff(then.activity.processor_time);
            // One tick can be rounding.
            TICK.mul_f64(ticks.saturating_sub(1) as f64) <= idle.mul_f64(IDLE_SHARE)
                && (reading.activity.exchanges, reading.activity.channels, reading.calls)
                    == (then.activity.exchanges, then.activity.channels, then.calls)
                && reading.activity.open_channels == 0
        };
        let (since, then, _) = self.routine.quiet.filter(is_same).unwrap_or((now, reading, now));
        self.routine.quiet = Some((since, then, now));
        now - since
    }

    async fn has_changed(&mut self) -> bool {
        if self.reading().await != self.routine.saved.and_then(|(_, reading)| reading) {
            return true;
        }
        // Writing a file takes less time than is counted.
        let (engine, session) = (self.engine.clone(), self.session.clone());
        let tree = self.meanwhile(engine.current_tree(&session)).await.ok().map(|(tree, _)| tree);
        tree != session.view.borrow().checkpoints.last().map(|last| last.files)
    }
}
