//! One command, from its start until its output has ended.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::{fd::OwnedFd, unix::process::CommandExt},
    path::Path,
    process::{Command, Stdio},
};

use rustix::{
    buffer::spare_capacity,
    event::{PollFd, PollFlags},
    fs::Mode,
    io::Errno,
    process::{Pid, Signal, kill_process_group, umask},
};
use tendle_core::{
    Code, Context, Error,
    exec::Size,
    lifecycle::Exit,
    manifest::Hook,
    output::{MAX_PAYLOAD_BYTES, Stream},
};

use super::{
    Job, Report, Reports,
    input::Input,
    terminal::{self, Terminal},
};
use crate::{
    process,
    protocol::{Spawn, Wiring},
};

/// More than a pipe can hold. One that a process outside the session writes to is never empty.
const MAX_LAST_BYTES: usize = 2 << 20;

pub struct Running {
    pub job: Job,
    /// The first process, until it is reaped.
    pub leader: Option<Pid>,
    pub input: Input,
    outputs: Vec<(Stream, OwnedFd)>,
    terminal: Option<Terminal>,
    pub is_throttled: bool,
    /// Its output is dropped, and still read, since a closed pipe would kill whoever writes to it.
    is_muted: bool,
}

fn start_failure(spawn: &Spawn, error: io::Error) -> Error {
    let name = spawn.invocation.command.first().map_or("", String::as_str);
    if error.kind() == io::ErrorKind::NotFound && Path::new(&spawn.directory).is_dir() {
        let hint = if name.contains(' ') {
            "give the program alone, and its arguments as words of their own"
        } else {
            "check its spelling, that it is on your PATH, and its `#!` line if it is a script"
        };
        return Error::new(Code::CommandNotFound, format!("command '{name}' was not found"), hint);
    }
    let message = format!("cannot start '{name}' in {}: {error}", spawn.directory);
    if error.kind() == io::ErrorKind::NotFound {
        return Error::new(
            Code::StartFailed,
            message,
            "that folder is missing; the config key process.directory names another",
        );
    }
    Error::new(Code::StartFailed, message, "check that the command runs there by itself")
}

fn command(job: Job, spawn: &Spawn, entrances: &[File]) -> io::Result<Command> {
    let words = &spawn.invocation.command;
    let mut command = Command::new(words.first().map_or("", String::as_str));
    // Work has to be got out of a session that has renamed the folder that it started in.
    let mut folders = Path::new(&spawn.directory).ancestors();
    let directory = folders.find(|folder| !matches!(job, Job::Exec(_)) || folder.is_dir());
    command.args(words.iter().skip(1)).current_dir(directory.unwrap_or("/".as_ref()));
    command.env_clear().envs(&spawn.invocation.environment);
    let entrances = entrances.iter().map(File::try_clone).collect::<io::Result<Vec<_>>>()?;
    let (mask, open_files) = (Mode::from_raw_mode(spawn.umask), spawn.open_files);
    let has_terminal = matches!(spawn.wiring, Wiring::Terminal(_));
    let prepare = move || {
        umask(mask);
        entrances.iter().try_for_each(|mut entrance| entrance.write_all(b"0"))?;
        process::set_open_files_limit(open_files)?;
        if has_terminal {
            rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?;
        }
        // No program runs on unwatched.
        process::die_with_parent()
    };
    // SAFETY: `prepare` makes only system calls.
    unsafe { process::detach(&mut command).pre_exec(prepare) };
    Ok(command)
}

impl Running {
    pub fn start(job: Job, spawn: &Spawn, entrances: &[File]) -> Result<(Self, u32), Error> {
        let mut running = Self {
            job,
            leader: None,
            input: Input::default(),
            outputs: Vec::new(),
            terminal: None,
            is_throttled: false,
            is_muted: false,
        };
        for (path, contents) in &spawn.files {
            let folder = Path::new(path).parent().map_or(Ok(()), fs::create_dir_all);
            folder.and_then(|()| fs::write(path, contents)).doing(format_args!("write {path}"))?;
        }
        let child = command(job, spawn, entrances)
            .and_then(|mut command| running.wire(&mut command, spawn.wiring)?.spawn())
            .map_err(|error| start_failure(spawn, error))?;
        running.leader = Some(Pid::from_child(&child));
        Ok((running, child.id()))
    }

    fn wire<'a>(
        &mut self,
        command: &'a mut Command,
        wiring: Wiring,
    ) -> io::Result<&'a mut Command> {
        if let Job::Hook(hook) = self.job {
            let errors = self.pipe(Stream::Err)?;
            // A health check runs too often for more than its errors to be in the log.
            let out = if hook == Hook::Health { Stdio::null() } else { errors.try_clone()?.into() };
            return Ok(command.stdin(Stdio::null()).stdout(out).stderr(errors));
        }
        let (ours, theirs) = match wiring {
            Wiring::Pipes => io::pipe().map(|(reader, writer)| (writer.into(), reader.into()))?,
            _ => terminal::open(wiring)?,
        };
        if let Wiring::Terminal(size) = wiring {
            self.outputs.push((Stream::Out, ours.try_clone()?));
            self.terminal = Some(Terminal::new(ours.try_clone()?, size, self.job == Job::Program));
            command.stdout(theirs.try_clone()?).stderr(theirs.try_clone()?);
        } else {
            command.stdout(self.pipe(Stream::Out)?).stderr(self.pipe(Stream::Err)?);
        }
        self.input = Input::new(ours, wiring != Wiring::Pipes)?;
        Ok(command.stdin(theirs))
    }

    fn pipe(&mut self, stream: Stream) -> io::Result<OwnedFd> {
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        self.outputs.push((stream, reader.into()));
        Ok(writer.into())
    }

    pub fn interests(&self) -> impl Iterator<Item = PollFd<'_>> {
        let outputs = self.outputs.iter().filter(|_| !self.is_throttled);
        outputs.map(|(_, source)| PollFd::new(source, PollFlags::IN)).chain(self.input.interest())
    }

    pub fn is_done(&self) -> bool {
        self.leader.is_none() && self.outputs.is_empty()
    }

    pub fn deliver(&mut self, reports: &mut Reports) {
        if self.input.deliver() {
            reports.push((self.job, Report::Taken { closed: self.input.is_closed() }, Vec::new()));
        }
    }

    /// Reads each output once, and returns how much there was.
    pub fn read(&mut self, reports: &mut Reports) -> usize {
        let mut total = 0;
        self.outputs.retain(|(stream, source)| {
            let mut bytes = Vec::with_capacity(MAX_PAYLOAD_BYTES);
            let length = match rustix::io::read(source, spare_capacity(&mut bytes)) {
                Err(Errno::AGAIN) => return true,
                // A terminal ends with an error.
                outcome => outcome.unwrap_or(0),
            };
            total += length;
            self.terminal.iter_mut().for_each(|terminal| terminal.show(&bytes));
            reports.extend((!self.is_muted).then_some((self.job, Report::Output(*stream), bytes)));
            length > 0
        });
        total
    }

    fn read_all(&mut self, reports: &mut Reports) {
        let mut total = 0;
        while let length @ 1.. = self.read(reports)
            && total < MAX_LAST_BYTES
        {
            total += length;
        }
    }

    pub fn ended(&mut self, exit: Exit, reports: &mut Reports) {
        self.leader = None;
        // A client does not wait for what its command has left in the background.
        if let Job::Exec(_) = self.job {
            self.read_all(reports);
            self.hang_up();
        }
        reports.push((self.job, Report::Ended(exit), Vec::new()));
    }

    /// What is left in the pipes is small, and is taken even under a throttle.
    pub fn close(mut self, reports: &mut Reports) {
        self.read_all(reports);
        let streams = self.outputs.iter().filter(|_| !self.is_muted);
        reports.extend(streams.map(|(stream, _)| (self.job, Report::Output(*stream), Vec::new())));
    }

    /// As when a line drops: the command gets SIGHUP, unless it has ended.
    pub fn hang_up(&mut self) {
        let _ = self.leader.map(|leader| kill_process_group(leader, Signal::HUP));
        (self.input, self.is_muted, self.is_throttled) = (Input::default(), true, false);
        if self.terminal.take().is_some() {
            self.outputs.clear();
        }
    }

    /// At a terminal, the keys reach whatever is in the foreground.
    pub fn signal(&self, signal: Signal) {
        let group = self.terminal.as_ref().and_then(Terminal::foreground).or(self.leader);
        let _ = group.map(|group| kill_process_group(group, signal));
    }

    pub fn resize(&mut self, size: Size) {
        self.terminal.iter_mut().for_each(|terminal| terminal.resize(size));
    }

    pub fn redraw(&self, reports: &mut Reports) {
        let drawing = self.terminal.as_ref().and_then(Terminal::drawing);
        reports.extend(drawing.map(|bytes| (self.job, Report::Output(Stream::Screen), bytes)));
    }
}
