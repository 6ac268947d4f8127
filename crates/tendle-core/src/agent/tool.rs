//! What an agent wants to do, or has done, put so that a person or a rule can judge it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Scene, cut, wire::ToolCall};
use crate::lines;

const MAX_TITLE_BYTES: usize = 500;
const MAX_SUBJECT_BYTES: usize = 16 << 10;
const MAX_DETAIL_BYTES: usize = 256 << 10;
const MAX_COMPARED_BYTES: usize = 2 << 20;
const UNCOMPARED: &str = ", too many to compare";
/// The fields of a command's input that its summary shows, or that do not change what it does.
const TOLD_FIELDS: [&str; 5] = ["command", "cmd", "args", "description", "timeout"];

crate::words! {
    /// Those of ACP, one for the egress proxy, and one for a step that a program wants a person's leave for.
    #[derive(Default)]
    pub enum ToolKind {
        Read = "read",
        Edit = "edit",
        Delete = "delete",
        Move = "move",
        Search = "search",
        Execute = "execute",
        Think = "think",
        Fetch = "fetch",
        SwitchMode = "switch_mode",
        #[default]
        Other = "other",
        Host = "host",
        Gate = "gate",
    }
}

impl ToolKind {
    /// An agent waits for the answer, and the request ends with its turn.
    pub fn is_agents(self) -> bool {
        !matches!(self, Self::Host | Self::Gate)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub kind: ToolKind,
    pub title: String,
    /// What rules match: the command, the paths, the address or the host.
    pub subjects: Vec<String>,
    /// There was more of them, or of the title that stands in for them, than is kept or could be read.
    pub is_cut: bool,
    /// The agent has said what it passes to the tool.
    pub has_input: bool,
    /// A diff, or else the tool's input.
    pub detail: Arc<str>,
}

impl Tool {
    pub fn host(host: &str) -> Self {
        Self {
            kind: ToolKind::Host,
            title: host.into(),
            subjects: vec![host.into()],
            ..Self::default()
        }
    }

    /// `action` is what a rule matches, so that one can cover every step of a kind.
    pub fn gate(action: &str, title: &str, detail: &str) -> Self {
        Self {
            kind: ToolKind::Gate,
            title: cut(title, MAX_TITLE_BYTES),
            subjects: vec![cut(action, MAX_TITLE_BYTES)],
            detail: cut(detail, MAX_DETAIL_BYTES).into(),
            ..Self::default()
        }
    }

    /// Some of what would be done is in neither its summary nor its particulars.
    pub fn is_partial(&self) -> bool {
        let is_full = self.detail.len() >= MAX_DETAIL_BYTES && self.detail.ends_with('…');
        self.is_cut || is_full || self.detail.lines().any(|line| line.ends_with(UNCOMPARED))
    }

    pub fn is_about_files(&self) -> bool {
        use ToolKind::*;
        matches!(self.kind, Read | Edit | Delete | Move | Search)
    }

    /// What follows "it" or a session's name.
    pub fn request(&self) -> String {
        if self.kind == ToolKind::Gate {
            return format!("asks to {}", visible(&self.title));
        }
        match self.summary().strip_prefix("other: ") {
            Some(what) => format!("asks to use a tool: {what}"),
            None => format!("asks to {}", self.summary()),
        }
    }

    /// One line. The title is the agent's own wording, so it stands in only for want of facts.
    pub fn summary(&self) -> String {
        let what =
            if self.subjects.is_empty() { self.title.clone() } else { self.subjects.join(", ") };
        let line = match self.kind {
            ToolKind::Gate => format!("{what}: {}", self.title),
            kind => format!("{kind}: {what}"),
        };
        cut(&visible(&line), MAX_TITLE_BYTES)
    }

    /// Takes in the fields that an update has.
    pub(super) fn update(&mut self, call: &ToolCall, scene: &Scene) {
        let kind =
            call.kind.as_ref().map(|kind| kind.parse().ok().filter(|it: &ToolKind| it.is_agents()));
        self.kind = kind.map_or(self.kind, Option::unwrap_or_default);
        self.title = call
            .title
            .as_ref()
            .map_or(std::mem::take(&mut self.title), |it| cut(it, MAX_TITLE_BYTES));
        if let Some(title) = call.title.as_ref().filter(|_| self.subjects.is_empty()) {
            self.is_cut = title.len() > MAX_TITLE_BYTES;
        }
        let input = call
            .raw_input
            .as_ref()
            .filter(|input| input.as_object().is_none_or(|it| !it.is_empty()));
        self.has_input |= input.is_some();
        let field = |names: &[&str]| names.iter().find_map(|name| words(input?.get(name)?));

        let mut subjects = Vec::new();
        if self.is_about_files() {
            let located = call.locations.iter().flat_map(|it| &it.read).map(|it| it.path.clone());
            let paths = located.chain(call.diffs().map(|(path, ..)| path.into())).chain(field(&[
                "file_path",
                "filePath",
                "filepath",
                "path",
            ]));
            subjects.extend(paths.take(MAX_SUBJECT_BYTES).map(|path| relative(&path, scene)));
            subjects.sort();
            subjects.dedup();
        } else if self.kind == ToolKind::Fetch {
            subjects.extend(field(&["url"]));
        } else {
            let arguments = field(&["args"]).filter(|it| !it.is_empty());
            let rest = arguments.map_or(String::new(), |it| format!(" {it}"));
            subjects.extend(field(&["command", "cmd"]).map(|command| command + &rest));
        }
        let size: usize = subjects.iter().map(|it| it.len() + 1).sum();
        if size > 0 {
            let mut room = MAX_SUBJECT_BYTES;
            let fit = |it: &String| {
                (room > 0).then(|| (cut(it, room), room = room.saturating_sub(it.len() + 1)).0)
            };
            (self.subjects, self.is_cut) =
                (subjects.iter().map_while(fit).collect(), size > MAX_SUBJECT_BYTES);
        }
        self.is_cut |= self.is_about_files() && call.has_gaps();
        let diff: String = call
            .diffs()
            .map(|(path, old, new)| unified(&relative(path, scene), old, new))
            .collect();
        let mut fields = input.and_then(Value::as_object).into_iter().flat_map(|it| it.keys());
        let is_told = self.kind == ToolKind::Execute
            && !self.subjects.is_empty()
            && !self.is_cut
            && fields.all(|name| TOLD_FIELDS.contains(&name.as_str()));
        if !diff.is_empty() {
            self.detail = cut(&diff, MAX_DETAIL_BYTES).into();
        } else if let Some(input) = input.filter(|_| !self.detail.starts_with("--- ")) {
            self.detail = if is_told {
                "".into()
            } else {
                cut(&format!("{input:#}"), MAX_DETAIL_BYTES).into()
            };
        }
    }
}

/// Whoever shows it may drop escape sequences, and a command could hide in one.
fn visible(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() })
        .collect()
}

/// A command is text or a list, and in a list often a script for a shell.
fn words(value: &Value) -> Option<String> {
    let Some(list) = value.as_array() else { return value.as_str().map(Into::into) };
    let quoted =
        |word: &&str| match word.chars().all(|c| c.is_alphanumeric() || "-_./=:,@+%".contains(c)) {
            true if !word.is_empty() => word.to_string(),
            _ => format!("'{}'", word.replace('\'', "'\\''")),
        };
    let is_shell = |word: &str| {
        let name = ["/bin/", "/usr/bin/"].iter().find_map(|folder| word.strip_prefix(folder));
        ["sh", "bash", "zsh"].contains(&name.unwrap_or(word))
    };
    Some(match &list.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?[..] {
        [shell, "-c" | "-lc", script] if is_shell(shell) => script.to_string(),
        words => words.iter().map(quoted).collect::<Vec<_>>().join(" "),
    })
}

pub(super) fn is_outside(path: &str) -> bool {
    path.starts_with(['/', '~'])
}

/// From the workspace's top if it is in there, and else absolute. Neither has `.` or `..` in it.
fn relative(path: &str, scene: &Scene) -> String {
    if path.starts_with('~') {
        return path.into();
    }
    let start = if path.starts_with('/') { "" } else { scene.directory };
    let mut parts = Vec::new();
    for part in start.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop(),
            part => parts.push(part),
        }
    }
    let top: Vec<_> = scene.top.split('/').filter(|part| !part.is_empty()).collect();
    let by_alias = || parts.strip_prefix(&["workspace"]).filter(|_| scene.is_sandbox);
    match parts.strip_prefix(&top[..]).or_else(by_alias) {
        Some([]) => ".".into(),
        Some(inside) => inside.join("/"),
        None => format!("/{}", parts.join("/")),
    }
}

fn unified(path: &str, old: Option<&str>, new: &str) -> String {
    let head = format!("--- {}\n+++ {path}\n", old.map_or("/dev/null", |_| path));
    let old = old.unwrap_or_default();
    if old.len() + new.len() > MAX_COMPARED_BYTES {
        return format!("{head}{} bytes become {}{UNCOMPARED}\n", old.len(), new.len());
    }
    // Agents send pieces of files, whose ends say nothing of the file's.
    let ended = |text: &str| {
        if text.is_empty() || text.ends_with('\n') { text.into() } else { format!("{text}\n") }
    };
    let sides: [String; 2] =
        if ended(old) == ended(new) { [old, new].map(Into::into) } else { [old, new].map(ended) };
    head + &String::from_utf8_lossy(&lines::hunks(sides[0].as_bytes(), sides[1].as_bytes()))
}
