//! What a sandbox starts with, and how its work comes back.

mod apply;
mod cp;
mod diff;
mod start;

use std::{
    fs,
    path::PathBuf,
    process::{Command, Output},
};

use crate::support::{Tendle, text};

/// Every name, kind, mode, link target and content.
const CONTENTS: &str = "find . -printf '%y %m %p %l\\n' -type f -exec cksum {} + | sort";

/// A git work tree in the home, where commands run.
struct Project {
    tendle: Tendle,
    root: PathBuf,
}

#[track_caller]
fn stdout(output: Output) -> String {
    assert!(output.status.success(), "{}: {}", output.status, text(&output.stderr));
    text(&output.stdout)
}

impl Project {
    /// Commits what `script` makes.
    fn new(script: &str) -> Self {
        let tendle = Tendle::sandboxed();
        let root = tendle.path("project");
        fs::create_dir(&root).unwrap();
        let project = Self { tendle, root };
        project.sh(&format!(
            "git config --global user.name Ada; git config --global user.email ada@example.com
            git init -q -b main; {script}
            git add -A; git commit -q --allow-empty -m first"
        ));
        project
    }

    /// On the host.
    #[track_caller]
    fn sh(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.root).env_clear();
        shell.env("PATH", "/usr/bin:/bin").env("HOME", self.tendle.path(""));
        shell.env("TENDLE_HOME", &self.tendle.home).env("tendle", &self.tendle.program[0]);
        stdout(shell.output().unwrap())
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.tendle.command(line);
        command.current_dir(&self.root);
        command
    }

    #[track_caller]
    fn ok(&self, line: &str) -> String {
        stdout(self.command(line).output().unwrap())
    }

    /// Leaves the session `s` stopped, after it has run `script`.
    #[track_caller]
    fn run(&self, script: &str) -> String {
        self.ok(&format!("run --name s -- set -e; {script}"))
    }

    /// Leaves it running.
    #[track_caller]
    fn start(&self, script: &str) {
        self.ok("run --detach --name s -- exec sleep 600");
        self.exec(script);
    }

    #[track_caller]
    fn exec(&self, script: &str) -> String {
        self.ok(&format!("exec s -- set -e; {script}"))
    }
}
