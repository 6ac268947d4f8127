//! Has the agent carry out its last instruction, through whatever comes between.

use std::{cell::Cell, future::pending};

use jiff::Timestamp;
use tendle_api::{
    agent::{Steer, Tell, Told, Which},
    run::Run,
    session::{Instance, Target},
};
use tendle_core::{Code, Error, Result, agent::Progress, config::MODE_KEY};

use super::budget::BUDGET_KEY;
use crate::{
    pace::{self, Rest},
    pilot::Pilot,
    prompt::{self, Background},
    records::{Conversation, JobKind, Orders, Outcome, Pace, Standing, Turn},
    sandbox::{Plan, Role},
    situation::Situation,
    text::local_time,
};

/// With their back-off, these outlast an outage of about an hour.
const MAX_RETRIES: u32 = 10;
const MAX_CRASHES: u32 = 3;
/// How providers and agents say that a conversation has outgrown the model.
const OVERFLOW_SIGNS: [&str; 7] = [
    "prompt is too long",
    "context_length_exceeded",
    "context length",
    "context window",
    "exceeds the maximum number of tokens",
    "request_too_large",
    "its limit, max_tokens",
];
const CARRY_ON: &str = "\n\nAn earlier conversation ran out of room. What it changed is in the last commit. Read less at a time, and finish.";

pub enum Heard {
    Done,
    Rest(Rest),
    Ended(Outcome, String),
}

impl Turn {
    pub fn conversation(&self) -> Result<Conversation> {
        let message = || format!("turn {} has no session", self.number);
        self.conversation.clone().ok_or_else(|| {
            Error::new(Code::Damaged, message(), "run `tendle autopilot start --fresh`")
        })
    }
}

impl Pilot<'_> {
    pub(super) fn hear(&self, turn: &mut Turn, situation: &Situation) -> Result<Heard> {
        if let Some(until) = turn.retry_at.filter(|at| *at > Timestamp::now()) {
            return Ok(Heard::Rest(waiting(until, &turn.reason)));
        }
        let Conversation { session, has_started, request, text, .. } = turn.conversation()?;
        let session = &Target::Id(session);
        match self.daemon.show(session)? {
            None if has_started => {
                return Ok(Heard::Ended(Outcome::Failed, "its session was removed".into()));
            }
            None => {
                if let Some(heard) = self.launch_agent(turn, situation)? {
                    return Ok(heard);
                }
            }
            // After `stop --now`, or a reboot.
            Some(instance) if instance.state.is_idle() => {
                let start = self.host.start()?;
                self.daemon.block_on(async {
                    self.daemon.remote.live().await?.start(session, &start).await
                })?;
            }
            Some(_) => {}
        }
        turn.conversation.iter_mut().for_each(|it| it.has_started = true);
        self.book.put(turn)?;
        let tell = Tell { id: Some(request), text };
        let told = self.daemon.call(async |client| client.tell(session, &tell).await)?;
        let (id, mut is_at_work) =
            (told.instruction.id, told.held.is_none() && told.instance.breach.is_none());
        loop {
            if std::mem::replace(&mut is_at_work, true) {
                self.announce(turn)?;
            }
            let Told { instruction, instance, held, .. } = self.outcome(turn, session, &id)?;
            self.account(turn, &instance)?;
            let cause = instruction.cause.or(held).unwrap_or("it was stopped".into());
            match instruction.state {
                Progress::Succeeded => return Ok(Heard::Done),
                _ if instance.state.is_idle() => {
                    return Ok(Heard::Ended(
                        Outcome::Failed,
                        instance.failed_cause.unwrap_or(cause),
                    ));
                }
                _ if instance.breach.is_some() => {
                    match self.make_room(turn, situation, &instance)? {
                        Some(heard) => return Ok(heard),
                        None => continue,
                    }
                }
                Progress::Failed | Progress::Unknown if turn.retry_at.take().is_some() => {}
                // An agent whose call is held for hours is taken to have stalled.
                Progress::Unknown
                    if let Some(rest) = pace::for_limits(
                        Pace::Steady,
                        instance.rate_limits.as_ref(),
                        Timestamp::now(),
                    ) =>
                {
                    return Ok(Heard::Rest(rest));
                }
                Progress::Failed => return self.after_failure(turn, situation, &instance, cause),
                // Nothing outside its sandbox can have been done twice.
                Progress::Unknown if turn.crashes < MAX_CRASHES => turn.crashes += 1,
                _ => return Ok(Heard::Ended(Outcome::Failed, cause)),
            }
            self.daemon.call(async |client| {
                client.steer(session, &Steer::Retry { blocker: None }).await
            })?;
            self.book.put(turn)?;
        }
    }

    fn announce(&self, turn: &Turn) -> Result<()> {
        self.book.update(|it: &mut Standing| (it.problem, it.next_turn_at) = (None, None))?;
        self.begin(&format!("turn {} ({}): {}", turn.number, turn.job.kind, turn.job.title))
    }

    /// `None` once it runs.
    fn launch_agent(&self, turn: &mut Turn, situation: &Situation) -> Result<Option<Heard>> {
        let limit = self.allowance(turn, situation)?;
        if limit == Some(0) {
            return self.out_of_money(turn, situation, 0).map(Some);
        }
        self.announce(turn)?;
        turn.conversation.iter_mut().for_each(|it| it.limit = limit);
        self.book.put(turn)?;
        let (policy, conversation) = (&situation.policy, turn.conversation()?);
        let is_dream = turn.job.kind == JobKind::Dream;
        let model = policy.dreams.model.clone().filter(|_| is_dream).or(policy.agent.model.clone());
        let config = [
            (MODE_KEY, Some("sandbox".into())),
            ("metering.wait_for_reset", Some("true".into())),
            ("model", model),
            (BUDGET_KEY, limit.map(super::budget::typed)),
        ];
        let run = Run {
            config: config
                .into_iter()
                .filter_map(|(key, value)| Some((key.into(), value?)))
                .collect(),
            keys: self.book.only::<Orders>()?.keys,
            // A dream must not write to memory.
            memory: (!is_dream).then(|| self.scope()).transpose()?,
            ..Run::default()
        };
        let commit = (!is_dream).then_some(conversation.base.as_str());
        let installed = if is_dream { None } else { self.installed(situation)? };
        let agent = Some(&policy.agent);
        self.launch(
            situation,
            Plan { id: conversation.session, role: Role::Turn, commit, installed, agent, run },
        )
        .map(|_| None)
    }

    /// Meanwhile it passes the transcript on, and publishes what a person approves.
    fn outcome(&self, turn: &mut Turn, session: &Target, id: &str) -> Result<Told> {
        let relayed = Cell::new(turn.conversation()?.relayed);
        let told = loop {
            let outcome = self
                .daemon
                .ask(async |client| client.outcome(session, &Which { id: id.into() }).await);
            let relay = async {
                let _ = self
                    .daemon
                    .ask(async |client| self.relay(client, session, &relayed, true).await)
                    .await;
                pending().await
            };
            let told = self.daemon.block_on(async {
                tokio::select! {
                    told = outcome => Some(told),
                    () = self.rung() => None,
                    never = relay => never,
                }
            });
            match told {
                Some(told) => break told?,
                None => {
                    let published = self.situation().and_then(|situation| self.publish(&situation));
                    published.unwrap_or_else(|error| self.host.say(&error.to_string()));
                }
            }
        };
        self.daemon.call(async |client| self.relay(client, session, &relayed, false).await)?;
        turn.conversation.iter_mut().for_each(|it| it.relayed = relayed.get());
        Ok(told)
    }

    fn after_failure(
        &self,
        turn: &mut Turn,
        situation: &Situation,
        instance: &Instance,
        cause: String,
    ) -> Result<Heard> {
        let (lower, headroom) = (cause.to_lowercase(), instance.rate_limits.as_ref());
        if OVERFLOW_SIGNS.iter().any(|sign| lower.contains(sign))
            && turn.overflows == 0
            && turn.job.kind != JobKind::Dream
        {
            self.host
                .say("the conversation has outgrown the model, so a new one takes over its files");
            let base =
                self.salvage(turn).map_or_else(|| turn.conversation().map(|it| it.base), Ok)?;
            self.stop_agent(turn)?;
            let text = prompt::work(situation, turn, &Background::default()) + CARRY_ON;
            (turn.overflows, turn.conversation) =
                (1, Some(Conversation::new(base, text, turn.spend)));
            self.book.update(|it: &mut Standing| it.fresh_after = turn.number - 1)?;
            self.book.put(turn)?;
            return self.hear(turn, situation);
        }
        // With a good status or none, it is the connection or the stream that broke.
        let may_pass = headroom
            .is_none_or(|it| !(400..500).contains(&it.status) || [408, 429].contains(&it.status));
        if !(may_pass
            && cause.starts_with("its last model call failed")
            && turn.retries < MAX_RETRIES)
            || lower.contains("price")
        {
            return Ok(Heard::Ended(Outcome::Failed, cause));
        }
        let reset =
            pace::for_limits(Pace::Steady, headroom, Timestamp::now()).map(|rest| rest.until);
        let until = pace::backoff(turn.retries).max(reset.unwrap_or_default());
        (turn.retries, turn.retry_at, turn.reason) = (turn.retries + 1, Some(until), cause);
        self.book.put(turn).map(|()| Heard::Rest(waiting(until, &turn.reason)))
    }
}

fn waiting(until: Timestamp, cause: &str) -> Rest {
    let cause = Error::new(
        Code::UpstreamFailed,
        cause,
        format!("the turn is kept, and goes on at {}", local_time(until)),
    );
    Rest { until, cause: Some(cause) }
}
