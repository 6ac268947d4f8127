//! The loop.

mod bell;

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    fs::{File, TryLockError},
    ops::Deref,
    path::PathBuf,
    rc::Rc,
    time::Duration,
};

use jiff::Timestamp;
use tendle_core::{Code, Context, Error, Money, Result};
use tendle_forge::Forge;
use tendle_policy::Detected;

use self::bell::Bell;
use crate::{
    Autopilot, Host,
    pace::{self, Rest},
    records::{Mode, Orders, Standing, Turn},
    repository::Repository,
    situation::Situation,
    text::line,
};

/// Polls begin quickly, when an answer is most likely, and slow down to this.
const LONGEST_POLL: Duration = Duration::from_secs(60);

pub struct Pilot<'a> {
    autopilot: &'a Autopilot,
    pub host: &'a dyn Host,
    pub checkout: PathBuf,
    pub repository: Repository,
    pub forge: RefCell<Option<Rc<Forge>>>,
    /// With the commit that it is of.
    pub detected: RefCell<Option<(String, Detected)>>,
    /// Somebody waits for it, and wants to see the output of an install or a check.
    pub is_attended: bool,
    pub bell: Bell,
    /// The gates that this round has come to.
    pub asked: RefCell<BTreeSet<String>>,
    /// One trial merge a round, or a busy target would leave no time for anything else.
    pub has_tried_merge: Cell<bool>,
    /// How many entries memory had when there was last nothing to dream of.
    pub dreamless_at: Cell<Option<u64>>,
    /// The kernel lets go of it when we end, however that happens.
    _lock: File,
}

impl Deref for Pilot<'_> {
    type Target = Autopilot;

    fn deref(&self) -> &Autopilot {
        self.autopilot
    }
}

/// How one round of the loop ended.
pub enum Pass {
    Turned,
    /// Something is worth another look at once.
    Again,
    Idle,
    Rest(Rest),
}

impl Autopilot {
    /// What the loop's session runs. It returns when it is told to, or with why the breaker tripped.
    pub fn fly(&self, host: &dyn Host) -> Result<()> {
        self.daemon.is_patient.set(true);
        let checkout = self.book.only::<Orders>()?.checkout;
        let outcome = Pilot::new(self, host, checkout).and_then(|pilot| pilot.fly());
        self.book.update(|standing: &mut Standing| {
            (standing.activity, standing.next_turn_at) = (String::new(), None);
            standing.problem = outcome.as_ref().err().cloned().or(standing.problem.take());
        })?;
        self.announce();
        // A restart would go round the breaker, and a failed session is one that the user hears of.
        if outcome.is_err() {
            self.daemon.set(&self.session(), "restart.policy", Some("never".into()))?;
        }
        outcome
    }
}

impl<'a> Pilot<'a> {
    pub fn new(autopilot: &'a Autopilot, host: &'a dyn Host, checkout: PathBuf) -> Result<Self> {
        let lock = File::create(autopilot.folder.join("lock")).doing("lock the autopilot")?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                let message = "the autopilot of this repository is at work";
                return Err(Error::new(Code::WrongState, message, "run `tendle autopilot stop`"));
            }
            locked => locked.doing("lock the autopilot")?,
        }
        let repository = Repository::open(autopilot.folder.join("repository"), &checkout)?;
        let (forge, detected, bell, asked, has_tried_merge, dreamless_at) = Default::default();
        Ok(Self {
            autopilot,
            host,
            checkout,
            repository,
            forge,
            detected,
            is_attended: false,
            bell,
            asked,
            has_tried_merge,
            dreamless_at,
            _lock: lock,
        })
    }

    /// Says what it does from now on.
    pub fn begin(&self, activity: &str) -> Result<()> {
        let activity = line(activity, 200);
        if self
            .book
            .update(|it: &mut Standing| std::mem::replace(&mut it.activity, activity.clone()))?
            != activity
        {
            self.host.say(&activity);
        }
        self.announce();
        Ok(())
    }

    fn fly(&self) -> Result<()> {
        let (mut errors, mut polls) = (0, 0);
        loop {
            let orders: Orders = self.book.only()?;
            if let Some(cause) = self.book.only::<Standing>()?.halted {
                return Err(cause);
            }
            let is_over = orders.stop && self.book.open_ones::<Turn>()?.is_empty();
            let pass = if is_over { Ok(Pass::Idle) } else { self.pass(&orders) };
            self.announce();
            let is_last = orders.mode != Mode::Loop || self.book.only::<Orders>()?.stop;
            errors = if pass.is_ok() { 0 } else { errors + 1 };
            let rest = match pass {
                Ok(Pass::Again) => continue,
                Ok(Pass::Turned) => {
                    polls = 0;
                    match self.book.only::<Standing>()?.halted {
                        None if is_last => return self.note(None),
                        _ => continue,
                    }
                }
                Ok(Pass::Idle) => None,
                Ok(Pass::Rest(rest)) => Some(rest),
                Err(error) => Some(self.after_error(error, errors)),
            };
            self.note(rest.as_ref())?;
            if is_last {
                return Ok(());
            }
            let poll = Duration::from_secs(1 << polls.min(6)).min(LONGEST_POLL);
            let pause = match rest.map(|rest| pace::until(rest.until)) {
                Some(pause) if errors > 0 => pause,
                pause => poll.min(pause.unwrap_or(poll)),
            };
            let is_rung =
                self.daemon.block_on(async { tokio::time::timeout(pause, self.rung()).await });
            polls = if is_rung.is_ok() { 0 } else { polls + 1 };
        }
    }

    fn after_error(&self, error: Error, errors: u32) -> Rest {
        let mut forge = self.forge.borrow_mut();
        let reset = forge.as_ref().and_then(|it| it.retry_at()).map(|it| it.timestamp());
        // `gh` may have a newer token.
        forge.take_if(|_| error.code == Code::ForgeToken);
        // A person who mends the policy should not have to wait long.
        let tries = if error.code == Code::InvalidPolicy { 0 } else { errors - 1 };
        Rest { until: pace::backoff(tries).max(reset.unwrap_or_default()), cause: Some(error) }
    }

    fn note(&self, rest: Option<&Rest>) -> Result<()> {
        let problem = rest.and_then(|rest| rest.cause.clone());
        let earlier = self.book.update(|standing: &mut Standing| {
            standing.next_turn_at = rest.map(|rest| rest.until);
            standing.activity = match rest {
                None => "idle",
                Some(Rest { cause: None, .. }) => "sleeping",
                Some(_) => "waiting",
            }
            .into();
            std::mem::replace(&mut standing.problem, problem.clone())
        })?;
        if let Some(problem) = problem.filter(|it| Some(it) != earlier.as_ref()) {
            self.host.say(&problem.to_string());
        }
        self.announce();
        Ok(())
    }

    fn pass(&self, orders: &Orders) -> Result<Pass> {
        if orders.fresh {
            self.abandon_turn()?;
            self.start_afresh("as asked")?;
            self.book.update(|orders: &mut Orders| orders.fresh = false)?;
        }
        let situation = self.situation()?;
        let behavior = &situation.policy.behavior;
        let standing = self.book.update(|standing: &mut Standing| {
            standing.max_turns_per_day = behavior.max_cycles_per_day;
            standing.max_dollars_per_day = behavior.max_cost_per_day.map(Money::micros);
            standing.clone()
        })?;
        if let Some(turn) = self.book.open_ones::<Turn>()?.pop() {
            let in_hand = turn.job.change;
            self.publish(&situation)?;
            return match self.take(turn, situation)? {
                // It may be held all day.
                rest @ Pass::Rest(_) => Ok(self
                    .tend(&self.situation()?, orders.mode, in_hand)?
                    .map_or(Pass::Again, |_| rest)),
                pass => Ok(pass),
            };
        }
        let jobs = match orders.mode {
            Mode::Dream => Some(Vec::new()),
            mode => self.tend(&situation, mode, None)?,
        };
        let Some(jobs) = jobs else { return Ok(Pass::Again) };
        let Some(job) = self.choose(&situation, jobs, orders)? else { return Ok(Pass::Idle) };
        if let Some(rest) = self.rest(&situation, &standing, orders)? {
            return Ok(Pass::Rest(rest));
        }
        let turn = self.open_turn(&situation, job)?;
        self.take(turn, situation)
    }

    fn rest(
        &self,
        situation: &Situation,
        standing: &Standing,
        orders: &Orders,
    ) -> Result<Option<Rest>> {
        let (behavior, now) = (&situation.policy.behavior, Timestamp::now());
        let headroom = standing.headroom.as_ref();
        let ended = self.book.last::<Turn>(1)?.pop().and_then(|turn| turn.ended_at);
        let until =
            ended.map(|ended| pace::sleep(orders.pace, behavior.min_sleep, headroom, ended));
        let until =
            until.filter(|until| *until > now && orders.mode == Mode::Loop && !orders.dream);
        Ok(pace::for_caps(behavior, standing.today())
            .or_else(|| pace::for_limits(orders.pace, headroom, now))
            .or(until.map(|until| Rest { until, cause: None })))
    }

    /// Drops all that one turn hands to the next but memory, work in hand and the counters.
    pub fn start_afresh(&self, why: &str) -> Result<()> {
        self.host.say(&format!("starting afresh, {why}"));
        self.repository.forget_checkout();
        let last = self.book.next_id::<Turn>()? - 1;
        self.book.update(|it: &mut Standing| (it.fresh_after, it.installed) = (last, None))
    }
}
