//! What CI and deployments say about a commit. A word that we do not know is never green.

use std::{cmp::Reverse, collections::HashSet};

use serde_json::Value;
use tendle_core::Result;

use crate::{Checks, Forge, Kind, Signal, access::AN_HOUR, address::encode};

const MOST_FAILURES: usize = 20;
const LONGEST_FAILURE: usize = 4000;
const BLIND: &str = "the token may not read check runs; use a classic token, or that of `gh`";

impl Forge {
    /// Statuses, check runs, and workflow runs that have not yet reported all of theirs.
    pub fn checks(&self, commit: &str) -> Result<Checks> {
        let (commit, mut checks) = (encode(commit), Checks::default());
        let statuses = self.list(&format!("/commits/{commit}/status")).within("statuses");
        // The combined state is no use: it is "pending" when there is no status at all.
        for status in self.all::<Value>(statuses)? {
            let word = status["state"].as_str().unwrap_or(text(&status["status"]));
            let detail = text(&status["description"]);
            checks.add(signal(word), &status["context"], detail, &status["target_url"]);
        }
        if self.place.kind == Kind::GitHub {
            self.add_runs(&commit, &mut checks)?;
        }
        Ok(checks)
    }

    /// The latest deployment of `commit` to each environment.
    pub fn deployments(&self, commit: &str) -> Result<Checks> {
        let mut checks = Checks::default();
        if self.place.kind == Kind::Gitea {
            return Ok(checks);
        }
        let list = self.list(&format!("/deployments?sha={}", encode(commit)));
        let all = self.all_if_shown(list, AN_HOUR)?.unwrap_or_default();
        for deployment in latest(all, &["environment", "task"]).0 {
            let list = self.list(&format!("/deployments/{}/statuses", id(&deployment)));
            let status = self.all(list)?.into_iter().max_by_key(id).unwrap_or_default();
            let signal = match text(&status["state"]) {
                // A later deployment has taken its place.
                "inactive" => Signal::Green,
                word => signal(word),
            };
            let detail = text(&status["description"]);
            checks.add(signal, &deployment["environment"], detail, &status["log_url"]);
        }
        Ok(checks)
    }

    fn add_runs(&self, commit: &str, checks: &mut Checks) -> Result<()> {
        let list = self.list(&format!("/actions/runs?head_sha={commit}")).within("workflow_runs");
        let workflows = self.all_if_shown(list, AN_HOUR)?.unwrap_or_default();
        // A workflow that ran again, perhaps cancelling itself, counts by its last run.
        let (workflows, replaced) = latest(workflows, &["workflow_id", "event", "head_branch"]);
        let is_of = |run: &Value, workflow: &Value| {
            workflow["check_suite_id"].is_u64()
                && run["check_suite"]["id"] == workflow["check_suite_id"]
        };

        let list = self.list(&format!("/commits/{commit}/check-runs")).within("check_runs");
        let runs: Option<Vec<Value>> = self.all_if_shown(list, AN_HOUR)?;
        let (is_blind, runs) = (runs.is_none(), runs.unwrap_or_default());
        for run in runs.iter().filter(|run| !replaced.iter().any(|it| is_of(run, it))) {
            let signal = outcome(run);
            let is_told = signal == Signal::Red && checks.failures.len() < MOST_FAILURES;
            let detail = if is_told { self.report(run)? } else { String::new() };
            checks.add(signal, &run["name"], &detail, &run["html_url"]);
        }
        for workflow in &workflows {
            let word = text(&workflow["conclusion"]);
            // Here it means that a person must let the workflow start.
            let signal =
                if word == "action_required" { Signal::Pending } else { outcome(workflow) };
            if !runs.iter().any(|run| is_of(run, workflow) && outcome(run) == Signal::Red) {
                checks.add(signal, &workflow["name"], word, &workflow["html_url"]);
            }
        }
        // What the token may not see could be red.
        if is_blind && checks.signal != Signal::Red {
            checks.signal = Signal::Pending;
            checks.failures.push(BLIND.into());
        }
        Ok(())
    }

    fn report(&self, run: &Value) -> Result<String> {
        let output = &run["output"];
        let mut lines = vec![text(&output["title"]).to_owned()];
        if output["annotations_count"].as_u64() > Some(0) {
            let list = self.list(&format!("/check-runs/{}/annotations", id(run)));
            let mut notes: Vec<Value> = self.all_if_shown(list, AN_HOUR)?.unwrap_or_default();
            notes.sort_by_key(|note| note["annotation_level"] != "failure");
            lines.extend(notes.iter().map(|note| {
                format!(
                    "{}:{}: {}",
                    text(&note["path"]),
                    note["start_line"],
                    text(&note["message"])
                )
            }));
        }
        lines.extend([text(&output["summary"]).into(), text(&output["text"]).into()]);
        lines.retain(|line| !line.is_empty());
        Ok(lines.join("\n"))
    }
}

impl Checks {
    fn add(&mut self, signal: Signal, name: &Value, detail: &str, url: &Value) {
        self.signal = self.signal.max(signal);
        if signal == Signal::Red && self.failures.len() < MOST_FAILURES {
            let (name, url) = (cut(text(name), 200), cut(text(url), 500));
            let parts = [name, cut(detail, LONGEST_FAILURE - name.len() - url.len() - 2), url];
            let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
            self.failures.push(parts.join("\n"));
        }
    }
}

fn signal(word: &str) -> Signal {
    match word {
        "success" | "neutral" | "skipped" => Signal::Green,
        "failure" | "error" | "warning" | "cancelled" | "timed_out" | "action_required"
        | "startup_failure" => Signal::Red,
        _ => Signal::Pending,
    }
}

fn outcome(run: &Value) -> Signal {
    if run["status"] == "completed" { signal(text(&run["conclusion"])) } else { Signal::Pending }
}

/// The newest of those that agree in `keys`, and the others.
fn latest(mut items: Vec<Value>, keys: &[&str]) -> (Vec<Value>, Vec<Value>) {
    items.sort_by_key(|item| Reverse(id(item)));
    let mut seen = HashSet::new();
    items
        .into_iter()
        .partition(|it| seen.insert(Vec::from_iter(keys.iter().map(|key| it[key].clone()))))
}

fn id(item: &Value) -> u64 {
    item["id"].as_u64().unwrap_or_default()
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn cut(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
