//! A shell in a sandbox that does what a test sends it, and so has memory that can be asked.

use std::{
    ffi::OsStr,
    os::unix::fs::chown,
    path::Path,
    process::Command,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use rustix::process::geteuid;

use super::{Tendle, text, until};

/// It needs no account.
const ORDINARY_USER: u32 = 54_321;

const SCRIPT: &str = r#"
token=$RANDOM-$RANDOM-$RANDOM
http() { exec 3<>/dev/tcp/127.0.0.1/$1 && printf "$2" >&3 && cat <&3; echo; }
call() {
    local body='{"model":"gpt-4o","max_tokens":10,"messages":[]'$1'}'
    http 61077 "POST /${OPENAI_BASE_URL#http://*/}/chat/completions HTTP/1.1\r\nhost: x\r\nconnection: close\r\ncontent-length: ${#body}\r\n\r\n$body"
}
while read -r line; do eval "$line" 2>&1; done
"#;

/// By another process: a file that one of our threads had open for writing could not be run yet.
pub fn install(program: impl AsRef<OsStr>, copy: &Path) {
    assert!(Command::new("install").arg("-D").arg(program).arg(copy).status().unwrap().success());
}

impl Tendle {
    /// With the CRIU that `scripts/tools` has built on its PATH.
    pub fn saving() -> Self {
        let mut tendle = Self::sandboxed();
        let criu = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/tools/criu/bin/criu");
        assert!(criu.exists(), "run scripts/tools, which builds CRIU");
        install(criu, &tendle.path("bin/criu"));
        tendle
            .variables
            .push(("PATH", format!("{}:/usr/bin:/bin", tendle.path("bin").display()).into()));
        tendle
    }

    /// The same, and not run by root.
    pub fn ordinary() -> Self {
        let mut tendle = Self::saving();
        if geteuid().is_root() {
            let copy = tendle.path("tendle");
            install(&tendle.program[0], &copy);
            chown(tendle.path(""), Some(ORDINARY_USER), Some(ORDINARY_USER)).unwrap();
            let demote =
                format!("setpriv --reuid={ORDINARY_USER} --regid={ORDINARY_USER} --clear-groups");
            tendle.program =
                demote.split(' ').map(String::from).chain([copy.display().to_string()]).collect();
        }
        tendle
    }

    pub fn puppet(&self, name: &str, flags: &str) -> Puppet<'_> {
        let mut run = self.command(&format!("run -d --name {name} {flags}"));
        let output = run.args(["--", "bash", "-c", SCRIPT]).output().unwrap();
        assert!(output.status.success(), "{}", text(&output.stderr));
        Puppet::of(self, name)
    }

    /// The ids, or any other key, of a session's checkpoints.
    pub fn checkpoints(&self, name: &str, key: &str) -> Vec<String> {
        let list = self.json(&format!("checkpoints {name}"));
        list["checkpoints"]
            .as_array()
            .unwrap()
            .iter()
            .map(|each| each[key].as_str().unwrap().into())
            .collect()
    }

    pub fn state(&self, name: &str) -> String {
        self.show(name)["state"].as_str().unwrap().into()
    }
}

/// Runs a test as an ordinary user, and as root.
pub fn each_user(test: impl Fn(&Tendle)) {
    test(&Tendle::ordinary());
    match geteuid().is_root() {
        true => test(&Tendle::saving()),
        false => eprintln!("NOT CHECKED: the same as root"),
    }
}

pub struct Puppet<'a> {
    tendle: &'a Tendle,
    name: String,
}

impl<'a> Puppet<'a> {
    pub fn of(tendle: &'a Tendle, name: &str) -> Self {
        Self { tendle, name: name.into() }
    }

    /// Returns the mark that stands before and after its output.
    #[track_caller]
    pub fn begin(&self, script: &str) -> String {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let mark = format!("@{}@", COUNT.fetch_add(1, Relaxed));
        let mut send = self.tendle.command(&format!("send {}", self.name));
        let output = send.arg(format!("echo {mark}; {script}; echo {mark}")).output().unwrap();
        assert!(output.status.success(), "{}", text(&output.stderr));
        mark
    }

    #[track_caller]
    pub fn output(&self, mark: &str) -> String {
        let mut printed = String::new();
        until(|| {
            let lines = self.tendle.json_lines(&format!("logs {}", self.name));
            let own = lines.iter().filter(|line| line["stream"] != "engine");
            printed = own.map(|line| format!("{}\n", line["text"].as_str().unwrap())).collect();
            printed.matches(mark).count() >= 2
        });
        printed.split(mark).nth(1).unwrap().trim().into()
    }

    #[track_caller]
    pub fn ask(&self, script: &str) -> String {
        self.output(&self.begin(script))
    }

    #[track_caller]
    pub fn token(&self) -> String {
        self.ask("echo $token")
    }
}
