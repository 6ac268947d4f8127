//! The keeper's loop.

use std::{
    fs::File,
    io::{self, Read},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, FromRawFd, OwnedFd},
        unix::net::UnixListener,
    },
    path::Path,
    time::{Duration, Instant, SystemTime},
};

use rustix::{
    buffer::spare_capacity,
    event::{PollFd, PollFlags, poll},
    io::Errno,
    process::{getpid, set_child_subreaper},
};
use tendle_core::{
    Context, Error,
    output::{Frame, MAX_PAYLOAD_BYTES, Stream},
};

use crate::{
    cgroup::Groups,
    input::Input,
    link::Link,
    output::Output,
    program::Life,
    protocol::{Command, Launch, Status},
    spool, tree,
};

/// How often a write to a full disk is tried again.
const RETRY: Duration = Duration::from_millis(100);

pub struct Keeper {
    control: UnixListener,
    /// Held for as long as the keeper lives, so that calls wait while there is no daemon.
    gateway: OwnedFd,
    child_signals: File,
    link: Option<Link>,
    spool: spool::Writer,
    /// Frames that the disk has not taken yet. No more output is read until it does.
    unspooled: Vec<u8>,
    /// Kept for restarts, from the moment that the program has first started.
    launch: Option<Box<Launch>>,
    groups: Groups,
    launched: Option<Result<u32, Error>>,
    life_number: u32,
    life: Life,
    input: Input,
    unread_input: u64,
    printed: u64,
    dismissed: bool,
}

impl Keeper {
    pub fn new(control: UnixListener, gateway: OwnedFd, spool: &Path) -> io::Result<Self> {
        rustix::process::setsid()?;
        rustix::thread::set_name(tree::KEEPER_NAME)?;
        set_child_subreaper(Some(getpid()))?;
        // Stdin is the spawner's line to the engine, which must break when the spawner dies.
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        control.set_nonblocking(true)?;
        Ok(Self {
            control,
            gateway,
            child_signals: child_signals()?,
            link: None,
            spool: spool::Writer::open(spool)?,
            unspooled: Vec::new(),
            launch: None,
            groups: Groups::default(),
            launched: None,
            life_number: 0,
            life: Life::default(),
            input: Input::default(),
            unread_input: 0,
            printed: 0,
            dismissed: false,
        })
    }

    pub fn run(mut self) -> io::Result<()> {
        while !self.dismissed {
            self.sleep()?;
            self.serve_daemon();
            self.input.deliver();
            if self.child_signals.read(&mut [0; 256]).is_ok() {
                self.life.reap();
            }
            self.life.enforce_deadlines();
            self.collect_output();
            let status = self.status();
            if let Some(link) = &mut self.link {
                link.tell(status);
            }
        }
        Ok(())
    }

    fn status(&self) -> Status {
        let done = self.life.is_over() && self.unspooled.is_empty();
        Status {
            handled: 0,
            launched: self.launched.clone(),
            life: self.life_number,
            hooks: self.life.hooks.clone(),
            unread_input: self.unread_input,
            printed: self.printed,
            spooled: self.spool.end(),
            input_backlog: self.input.has_backlog(),
            input_closed: self.input.is_closed(),
            exit: self.life.exit.filter(|_| done),
        }
    }

    /// What is left in the pipes of an ended program is small, and is taken even without room.
    fn wants_output(&self) -> bool {
        self.unspooled.is_empty() && (self.life.all_reaped || self.spool.has_room())
    }

    fn sleep(&self) -> io::Result<()> {
        let mut interests = vec![PollFd::new(&self.child_signals, PollFlags::IN)];
        // One daemon at a time: all that a dead one sent is read before the next is heard.
        interests.push(match &self.link {
            Some(link) => link.interest(),
            None => PollFd::new(&self.control, PollFlags::IN),
        });
        interests.extend(self.input.interest());
        if self.wants_output() {
            interests.extend(
                self.life.outputs.iter().map(|output| PollFd::new(&output.pipe, PollFlags::IN)),
            );
        }
        let due = self.life.next_deadline().map(|at| at.saturating_duration_since(Instant::now()));
        let retry = (!self.unspooled.is_empty()).then_some(RETRY);
        let timeout = due.into_iter().chain(retry).min().and_then(|wait| wait.try_into().ok());
        match poll(&mut interests, timeout.as_ref()) {
            Ok(_) | Err(Errno::INTR) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    fn serve_daemon(&mut self) {
        if self.link.is_none() {
            let accepted = self.control.accept();
            self.link =
                accepted.and_then(|(stream, _)| Link::open(stream, self.gateway.as_fd())).ok();
        }
        while let Some(link) = &mut self.link {
            match link.next() {
                Ok(Some((command, raw))) => self.obey(command, &raw),
                Ok(None) => return,
                Err(_) => {
                    self.link = None;
                    self.dismissed |= self.launch.is_none();
                }
            }
        }
    }

    fn obey(&mut self, command: Command, raw: &[u8]) {
        let milliseconds = Duration::from_millis;
        match (command, &self.launch) {
            (Command::Launch(launch), None) => self.launched = Some(self.first_launch(launch)),
            (Command::Relaunch { life }, Some(launch))
                if life > self.life_number && self.life.is_over() =>
            {
                self.launched = Some(self.life.begin(launch, &self.groups, &mut self.input));
                self.life_number = life;
            }
            (Command::RunHook { hook, timeout_ms }, Some(launch)) => {
                self.life.run_hook(launch, hook, milliseconds(timeout_ms))
            }
            (Command::Stop { grace_ms }, Some(launch)) => {
                self.life.stop(launch, milliseconds(grace_ms))
            }
            (Command::Freeze, _) => self.life.freeze(),
            (Command::Thaw, _) => self.life.thaw(),
            (Command::Interrupt, _) => self.life.interrupt(),
            (Command::Input { offset, last }, _) => self.input.offer(offset, raw, last),
            (Command::Note { text, notice }, _) => {
                self.note(if notice { Stream::Notice } else { Stream::Note }, &text)
            }
            (Command::Release { offset }, _) => self.spool.release(offset),
            // Every pass of the loop collects output before it reports.
            (Command::Flush, _) => self.unread_input = self.input.unread(),
            (Command::Dismiss, _) => self.dismissed = true,
            (
                Command::Launch(_)
                | Command::Relaunch { .. }
                | Command::RunHook { .. }
                | Command::Stop { .. },
                _,
            ) => {}
        }
    }

    fn first_launch(&mut self, mut launch: Box<Launch>) -> Result<u32, Error> {
        self.groups = Groups::create(&launch.limits)?;
        // Written first: an empty spool proves to the next daemon that the program never ran.
        self.note(Stream::Note, "starting");
        self.spool.append(&std::mem::take(&mut self.unspooled)).doing("write the session's log")?;
        let pid = self.life.begin(&launch, &self.groups, &mut self.input)?;
        launch.secrets.sort_by_key(|secret| std::cmp::Reverse(secret.0.len()));
        self.launch = Some(launch);
        Ok(pid)
    }

    fn collect_output(&mut self) {
        self.write_spool();
        if self.wants_output() {
            let (mut outputs, mut bytes) =
                (std::mem::take(&mut self.life.outputs), Vec::with_capacity(MAX_PAYLOAD_BYTES));
            outputs.retain_mut(|output| self.read(output, &mut bytes));
            self.life.outputs = outputs;
        }
        std::mem::take(&mut self.life.notes).iter().for_each(|text| self.note(Stream::Note, text));
        self.write_spool();
    }

    /// Returns whether there may be more.
    fn read(&mut self, output: &mut Output, bytes: &mut Vec<u8>) -> bool {
        let secrets = self.launch.as_ref().map_or(&[][..], |launch| &launch.secrets);
        loop {
            bytes.clear();
            // A pipe that was handed to a process outside the session never closes.
            if rustix::io::read(&output.pipe, spare_capacity(bytes)) == Err(Errno::AGAIN)
                && !self.life.all_reaped
            {
                return true;
            }
            self.printed += if output.is_hook { 0 } else { bytes.len() as u64 };
            for payload in output.mask(secrets, bytes).chunks(MAX_PAYLOAD_BYTES) {
                frame(output.stream, payload).encode(&mut self.unspooled);
            }
            if bytes.is_empty() {
                if !output.is_hook {
                    frame(output.stream, &[]).encode(&mut self.unspooled);
                }
                return false;
            }
            if !self.life.all_reaped || self.unspooled.len() > 16 * MAX_PAYLOAD_BYTES {
                return true;
            }
        }
    }

    fn note(&mut self, stream: Stream, text: &str) {
        if self.unspooled.len() < 32 * MAX_PAYLOAD_BYTES {
            frame(stream, text.as_bytes()).encode(&mut self.unspooled);
        }
    }

    fn write_spool(&mut self) {
        // A full disk holds back the end of a program, but not the end that a person asked for.
        let may_drop = self.life.stop_asked && self.life.all_reaped;
        if !self.unspooled.is_empty() && (self.spool.append(&self.unspooled).is_ok() || may_drop) {
            self.unspooled = Vec::new();
        }
    }
}

fn frame(stream: Stream, payload: &[u8]) -> Frame<'_> {
    Frame { stream, at: SystemTime::now().into(), payload }
}

/// A descriptor that is readable when a child has ended.
fn child_signals() -> io::Result<File> {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` fills the set before it is read, and the new descriptor has no other owner.
    unsafe {
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::sigemptyset(set.as_mut_ptr());
        libc::sigaddset(set.as_mut_ptr(), libc::SIGCHLD);
        libc::sigprocmask(libc::SIG_BLOCK, set.as_ptr(), std::ptr::null_mut());
        match libc::signalfd(-1, set.as_ptr(), libc::SFD_CLOEXEC | libc::SFD_NONBLOCK) {
            -1 => Err(io::Error::last_os_error()),
            descriptor => Ok(File::from_raw_fd(descriptor)),
        }
    }
}
