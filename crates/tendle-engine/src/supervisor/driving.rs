//! Keeps an agent going: greets it, hands it its instructions and answers, and minds its deadlines.

use std::time::Duration;

use tendle_core::{
    agent::{Decision, Desk, Talk, ToolKind},
    checkpoint::Checkpoint,
    config::ALLOW_KEY,
    lifecycle::{Exit, Reason, State},
};
use tendle_keeper::protocol::Command;
use tokio::time::Instant;

use super::{Supervisor, transcript::Transcript};
use crate::session::{SHORT_GRACE_MS, Session};

/// A program that prints other things and no ACP is most likely not an agent at all.
const STRANGER_PATIENCE: Duration = Duration::from_secs(15);
const CANCEL_PATIENCE: Duration = Duration::from_secs(10);
const DISK_RETRY: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
enum Awaited {
    Start,
    Cancel,
}

/// What need not outlast this engine.
pub struct Driver {
    pub transcript: Transcript,
    pub carry: Vec<u8>,
    /// On its stderr.
    pub last_words: Option<String>,
    /// What is in the outbox would be known to have been sent, even after a power cut.
    pub is_synced: bool,
    awaited: Option<(Awaited, Instant)>,
    retry_at: Option<Instant>,
    pub follow_up: Option<super::turn_saving::FollowUp>,
}

impl Driver {
    pub fn new(session: &Session, desk: &Desk) -> Self {
        let transcript = Transcript::new(session.spool(), desk.standing.written);
        let carry = desk.standing.talk.carry.clone();
        Self {
            transcript,
            carry,
            last_words: None,
            is_synced: false,
            awaited: None,
            retry_at: None,
            follow_up: None,
        }
    }
}

impl Supervisor {
    fn is_agent_running(&self) -> bool {
        let is_alive =
            self.link.as_ref().is_some_and(|link| link.status.exit.is_none() && !link.is_broken());
        self.session.is_agent && is_alive && self.session.record().state == State::Running
    }

    pub(super) fn can_instruct(&self) -> bool {
        self.is_agent_running() && self.session.desk().standing.fault.is_none()
    }

    fn patience(&self, awaited: Awaited, talk: &Talk) -> Duration {
        let timeout = self.session.record().config.settings().start_timeout;
        match awaited {
            Awaited::Start if talk.is_greeting() && talk.junk.is_some() => {
                timeout.min(STRANGER_PATIENCE)
            }
            Awaited::Start => timeout,
            Awaited::Cancel => CANCEL_PATIENCE,
        }
    }

    pub(super) fn next_agent_deadline(&self) -> Option<Instant> {
        let rewrite = self.is_transcript_behind().then(|| Instant::now() + DISK_RETRY);
        if !self.is_agent_running() {
            return rewrite;
        }
        let (desk, driver) = (self.session.desk(), &self.driver);
        let expiry = desk.next_expiry(&self.session.record().config.settings().approvals);
        let expiry = expiry.map(|(_, at)| Instant::now() + at.since(self.engine.now()));
        let awaited =
            driver.awaited.map(|(what, since)| since + self.patience(what, &desk.standing.talk));
        // Output that was read during a save may have left something to do.
        let is_due = desk.standing.unsaved.is_some()
            || desk.standing.fault.is_some()
            || self.can_begin_turn()
            || self.can_deliver();
        [
            expiry,
            awaited,
            rewrite,
            driver.retry_at,
            driver.follow_up.map(|it| it.due),
            is_due.then(Instant::now),
        ]
        .into_iter()
        .flatten()
        .min()
    }

    pub(super) async fn drive(&mut self) {
        if !self.session.is_agent {
            return;
        }
        if self.is_transcript_behind() {
            self.at_desk(|_, _| {});
        }
        self.save_turn().await;
        if !self.is_agent_running() {
            return self.driver.awaited = None;
        }
        self.mind_deadlines();
        let desk = self.session.desk();
        if let Some(fault) = desk.standing.fault.clone() {
            return self.stop(Reason::Fault(fault), SHORT_GRACE_MS).await;
        }
        if desk.standing.talk.is_absent() {
            let fed = self.link.as_ref().map_or(0, |link| link.status.fed);
            self.at_desk(|desk, _| desk.standing.talk.greet(fed));
            self.driver.awaited = Some((Awaited::Start, Instant::now()));
        } else if self.can_begin_turn() && self.begin_turn().is_err() {
            self.driver.retry_at = Some(Instant::now() + DISK_RETRY);
        }
        self.deliver().await;
    }

    fn mind_deadlines(&mut self) {
        let (desk, record) = (self.session.desk(), self.session.record());
        if desk
            .next_expiry(&record.config.settings().approvals)
            .is_some_and(|(_, at)| at <= self.engine.now())
        {
            self.at_desk(Desk::expire);
        }
        let (desk, now) = (self.session.desk(), Instant::now());
        let talk = &desk.standing.talk;
        let wanted = talk
            .is_starting()
            .then_some(Awaited::Start)
            .or(desk.is_cancelling().then_some(Awaited::Cancel));
        let since = self
            .driver
            .awaited
            .filter(|(what, _)| Some(*what) == wanted)
            .map_or(now, |(_, since)| since);
        self.driver.awaited = wanted.map(|what| (what, since));
        if let Some(what) = wanted.filter(|what| now >= since + self.patience(*what, talk)) {
            let seconds = self.patience(what, talk).as_secs_f64();
            let junk = talk
                .junk
                .as_ref()
                .map_or(String::new(), |junk| format!("; it printed what is not ACP: {junk}"));
            let cause = match what {
                Awaited::Start => format!("it did not get ready within {seconds} s{junk}"),
                Awaited::Cancel => {
                    format!("it did not end its turn within {seconds} s of being told to")
                }
            };
            self.at_desk(|desk, _| desk.give_up(cause));
        }
    }

    fn can_begin_turn(&self) -> bool {
        self.driver.retry_at.is_none() && self.session.desk().can_begin_turn()
    }

    fn can_deliver(&self) -> bool {
        let has_room = self.link.as_ref().is_some_and(|link| !link.status.input_backlog);
        has_room
            && self.driver.retry_at.is_none()
            && !self.session.desk().standing.talk.outbox.is_empty()
    }

    /// The keeper takes each byte once, so this may be repeated after a crash.
    async fn deliver(&mut self) {
        self.driver.retry_at.take_if(|at| *at <= Instant::now());
        if !self.can_deliver() {
            return;
        }
        let desk = self.session.desk();
        let talk = &desk.standing.talk;
        // Or a power cut could leave an instruction queued that has been run.
        if !self.driver.is_synced && !talk.is_starting() && self.engine.store.sync().await.is_err()
        {
            return self.driver.retry_at = Some(Instant::now() + DISK_RETRY);
        }
        let Some(link) = &mut self.link else { return };
        link.ask(&Command::Input { offset: Some(talk.sent), last: false }, talk.outbox.as_bytes())
            .await;
        self.at_desk(|desk, _| {
            let talk = &mut desk.standing.talk;
            talk.sent += std::mem::take(&mut talk.outbox).len() as u64;
        });
    }

    /// Its process has gone. Returns whether it had ever been ready, and what it last said.
    pub(super) fn end_agent(&mut self, exit: Option<Exit>) -> Option<(bool, String)> {
        let desk = self.session.is_agent.then(|| self.session.desk())?;
        let cause = match (&self.session.record().state, exit) {
            (State::Stopping { reason: Reason::Fault(cause), .. }, _) => cause.clone(),
            (State::Stopping { .. }, _) => "it was stopped".into(),
            (State::Parked { .. }, _) => "its memory was not kept".into(),
            (_, Some(exit)) => format!("it {exit}"),
            (_, None) => "its keeper died or the machine restarted".into(),
        };
        (self.driver.carry, self.driver.follow_up) = (Vec::new(), None);
        self.at_desk(|desk, scene| desk.end_process(&cause, scene));
        let talk = &desk.standing.talk;
        let junk = talk.junk.as_ref().map(|junk| format!("; it printed what is not ACP: {junk}"));
        let words =
            self.driver.last_words.take().map(|words| format!("; its last words were: {words}"));
        Some((talk.has_been_ready, words.or(junk).unwrap_or_default()))
    }

    /// For a checkpoint, while the process is held and once all its output has been read.
    pub(super) fn talk_now(&self) -> Option<Talk> {
        let mut talk = self.session.is_agent.then(|| self.session.desk().standing.talk.clone())?;
        talk.carry.clone_from(&self.driver.carry);
        Some(talk)
    }

    /// The session is about to go on from `checkpoint`. Unless it was parked as that, it goes back in time.
    pub(super) fn take_up_talk(&mut self, checkpoint: &Checkpoint) {
        let Some(talk) = &checkpoint.talk else { return };
        let (is_same, has_memory) = (
            self.session.desk().standing.parked_as == Some(checkpoint.number),
            checkpoint.image().is_some(),
        );
        self.driver.carry = if has_memory { talk.carry.clone() } else { Vec::new() };
        self.driver.follow_up = None;
        self.at_desk(|desk, scene| {
            // The talk has been ended if a wake without memory was tried first.
            if !is_same || (has_memory && desk.standing.talk.is_absent() && !talk.is_absent()) {
                desk.rewind(talk, has_memory, scene);
            } else if !has_memory {
                desk.end_process("its memory was not kept", scene);
            }
            desk.standing.parked_as = Some(checkpoint.number);
        });
    }

    /// A change of the config may have answered what waits.
    pub(super) fn review_approvals(&mut self) {
        let (record, desk) = (self.session.record(), self.session.desk());
        let allowed = record.config.values().get(ALLOW_KEY).map_or("", String::as_str);
        let hosts = desk.approvals.iter().filter(|it| it.tool.kind == ToolKind::Host);
        let answered: Vec<_> = hosts
            .filter(|it| allowed.split(',').any(|host| host.trim() == it.tool.title))
            .collect();
        if !desk.approvals.is_empty() {
            self.at_desk(|desk, scene| {
                answered
                    .iter()
                    .for_each(|it| desk.close(&it.id, Decision::Approved, ALLOW_KEY, scene));
                desk.apply_rules(scene);
            });
        }
    }
}
