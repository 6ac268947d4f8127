//! One life of a session's program, with the hooks that run beside it.
//!
//! Lives are numbered, so a restart that is asked for twice happens once.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal};
use tendle_core::{Error, lifecycle::Exit, manifest::Hook};

use crate::{
    jobs::{Job, Order},
    place::Place,
    protocol::{Launch, Wiring},
};

/// How long processes that outlive the program get to end by themselves.
const LEFTOVER_GRACE: Duration = Duration::from_secs(2);
const KILL_AGAIN: Duration = Duration::from_millis(100);
/// An init that has not reported the end after this many kills is not going to.
const INIT_PATIENCE: u32 = 30;
/// What a shell reports for a command that it cannot start.
const NOT_STARTED: Exit = Exit::Code(127);

#[derive(Default)]
pub struct Life {
    /// The program's first process as it sees itself, or why there is none.
    pub started: Option<Result<u32, Error>>,
    /// The host's id for that process, until it has ended.
    pub leader: Option<Pid>,
    pub exit: Option<Exit>,
    /// Every process is gone, and all their output has been read.
    pub is_over: bool,
    pub stop_asked: bool,
    pub hooks: BTreeMap<Hook, Option<Exit>>,
    /// When each running hook is killed, unless it has been.
    hook_deadlines: BTreeMap<Hook, Instant>,
    pub is_frozen: bool,
    has_had_sigterm: bool,
    kill_at: Option<Instant>,
    kills: u32,
    /// For the log.
    pub notes: Vec<String>,
}

impl Life {
    pub fn is_running(&self) -> bool {
        self.started.is_some() && self.exit.is_none()
    }

    /// A life that could not begin has ended.
    pub fn started(&mut self, place: &Place, outcome: Result<u32, Error>) {
        match &outcome {
            _ if self.started.is_some() => return,
            Ok(pid) => self.leader = place.host_pid(*pid),
            Err(error) => {
                (self.exit, self.is_over) = (Some(NOT_STARTED), true);
                self.notes.push(error.message.clone());
            }
        }
        self.started = Some(outcome);
    }

    pub fn ended(&mut self, exit: Exit) {
        (self.leader, self.exit) = (None, self.exit.or(Some(exit)));
        if self.kill_at.is_none() {
            self.end_within(LEFTOVER_GRACE);
        }
    }

    pub fn emptied(&mut self) {
        if self.exit.is_some() {
            (self.is_over, self.kill_at) = (true, None);
        }
    }

    /// Does nothing if the session has no such hook, or it is running.
    pub fn run_hook(&mut self, place: &mut Place, launch: &Launch, hook: Hook, timeout: Duration) {
        let is_due = self.is_running() && self.hooks.get(&hook) != Some(&None);
        let Some(invocation) = launch.hooks.get(&hook).filter(|_| is_due) else { return };
        let spawn = launch.beside(invocation.clone(), Wiring::Pipes);
        place.order(Job::Hook(hook), Order::Spawn(spawn.into()), &[]);
        self.hooks.insert(hook, None);
        self.hook_deadlines.extend(Instant::now().checked_add(timeout).map(|at| (hook, at)));
    }

    pub fn hook_failed(&mut self, hook: Hook, error: &Error) {
        self.hooks.insert(hook, Some(NOT_STARTED));
        self.hook_deadlines.remove(&hook);
        self.notes.push(format!("the {hook} command cannot be started: {}", error.message));
    }

    pub fn hook_ended(&mut self, place: &Place, hook: Hook, exit: Exit) {
        self.hooks.insert(hook, Some(exit));
        if self.is_frozen {
            // Whatever it has left behind belongs to a paused session.
            place.tree(self.leader).freeze();
        }
        let is_late = self.hook_deadlines.remove(&hook).is_none();
        if exit != Exit::Code(0) {
            let how = if is_late { "timed out".into() } else { exit.to_string() };
            self.notes.push(format!("the {hook} command {how}"));
        }
    }

    pub fn freeze(&mut self, place: &Place) {
        if self.kill_at.is_none() {
            self.is_frozen = true;
            place.tree(self.leader).freeze();
        }
    }

    pub fn thaw(&mut self, place: &Place) {
        if std::mem::take(&mut self.is_frozen) {
            place.tree(self.leader).signal(Signal::CONT);
        }
    }

    /// The stop hook gets up to half of the grace period, and SIGTERM follows it.
    pub fn stop(&mut self, place: &mut Place, launch: &Launch, grace: Duration) {
        if !std::mem::replace(&mut self.stop_asked, true)
            && launch.hooks.contains_key(&Hook::Stop)
            && !grace.is_zero()
        {
            self.thaw(place);
            self.run_hook(place, launch, Hook::Stop, grace / 2);
        }
        // A shell at a terminal ignores SIGTERM, and ends when the line drops.
        if matches!(launch.program.wiring, Wiring::Terminal(_)) {
            let _ = place
                .tree(self.leader)
                .leader
                .map(|leader| rustix::process::kill_process(leader, Signal::HUP));
        }
        self.end_within(grace);
    }

    fn end_within(&mut self, grace: Duration) {
        if !self.is_over {
            self.kill_at = self.kill_at.into_iter().chain(Instant::now().checked_add(grace)).min();
        }
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.hook_deadlines.values().copied().chain(self.kill_at).min()
    }

    /// Sends the signals that are due.
    pub fn enforce_deadlines(&mut self, place: &mut Place) {
        let now = Instant::now();
        for (hook, _) in self.hook_deadlines.extract_if(.., |_, at| *at <= now) {
            place.order(Job::Hook(hook), Order::Signal(Signal::KILL.as_raw()), &[]);
        }
        let Some(kill_at) = self.kill_at else { return };
        let tree = place.tree(self.leader);
        if self.hooks.get(&Hook::Stop) != Some(&None)
            && !std::mem::replace(&mut self.has_had_sigterm, true)
        {
            tree.signal(Signal::TERM);
            tree.signal(Signal::CONT);
        }
        if kill_at <= now {
            tree.kill();
            (self.kill_at, self.kills) = (Some(now + KILL_AGAIN), self.kills + 1);
            if let Some(sandbox) = place.sandbox().filter(|_| self.kills > INIT_PATIENCE) {
                sandbox.abandon_init();
            }
        }
    }
}
