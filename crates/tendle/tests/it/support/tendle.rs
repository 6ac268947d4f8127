//! The binary, with a state directory of its own and an empty environment.

use std::{
    ffi::OsString,
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

use super::{Gateway, Provider, until};

pub const SECRET: &str = "sk-made-up-0123456789";

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

pub struct Tendle {
    scratch: TempDir,
    pub home: PathBuf,
    pub variables: Vec<(&'static str, OsString)>,
    /// The binary, after whatever command is to start it.
    pub program: Vec<String>,
    /// Given to every `run` that names none.
    pub isolation: Option<&'static str>,
}

impl Tendle {
    /// Its programs run on the host, and share their files with the test.
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let program = vec![env!("CARGO_BIN_EXE_tendle").into()];
        let home = scratch.path().join("state");
        Self { home, scratch, variables: Vec::new(), program, isolation: Some("none") }
    }

    /// Leaves `run` to its default.
    pub fn sandboxed() -> Self {
        let mut tendle = Self::new();
        tendle.isolation = None;
        tendle
    }

    /// With a key for `provider` under each API.
    pub fn with_keys(provider: &Provider) -> Self {
        let tendle = Self::new();
        tendle.add_key("openai", "openai", &format!("{}/v1", provider.url), SECRET);
        tendle.add_key("anthropic", "anthropic", &provider.url, SECRET);
        tendle.add_key("gemini", "gemini", &provider.url, SECRET);
        tendle
    }

    /// A file in the directory where commands run.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// Waits for a program to write a line with its process id to a file.
    pub fn pid_in(&self, name: &str) -> u64 {
        until(|| self.read(name).ends_with('\n'));
        self.read(name).trim().parse().unwrap()
    }

    /// The words of `line`. Whatever follows ` -- ` is a script for `sh`; use a tab to avoid that.
    pub fn command(&self, line: &str) -> Command {
        let (words, script) =
            line.split_once(" -- ").map_or((line, None), |(words, script)| (words, Some(script)));
        let mut command = Command::new(&self.program[0]);
        command.args(&self.program[1..]);
        command
            .args(self.arguments(words))
            .args(script.iter().flat_map(|script| ["--", "sh", "-c", script]));
        command
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("HF_HUB_OFFLINE", "1")
            .env("HOME", self.scratch.path())
            .env("TENDLE_HOME", &self.home);
        command.envs(self.variables.clone()).current_dir(self.scratch.path());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The words of `line`, with the isolation if it is a `run` that names none.
    pub fn arguments<'a>(&self, line: &'a str) -> Vec<&'a str> {
        let mut words: Vec<_> = line.split_whitespace().collect();
        let verb = words.iter().position(|word| !["--json", "agent"].contains(word));
        let mut flags = words.iter().take_while(|word| **word != "--");
        if !flags.any(|flag| flag.starts_with("--isolation"))
            && let Some(verb) = verb.filter(|at| words[*at] == "run")
            && let Some(isolation) = self.isolation
        {
            words.splice(verb + 1..verb + 1, ["--isolation", isolation]);
        }
        words
    }

    pub fn output(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    pub fn with_input(&self, line: &str, input: &[u8]) -> Output {
        let mut child = self.command(line).stdin(Stdio::piped()).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        })
    }

    pub fn code(&self, line: &str) -> i32 {
        self.output(line).status.code().unwrap()
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let output = self.output(line);
        assert!(output.status.success(), "{line}: {}: {}", output.status, text(&output.stderr));
        text(&output.stdout)
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("--json {line}"))).unwrap()
    }

    #[track_caller]
    pub fn json_lines(&self, line: &str) -> Vec<Value> {
        self.ok(&format!("--json {line}"))
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// Checks the exit code and the error's code, and returns its message and hint.
    #[track_caller]
    pub fn fails(&self, line: &str, exit: i32, code: &str) -> String {
        let output = self.output(&format!("--json {line}"));
        assert_eq!(output.status.code(), Some(exit), "{line}: {}", text(&output.stderr));
        let document: Value = serde_json::from_slice(&output.stderr).unwrap();
        assert_eq!(
            (&document["schema_version"], &document["error"]["code"]),
            (&1.into(), &code.into()),
            "{line}"
        );
        ["message", "hint"].map(|key| document["error"][key].as_str().unwrap()).join("; ")
    }

    pub fn add_key(&self, name: &str, provider: &str, url: &str, secret: &str) {
        let output = self.with_input(
            &format!("key add {name} --provider {provider} --base-url {url}"),
            secret.as_bytes(),
        );
        assert!(output.status.success(), "{}", text(&output.stderr));
    }

    /// Starts a session that only sleeps, and returns its gateway for the test to call.
    pub fn session(&self, name: &str, flags: &str) -> Gateway {
        self.ok(&format!("run --detach --name {name} {flags} -- echo $OPENAI_BASE_URL >{name}.url; exec sleep 600"));
        let url = || self.read(&format!("{name}.url"));
        until(|| url().ends_with('\n'));
        Gateway::at(url().trim())
    }

    pub fn show(&self, name: &str) -> Value {
        self.json(&format!("show {name}"))["instance"].take()
    }

    pub fn pid(&self, name: &str) -> u64 {
        self.show(name)["pid"].as_u64().unwrap()
    }

    /// Once no call is open.
    pub fn usage(&self, name: &str) -> Value {
        let usage = || self.json(&format!("usage {name}"))["usage"].take();
        until(|| usage()["open_calls"] == 0);
        usage()
    }

    /// Input, output, calls and estimated calls.
    pub fn counts(&self, name: &str) -> [u64; 4] {
        let usage = self.usage(name);
        ["cumulative_input_tokens", "cumulative_output_tokens", "calls", "estimated_calls"]
            .map(|key| usage[key].as_u64().unwrap())
    }

    pub fn events(&self, kind: &str) -> Vec<Value> {
        self.json_lines("events").into_iter().filter(|event| event["kind"] == kind).collect()
    }

    pub fn daemon_pid(&self) -> Option<u64> {
        self.json("daemon status")["pid"].as_u64()
    }

    /// Kills the daemon, and waits for the one that takes its place unasked.
    pub fn kill_daemon(&self) {
        let old = self.daemon_pid().unwrap();
        super::signal(old, rustix::process::Signal::KILL);
        until(|| self.daemon_pid().is_some_and(|pid| pid != old));
    }

    /// Stops the daemon first, so that all it knew is in there.
    pub fn database(&self) -> rusqlite::Connection {
        self.ok("daemon stop");
        rusqlite::Connection::open(self.home.join("tendle.db")).unwrap()
    }

    /// Everything in the state directory, with each file's contents.
    pub fn stored(&self) -> Vec<(PathBuf, String)> {
        let (mut found, mut next) = (vec![(self.home.clone(), String::new())], 0);
        while let Some((path, _)) = found.get(next).cloned() {
            let entries =
                fs::read_dir(path).into_iter().flatten().map(|entry| entry.unwrap().path());
            found.extend(
                entries.map(|path| (path.clone(), text(&fs::read(path).unwrap_or_default()))),
            );
            next += 1;
        }
        found
    }
}

impl Drop for Tendle {
    fn drop(&mut self) {
        let list: Value =
            serde_json::from_slice(&self.output("list --json").stdout).unwrap_or_default();
        let names = list["instances"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|each| each["name"].as_str());
        self.output(&format!("stop --timeout 0 {}", names.collect::<Vec<_>>().join(" ")));
        self.output("daemon stop");
    }
}
