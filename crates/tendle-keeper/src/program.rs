//! One life of a session's program, with the hooks that run beside it.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    os::unix::process::CommandExt,
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use rustix::{
    fs::Mode,
    process::{Pid, Signal, WaitOptions, kill_process_group, umask, wait},
};
use tendle_core::{
    Code, Error,
    lifecycle::Exit,
    manifest::{Hook, Invocation},
    output::Stream,
};

use crate::{cgroup::Groups, input::Input, output::Output, process, protocol::Launch, tree};

/// How long processes that outlive the program get to end by themselves.
const LEFTOVER_GRACE: Duration = Duration::from_secs(2);
const MAX_OUTPUTS: usize = 16;
const KILL_AGAIN: Duration = Duration::from_millis(100);
/// What a shell reports for a command that it cannot start.
const NOT_STARTED: Exit = Exit::Code(127);

#[derive(Default)]
pub struct Life {
    /// The program's first process, until it is reaped.
    leader: Option<Pid>,
    pub outputs: Vec<Output>,
    pub exit: Option<Exit>,
    pub all_reaped: bool,
    pub stop_asked: bool,
    pub hooks: BTreeMap<Hook, Option<Exit>>,
    /// Each with the time at which it is killed.
    running_hooks: Vec<(Hook, Pid, Option<Instant>)>,
    is_frozen: bool,
    has_had_sigterm: bool,
    kill_at: Option<Instant>,
    /// For the log.
    pub notes: Vec<String>,
}

fn command(launch: &Launch, invocation: &Invocation) -> Command {
    let mut command = Command::new(invocation.command.first().map_or("", String::as_str));
    command.args(invocation.command.iter().skip(1)).current_dir(&launch.directory);
    command.env_clear().envs(&launch.program.environment).envs(&invocation.environment);
    let (mask, open_files) = (Mode::from_raw_mode(launch.umask), launch.open_files);
    let prepare = move || {
        umask(mask);
        process::set_open_files_limit(open_files)?;
        // No program runs on unwatched.
        process::die_with_parent()
    };
    // SAFETY: `prepare` makes only system calls.
    unsafe { process::detach(&mut command).pre_exec(prepare) };
    command
}

fn start_failure(launch: &Launch, error: io::Error) -> Error {
    let name = launch.program.command.first().map_or("", String::as_str);
    if error.kind() == io::ErrorKind::NotFound && Path::new(&launch.directory).is_dir() {
        let hint = if name.contains(' ') {
            "give the program alone, and its arguments as words of their own"
        } else {
            "check its spelling, that it is on your PATH, and its `#!` line if it is a script"
        };
        return Error::new(Code::CommandNotFound, format!("command '{name}' was not found"), hint);
    }
    let message = format!("cannot start '{name}' in {}: {error}", launch.directory);
    Error::new(Code::StartFailed, message, "check that the command runs there by itself")
}

impl Life {
    /// Returns the process id. A life that could not begin has ended.
    pub fn begin(
        &mut self,
        launch: &Launch,
        groups: &Groups,
        input: &mut Input,
    ) -> Result<u32, Error> {
        *self = Self::default();
        self.spawn(launch, groups, input).map_err(|error| {
            (self.exit, self.all_reaped) = (Some(NOT_STARTED), true);
            let error = start_failure(launch, error);
            self.notes.push(error.message.clone());
            error
        })
    }

    fn spawn(&mut self, launch: &Launch, groups: &Groups, input: &mut Input) -> io::Result<u32> {
        let ((out, stdout), (err, stderr)) =
            (Output::open(Stream::Out)?, Output::open(Stream::Err)?);
        let (mut command, entrances) = (command(launch, &launch.program), groups.entrances()?);
        let join = move || entrances.iter().try_for_each(|mut entrance| entrance.write_all(b"0"));
        // SAFETY: `join` makes only system calls.
        unsafe { command.pre_exec(join) };
        let child =
            command.stdin(input.open(launch.input)?).stdout(stdout).stderr(stderr).spawn()?;
        (self.leader, self.outputs) = (Some(Pid::from_child(&child)), vec![out, err]);
        Ok(child.id())
    }

    /// Does nothing if the session has no such hook, or it is running.
    pub fn run_hook(&mut self, launch: &Launch, hook: Hook, timeout: Duration) {
        let is_due = self.leader.is_some() && self.hooks.get(&hook) != Some(&None);
        let Some(invocation) = launch.hooks.get(&hook).filter(|_| is_due) else { return };
        let spawned = Output::open(Stream::Err).and_then(|(mut output, writer)| {
            output.is_hook = true;
            let mut command = command(launch, invocation);
            // A health check runs too often for more than its errors to be in the log.
            match hook {
                Hook::Health => command.stdout(Stdio::null()).stderr(writer),
                _ => command.stdout(writer.try_clone()?).stderr(writer),
            };
            Ok((command.stdin(Stdio::null()).spawn()?, output))
        });
        self.hooks.insert(hook, spawned.is_err().then_some(NOT_STARTED));
        match spawned {
            Ok((child, output)) => {
                self.running_hooks.push((
                    hook,
                    Pid::from_child(&child),
                    Instant::now().checked_add(timeout),
                ));
                // What earlier hooks left running must not use up the descriptors.
                self.outputs.truncate(MAX_OUTPUTS);
                self.outputs.push(output);
            }
            Err(error) => self.notes.push(format!("the {hook} command cannot be started: {error}")),
        }
    }

    /// Every process is gone, and all their output has been read.
    pub fn is_over(&self) -> bool {
        self.all_reaped && self.outputs.is_empty()
    }

    pub fn freeze(&mut self) {
        if self.kill_at.is_none() {
            self.is_frozen = true;
            tree::freeze(self.leader);
        }
    }

    pub fn thaw(&mut self) {
        if std::mem::take(&mut self.is_frozen) {
            tree::signal(self.leader, Signal::CONT);
        }
    }

    pub fn interrupt(&self) {
        let _ = self.leader.map(|leader| kill_process_group(leader, Signal::INT));
    }

    /// The stop hook gets up to half of the grace period, and SIGTERM follows it.
    pub fn stop(&mut self, launch: &Launch, grace: Duration) {
        if !std::mem::replace(&mut self.stop_asked, true)
            && launch.hooks.contains_key(&Hook::Stop)
            && !grace.is_zero()
        {
            self.thaw();
            self.run_hook(launch, Hook::Stop, grace / 2);
        }
        self.end_within(grace);
    }

    fn end_within(&mut self, grace: Duration) {
        if !self.all_reaped {
            self.kill_at = self.kill_at.into_iter().chain(Instant::now().checked_add(grace)).min();
        }
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.running_hooks.iter().filter_map(|(_, _, deadline)| *deadline).chain(self.kill_at).min()
    }

    /// Sends the signals that are due.
    pub fn enforce_deadlines(&mut self) {
        let now = Instant::now();
        for (_, pid, deadline) in &mut self.running_hooks {
            if deadline.take_if(|at| *at <= now).is_some() {
                let _ = kill_process_group(*pid, Signal::KILL);
            }
        }
        let Some(kill_at) = self.kill_at else { return };
        if self.hooks.get(&Hook::Stop) != Some(&None)
            && !std::mem::replace(&mut self.has_had_sigterm, true)
        {
            tree::signal(self.leader, Signal::TERM);
            tree::signal(self.leader, Signal::CONT);
        }
        if kill_at <= now {
            tree::freeze(self.leader);
            tree::signal(self.leader, Signal::KILL);
            self.kill_at = Some(now + KILL_AGAIN);
        }
    }

    pub fn reap(&mut self) {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) => {
                    let code = || Exit::Code(status.exit_status().unwrap_or(0) as u8);
                    self.ended(
                        pid,
                        status.terminating_signal().map_or_else(code, |n| Exit::Signal(n as u8)),
                    );
                }
                Ok(None) if self.exit.is_some() && self.kill_at.is_none() => {
                    return self.end_within(LEFTOVER_GRACE);
                }
                Ok(None) => return,
                Err(_) => return (self.all_reaped, self.kill_at) = (self.exit.is_some(), None),
            }
        }
    }

    fn ended(&mut self, pid: Pid, exit: Exit) {
        if self.leader.take_if(|leader| *leader == pid).is_some() {
            self.exit = Some(exit);
        }
        for (hook, _, deadline) in self.running_hooks.extract_if(.., |(_, each, _)| *each == pid) {
            self.hooks.insert(hook, Some(exit));
            if self.is_frozen {
                // Whatever it has left behind belongs to a paused session.
                tree::freeze(self.leader);
            }
            if exit != Exit::Code(0) {
                let how = if deadline.is_none() { "timed out".into() } else { exit.to_string() };
                self.notes.push(format!("the {hook} command {how}"));
            }
        }
    }
}
