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
    process::{Pid, Signal, WaitOptions, getpid, kill_process_group, set_child_subreaper, wait},
};
use tendle_core::{
    Error,
    lifecycle::Exit,
    output::{Frame, MAX_PAYLOAD_BYTES, Stream},
};

use crate::{
    input::Input,
    link::Link,
    program,
    protocol::{Command, Launch, Status},
    spool, tree,
};

/// How long processes that outlive the program get to end by themselves.
const LEFTOVER_GRACE: Duration = Duration::from_secs(2);
/// How often a kill, or a write to a full disk, is tried again.
const RETRY: Duration = Duration::from_millis(100);

pub struct Keeper {
    control: UnixListener,
    /// Held for the program's whole life, so that its calls wait while there is no daemon.
    gateway: OwnedFd,
    child_signals: File,
    link: Option<Link>,
    spool: spool::Writer,
    /// Frames that the disk has not taken yet. No more output is read until it does.
    unspooled: Vec<u8>,
    launched: Option<Result<u32, Error>>,
    /// The program's first process, until it is reaped.
    leader: Option<Pid>,
    input: Input,
    outputs: Vec<(Stream, File)>,
    exit: Option<Exit>,
    all_reaped: bool,
    is_frozen: bool,
    stop_asked: bool,
    kill_at: Option<Instant>,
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
            launched: None,
            leader: None,
            input: Input::default(),
            outputs: Vec::new(),
            exit: None,
            all_reaped: false,
            is_frozen: false,
            stop_asked: false,
            kill_at: None,
            dismissed: false,
        })
    }

    pub fn run(mut self) -> io::Result<()> {
        while !self.dismissed {
            self.sleep()?;
            self.serve_daemon();
            self.input.deliver();
            self.reap();
            self.collect_output();
            let status = self.status();
            if let Some(link) = &mut self.link {
                link.tell(status);
            }
        }
        Ok(())
    }

    fn status(&self) -> Status {
        let done = self.all_reaped && self.outputs.is_empty() && self.unspooled.is_empty();
        Status {
            handled: 0,
            launched: self.launched.clone(),
            spooled: self.spool.end(),
            input_backlog: self.input.has_backlog(),
            input_closed: self.input.is_closed(),
            exit: self.exit.filter(|_| done),
        }
    }

    /// What is left in the pipes of an ended program is small, and is taken even without room.
    fn wants_output(&self) -> bool {
        self.unspooled.is_empty() && (self.all_reaped || self.spool.has_room())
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
            interests.extend(self.outputs.iter().map(|(_, pipe)| PollFd::new(pipe, PollFlags::IN)));
        }
        let kill = self.kill_at.map(|at| at.saturating_duration_since(Instant::now()));
        let retry = (!self.unspooled.is_empty()).then_some(RETRY);
        let timeout = kill.into_iter().chain(retry).min().and_then(|wait| wait.try_into().ok());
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
                    self.dismissed |= !matches!(self.launched, Some(Ok(_)));
                }
            }
        }
    }

    fn obey(&mut self, command: Command, raw: &[u8]) {
        match command {
            Command::Launch(launch) if self.launched.is_none() => {
                self.launched = Some(self.launch(&launch))
            }
            Command::Freeze if self.kill_at.is_none() => {
                self.is_frozen = true;
                tree::freeze(self.leader);
            }
            Command::Thaw if std::mem::take(&mut self.is_frozen) => {
                tree::signal(self.leader, Signal::CONT)
            }
            Command::Interrupt => {
                let _ = self.leader.map(|leader| kill_process_group(leader, Signal::INT));
            }
            Command::Stop { grace_ms } => {
                self.stop_asked = true;
                self.end_all(Duration::from_millis(grace_ms));
            }
            Command::Input { offset, last } => self.input.offer(offset, raw, last),
            Command::Note { text, notice } if self.unspooled.len() < 2 * MAX_PAYLOAD_BYTES => {
                self.queue(if notice { Stream::Notice } else { Stream::Note }, text.as_bytes());
            }
            Command::Release { offset } => self.spool.release(offset),
            Command::Dismiss => self.dismissed = true,
            // Every pass of the loop collects output before it reports.
            Command::Flush
            | Command::Launch(_)
            | Command::Freeze
            | Command::Thaw
            | Command::Note { .. } => {}
        }
    }

    fn launch(&mut self, launch: &Launch) -> Result<u32, Error> {
        // Written first: an empty spool proves to the next daemon that the program never ran.
        self.queue(Stream::Note, b"starting");
        let written = self.spool.append(&std::mem::take(&mut self.unspooled));
        tendle_core::Context::doing(written, "write the session's log")?;
        let program = program::start(launch)?;
        (self.leader, self.input, self.outputs) =
            (Some(program.pid), program.input, program.outputs);
        Ok(program.pid.as_raw_pid().unsigned_abs())
    }

    fn end_all(&mut self, grace: Duration) {
        if self.all_reaped {
            return;
        }
        if self.kill_at.is_none() {
            tree::signal(self.leader, Signal::TERM);
            tree::signal(self.leader, Signal::CONT);
        }
        self.kill_at = self.kill_at.into_iter().chain(Instant::now().checked_add(grace)).min();
    }

    fn reap(&mut self) {
        if self.kill_at.is_some_and(|at| at <= Instant::now()) {
            tree::freeze(self.leader);
            tree::signal(self.leader, Signal::KILL);
            self.kill_at = Some(Instant::now() + RETRY);
        }
        if self.child_signals.read(&mut [0; 256]).is_err() {
            return;
        }
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if Some(pid) == self.leader => {
                    let code = || Exit::Code(status.exit_status().unwrap_or(0) as u8);
                    self.exit = Some(
                        status.terminating_signal().map_or_else(code, |n| Exit::Signal(n as u8)),
                    );
                    self.leader = None;
                }
                Ok(Some(_)) => {}
                Ok(None) if self.exit.is_some() && self.kill_at.is_none() => {
                    return self.end_all(LEFTOVER_GRACE);
                }
                Ok(None) => return,
                Err(_) => return (self.all_reaped, self.kill_at) = (self.exit.is_some(), None),
            }
        }
    }

    fn collect_output(&mut self) {
        self.write_spool();
        if !self.wants_output() {
            return;
        }
        let mut bytes = Vec::with_capacity(MAX_PAYLOAD_BYTES);
        for (stream, pipe) in std::mem::take(&mut self.outputs) {
            let is_open = loop {
                bytes.clear();
                match rustix::io::read(&pipe, spare_capacity(&mut bytes)) {
                    Ok(1..) => self.queue(stream, &bytes),
                    // A pipe that was handed to a process outside the session never closes.
                    Err(Errno::AGAIN) => break !self.all_reaped,
                    _ => break false,
                }
                if !self.all_reaped || self.unspooled.len() > 16 * MAX_PAYLOAD_BYTES {
                    break true;
                }
            };
            if is_open {
                self.outputs.push((stream, pipe));
            } else {
                self.queue(stream, &[]);
            }
        }
        self.write_spool();
    }

    fn queue(&mut self, stream: Stream, payload: &[u8]) {
        Frame { stream, at: SystemTime::now().into(), payload }.encode(&mut self.unspooled);
    }

    fn write_spool(&mut self) {
        // A full disk holds back the end of a program, but not the end that a person asked for.
        let may_drop = self.stop_asked && self.all_reaped;
        if !self.unspooled.is_empty() && (self.spool.append(&self.unspooled).is_ok() || may_drop) {
            self.unspooled = Vec::new();
        }
    }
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
