//! A session of `examples/scripted_agent.rs`, which says how its instructions are written.

use std::{path::Path, process::Output};

use serde_json::Value;

use super::{Tendle, install, text};

pub struct Agent<'a> {
    tendle: &'a Tendle,
    name: String,
}

impl Tendle {
    /// Returns once it is ready.
    #[track_caller]
    pub fn agent(&self, name: &str, flags: &str) -> Agent<'_> {
        self.ok(&format!("run --name {name} --agent acp {flags} --\t{}", self.scripted_agent()));
        Agent::of(self, name)
    }

    pub fn scripted_agent(&self) -> String {
        let copy = self.path("bin/scripted-agent");
        if !copy.exists() {
            install(
                Path::new(env!("CARGO_BIN_EXE_tendle")).with_file_name("examples/scripted_agent"),
                &copy,
            );
        }
        copy.display().to_string()
    }
}

impl<'a> Agent<'a> {
    pub fn of(tendle: &'a Tendle, name: &str) -> Self {
        Self { tendle, name: name.into() }
    }

    pub fn told(&self, flags: &str, script: &str) -> Output {
        self.tendle.command(&format!("tell {} {flags}", self.name)).arg(script).output().unwrap()
    }

    #[track_caller]
    pub fn tell(&self, script: &str) -> &Self {
        let output = self.told("", script);
        assert!(output.status.success(), "{}", text(&output.stderr));
        self
    }

    /// Its reply to an instruction that has to succeed.
    #[track_caller]
    pub fn reply(&self, script: &str) -> String {
        let output = self.told("--wait", script);
        assert!(output.status.success(), "{}", text(&output.stderr));
        text(&output.stdout).trim_end().into()
    }

    /// Its activity, once it has nothing to do or needs a person.
    #[track_caller]
    pub fn rest(&self) -> String {
        let document = self.tendle.json(&format!("wait {} --idle --timeout 30", self.name));
        document["instances"][0]["activity"].as_str().unwrap().into()
    }

    pub fn queue(&self) -> Value {
        self.tendle.json(&format!("queue show {}", self.name))
    }

    pub fn states(&self) -> Vec<String> {
        self.queue()["instructions"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["state"].as_str().unwrap().into())
            .collect()
    }

    pub fn approvals(&self) -> Vec<Value> {
        self.tendle.json(&format!("approvals {}", self.name))["approvals"]
            .as_array()
            .unwrap()
            .clone()
    }

    /// The id of the request that it is about to make.
    #[track_caller]
    pub fn request(&self) -> String {
        assert_eq!(self.rest(), "waiting_approval");
        self.approvals()[0]["id"].as_str().unwrap().into()
    }

    /// Empty if there is no such file.
    pub fn read(&self, path: &str) -> String {
        text(&self.tendle.output(&format!("exec {} -- cat {path}", self.name)).stdout)
    }

    pub fn log(&self) -> String {
        self.tendle.ok(&format!("logs {}", self.name))
    }
}
