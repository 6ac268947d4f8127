//! Starts a session's program.

use std::{
    fs::File,
    io,
    os::{fd::OwnedFd, unix::process::CommandExt},
    path::Path,
    process::Command,
};

use rustix::{
    fs::Mode,
    process::{Pid, umask},
};
use tendle_core::{Code, Error, output::Stream};

use crate::{input::Input, process, protocol::Launch};

pub struct Program {
    pub pid: Pid,
    pub input: Input,
    pub outputs: Vec<(Stream, File)>,
}

pub fn start(launch: &Launch) -> Result<Program, Error> {
    let name = launch.command.first().map_or("", String::as_str);
    spawn(name, launch).map_err(|error| {
        if error.kind() == io::ErrorKind::NotFound && Path::new(&launch.directory).is_dir() {
            let hint =
                "check its spelling, that it is on your PATH, and its `#!` line if it is a script";
            return Error::new(
                Code::CommandNotFound,
                format!("command '{name}' was not found"),
                hint,
            );
        }
        let message = format!("cannot start '{name}' in {}: {error}", launch.directory);
        Error::new(Code::StartFailed, message, "check that the command runs there by itself")
    })
}

fn spawn(name: &str, launch: &Launch) -> io::Result<Program> {
    let (input, stdin) = Input::open(launch.terminal_input)?;
    let ((out, stdout), (err, stderr)) = (io::pipe()?, io::pipe()?);
    let mut command = Command::new(name);
    command.args(launch.command.iter().skip(1)).current_dir(&launch.directory);
    command.env_clear().envs(&launch.environment).stdin(stdin).stdout(stdout).stderr(stderr);
    let (mask, open_files) = (Mode::from_raw_mode(launch.umask), launch.open_files);
    let prepare = move || {
        umask(mask);
        process::set_open_files_limit(open_files)?;
        // No program runs on unwatched.
        process::die_with_parent()
    };
    // SAFETY: `prepare` makes only system calls.
    unsafe { process::detach(&mut command).pre_exec(prepare) };

    let mut outputs = Vec::new();
    for (stream, pipe) in [(Stream::Out, out), (Stream::Err, err)] {
        rustix::io::ioctl_fionbio(&pipe, true)?;
        outputs.push((stream, OwnedFd::from(pipe).into()));
    }
    Ok(Program { pid: Pid::from_child(&command.spawn()?), input, outputs })
}
