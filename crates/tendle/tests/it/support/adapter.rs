//! Manifests for tests, and sessions made from them.

use std::{fs, path::PathBuf};

use serde_json::json;

use super::{Tendle, until};

/// A self-reporting adapter that runs `script` and can do everything, with `more` at its end.
pub fn manifest(script: &str, more: &str) -> String {
    let arguments = json!(["-c", script, "agent"]);
    format!(
        r#"contract_version = "1.0.0"
[adapter]
kind = "test"
[lifecycle.start]
exec = "sh"
args = {arguments}
env = {{ FIXED = "manifest", MODEL = "manifest" }}
[capabilities]
pause = {{ linux = "guaranteed" }}
interaction = {{ linux = "guaranteed" }}
[metering]
source = "self-reported"
{more}
"#
    )
}

impl Tendle {
    /// Returns the session's home.
    #[track_caller]
    pub fn register(&self, name: &str, manifest: &str, flags: &str) -> PathBuf {
        fs::write(self.path(format!("{name}.toml")), manifest).unwrap();
        self.ok(&format!("register {name} --manifest {name}.toml {flags}"))
            .lines()
            .nth(1)
            .unwrap()
            .into()
    }

    /// What the program has printed, once that is at least so many lines.
    #[track_caller]
    pub fn printed(&self, name: &str, count: usize) -> Vec<String> {
        let lines = || -> Vec<_> {
            let own = self
                .json_lines(&format!("logs {name}"))
                .into_iter()
                .filter(|line| line["stream"] != "engine");
            own.map(|line| line["text"].as_str().unwrap().into()).collect()
        };
        until(|| lines().len() >= count);
        lines()
    }

    /// Kills the daemon, its spawner, and these sessions' keepers and programs.
    pub fn reboot(&self, names: &[&str]) {
        use rustix::process::Signal;
        let programs: Vec<_> = names.iter().map(|name| self.pid(name)).collect();
        let keepers: Vec<_> = programs.iter().map(|pid| super::parent(*pid)).collect();
        let daemon = self.daemon_pid().unwrap();
        super::signal(daemon, Signal::STOP);
        let all: Vec<_> = [super::parent(keepers[0]), daemon].into_iter().chain(keepers).collect();
        all.iter().for_each(|pid| super::signal(*pid, Signal::KILL));
        until(|| !all.iter().chain(&programs).any(|pid| super::is_alive(*pid)));
    }
}
