//! The keeper's loop.
//!
//! It holds the launch in memory, secrets included, and repeats it when the daemon asks for a
//! restart. It remembers the exit until that is on record. It also holds the session's gateway
//! listener, so calls queue in the kernel while there is no daemon.

mod feed;
mod hold;
mod log;

use std::{
    fs::File,
    io,
    os::{fd::OwnedFd, unix::net::UnixListener},
    path::Path,
    time::{Duration, Instant},
};

use feed::Feed;
use hold::Hold;
use log::Log;
use rustix::{
    event::{PollFd, PollFlags},
    process::Signal,
};
use tendle_core::{Code, Context, Error, Result, output::Stream};

use crate::{
    cgroup::Groups,
    channels::Channels,
    jobs::{Job, Jobs, Order, Report},
    life::Life,
    link::Link,
    place::Place,
    protocol::{Activity, CHANNELS, Command, Launch, Limits, Status},
    socket, tree,
    wire::sleep,
};

/// How long a sandbox's init gets to answer.
const PATIENCE: Duration = Duration::from_secs(10);

/// The fields are dropped in this order: a daemon that sees the link close knows that the sandbox's
/// processes and groups are gone.
pub struct Keeper {
    place: Place,
    groups: Groups,
    link: Option<Link>,
    control: UnixListener,
    /// Held for as long as the keeper lives, so that calls wait while there is no daemon.
    listeners: Vec<OwnedFd>,
    channels: Channels,
    log: Log,
    feed: Feed,
    /// Kept for restarts, from the moment that the program has first started.
    launch: Option<Box<Launch>>,
    launched: Option<Result<u32>>,
    life_number: u32,
    life: Life,
    hold: Option<Hold>,
    dump_failure: Option<String>,
    activity: Activity,
    is_throttled: bool,
    dismissed: bool,
}

impl Keeper {
    pub fn new(control: UnixListener, gateway: OwnedFd, spool: &Path) -> io::Result<Self> {
        rustix::process::setsid()?;
        rustix::thread::set_name(tree::KEEPER_NAME)?;
        // Stdin is the spawner's line to the engine, which must break when the spawner dies.
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        control.set_nonblocking(true)?;
        Ok(Self {
            place: Place::Host(Jobs::new()?),
            groups: Groups::default(),
            link: None,
            control,
            listeners: vec![gateway],
            channels: Channels::new(socket::listen(&spool.with_file_name(CHANNELS))?)?,
            log: Log::open(spool)?,
            feed: Feed::default(),
            launch: None,
            launched: None,
            life_number: 0,
            life: Life::default(),
            hold: None,
            dump_failure: None,
            activity: Activity::default(),
            is_throttled: false,
            dismissed: false,
        })
    }

    pub fn run(mut self) -> io::Result<()> {
        while !self.dismissed {
            self.sleep()?;
            self.serve_daemon();
            if self.hold.is_none() {
                self.take_reports();
                self.channels.serve(&mut self.place, self.launch.as_deref(), &self.listeners);
                self.life.enforce_deadlines(&mut self.place);
            }
            self.write_log();
            let status = self.status();
            self.link.iter_mut().for_each(|link| link.tell(status.clone()));
        }
        Ok(())
    }

    fn status(&self) -> Status {
        Status {
            handled: 0,
            launched: self.launched.clone(),
            life: self.life_number,
            hooks: self.life.hooks.clone(),
            unread_input: self.feed.unread.unwrap_or(0),
            printed: self.log.printed,
            spooled: self.log.spool.end(),
            fed: self.feed.taken,
            input_backlog: self.feed.has_backlog && !self.life.is_over,
            input_closed: self.feed.is_closed || self.launch.is_none(),
            dump_failure: self.dump_failure.clone(),
            activity: self.activity,
            exit: self.life.exit.filter(|_| self.life.is_over && self.log.is_written()),
        }
    }

    fn sleep(&self) -> io::Result<()> {
        // One daemon at a time: all that a dead one sent is read before the next is heard.
        let mut interests = match &self.link {
            Some(link) => link.wire.interests().collect(),
            None => vec![PollFd::new(&self.control, PollFlags::IN)],
        };
        let mut deadlines = vec![self.log.next_attempt()];
        if self.hold.is_none() {
            interests.extend(self.channels.interests().chain(self.place.interests()));
            deadlines.extend([self.life.next_deadline(), self.place.deadline()]);
        }
        sleep(interests, deadlines.into_iter().flatten().min())
    }

    fn serve_daemon(&mut self) {
        if self.link.is_none() {
            let accepted = self.control.accept();
            self.link = accepted.and_then(|(stream, _)| Link::open(stream, &self.listeners)).ok();
        }
        while let Some(link) = &mut self.link {
            match link.next() {
                Ok(Some((command, raw))) => self.obey(command, &raw),
                Ok(None) => return,
                Err(_) => {
                    self.link = None;
                    self.dismissed |= self.launch.is_none();
                    self.let_go();
                }
            }
        }
    }

    fn obey(&mut self, command: Command, raw: &[u8]) {
        let (milliseconds, place) = (Duration::from_millis, &mut self.place);
        match (command, &self.launch) {
            (Command::Enclose(enclosure), None) => {
                self.launched = self.enclose(*enclosure).err().map(Err)
            }
            (Command::Confine(limits), None) => {
                self.launched = self.confine(&limits).err().map(Err)
            }
            (Command::Launch(launch), None) => self.launched = Some(self.first_launch(launch)),
            (Command::Relaunch { life }, Some(launch))
                if life > self.life_number && self.life.is_over =>
            {
                (self.launched, self.life_number) = (Some(self.begin(&launch.clone())), life);
            }
            (Command::RunHook { hook, timeout_ms }, Some(launch)) => {
                self.life.run_hook(place, launch, hook, milliseconds(timeout_ms))
            }
            (Command::Stop { grace_ms }, Some(launch)) => {
                self.life.stop(place, launch, milliseconds(grace_ms))
            }
            (Command::Freeze, _) => self.life.freeze(place),
            (Command::Thaw, _) => self.life.thaw(place),
            (Command::Hold(image), _) => self.hold(image),
            (Command::LetGo, _) => self.let_go(),
            (Command::Interrupt, _) => {
                place.order(Job::Program, Order::Signal(Signal::INT.as_raw()), &[])
            }
            (Command::Input { offset, last }, _) => {
                if let Some(fresh) = self.feed.take(offset, raw, last) {
                    place.order(Job::Program, Order::Input { last }, fresh);
                }
            }
            (Command::Resize { size, redraw }, _) => {
                place.order(Job::Program, Order::Resize(size), &[]);
                redraw.then(|| place.order(Job::Program, Order::Redraw, &[]));
            }
            (Command::Note { text, notice }, _) => {
                self.log.note(if notice { Stream::Notice } else { Stream::Note }, &text)
            }
            (Command::Release { offset }, _) => self.log.spool.release(offset),
            (Command::Flush, _) if self.hold.is_none() => {
                self.feed.unread = None;
                place.order(Job::Program, Order::Flush, &[]);
                self.wait_for(|keeper| keeper.feed.unread.is_some() || keeper.life.is_over);
            }
            (Command::Measure, _) => {
                self.activity = Activity {
                    processor_time: place.tree(None).processor_time(),
                    exchanges: self.log.printed + self.feed.offers,
                    channels: self.channels.count,
                    open_channels: self.channels.numbers().count() as u64,
                }
            }
            (Command::Dismiss, _) => (self.dismissed, self.hold) = (true, None),
            (
                Command::Enclose(_)
                | Command::Confine(_)
                | Command::Launch(_)
                | Command::Relaunch { .. }
                | Command::RunHook { .. }
                | Command::Stop { .. }
                | Command::Flush,
                _,
            ) => {}
        }
    }

    fn confine(&mut self, limits: &Limits) -> Result<()> {
        self.groups = Groups::create(limits)?;
        self.place.confine(self.groups.entrances().doing("open the session's control groups")?);
        Ok(())
    }

    fn first_launch(&mut self, mut launch: Box<Launch>) -> Result<u32> {
        self.confine(&launch.limits)?;
        self.log.set_secrets(std::mem::take(&mut launch.secrets));
        let image = self.place.sandbox().and_then(|sandbox| sandbox.enclosure().image.clone());
        // Written first: an empty spool proves to the next daemon that the program never ran.
        self.log.note(Stream::Note, if image.is_some() { "waking" } else { "starting" });
        self.log.write().doing("write the session's log")?;
        let pid = match image {
            Some(image) => self.take_over(&image)?,
            None => self.begin(&launch)?,
        };
        self.launch = Some(launch);
        Ok(pid)
    }

    /// Returns the host's id for the program, or 0 if it has ended already.
    fn begin(&mut self, launch: &Launch) -> Result<u32> {
        (self.life, self.is_throttled) = (Life::default(), false);
        self.feed.reopen();
        self.place.order(Job::Program, Order::Spawn(launch.program.clone().into()), &[]);
        if self.feed.has_ended() {
            self.place.order(Job::Program, Order::Input { last: true }, &[]);
        }
        self.wait_for(|keeper| keeper.life.started.is_some());
        if self.life.started.is_none() {
            self.place.sandbox().into_iter().for_each(|sandbox| sandbox.abandon_init());
            self.take_reports();
        }
        self.started()
    }

    fn started(&self) -> Result<u32> {
        let silent =
            || Error::new(Code::StartFailed, "the sandbox's init is silent", "start it again");
        self.life.started.clone().unwrap_or_else(|| Err(silent()))?;
        Ok(self.life.leader.map_or(0, |pid| pid.as_raw_pid() as u32))
    }

    /// For the few commands whose effect the daemon has to see in the next status.
    fn wait_for(&mut self, condition: impl Fn(&Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !condition(self) && Instant::now() < deadline {
            let _ = sleep(self.place.interests(), self.place.deadline().or(Some(deadline)));
            self.take_reports();
        }
    }

    /// A program can write in its init's name, so no report from a sandbox is taken on trust.
    fn take_reports(&mut self) {
        for (job, report, raw) in self.place.reports() {
            match (job, report) {
                (Job::Exec(number), report) => self.channels.pass_on(number, report, &raw),
                (job, Report::Output(stream)) => self.log.output(job, stream, &raw),
                (Job::Hook(hook), Report::Started(Err(error))) => {
                    self.life.hook_failed(hook, &error)
                }
                (Job::Hook(hook), Report::Ended(exit)) => {
                    self.life.hook_ended(&self.place, hook, exit)
                }
                (Job::Hook(_), _) => {}
                (_, Report::Started(outcome)) => self.life.started(&self.place, outcome),
                (_, Report::Taken { closed }) => {
                    (self.feed.has_backlog, self.feed.is_closed) = (false, closed)
                }
                (_, Report::Flushed { unread_input }) => self.feed.unread = Some(unread_input),
                (_, Report::Ended(exit)) => self.life.ended(exit),
                (_, Report::Empty) => self.life.emptied(),
                (_, Report::Lost(error)) => {
                    self.channels.fail_all(&error);
                    self.life.notes.push(error.message.clone());
                    self.life.started.get_or_insert(Err(error));
                }
            }
        }
    }

    fn write_log(&mut self) {
        std::mem::take(&mut self.life.notes)
            .iter()
            .for_each(|text| self.log.note(Stream::Note, text));
        // A full disk holds back the end of a program, but not the end that a person asked for.
        if self.log.write().is_err() && self.life.stop_asked && self.life.is_over {
            self.log.discard();
        }
        let is_full = !self.log.has_room();
        if self.hold.is_none() && std::mem::replace(&mut self.is_throttled, is_full) != is_full {
            self.place.order(Job::Program, Order::Throttle(is_full), &[]);
        }
    }
}
