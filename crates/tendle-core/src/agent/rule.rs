//! Standing rules: what is allowed or denied without asking.

use std::str::FromStr;

use super::{Tool, ToolKind, tool::is_outside};
use crate::config::{Approvals, MODE_KEY};

/// With one of these, a command can run another.
const SHELL_SYNTAX: &str = ";&|<>`$()\n\r";

crate::words! {
    #[derive(Default)]
    pub enum Mode {
        #[default]
        Ask = "ask",
        /// Reading and changing the workspace's files.
        Edits = "edits",
        /// Everything but new hosts.
        Sandbox = "sandbox",
    }
}

/// `allow KIND [PATTERN]` or `deny KIND [PATTERN]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    allows: bool,
    /// `None` for any but a host or a gate.
    kind: Option<ToolKind>,
    /// The text between its stars.
    pattern: Option<Vec<String>>,
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (verb, rest) = text.trim_start().split_once(' ').unwrap_or_default();
        let (kind, pattern) = rest.trim_start().split_once(' ').unwrap_or((rest.trim(), ""));
        let kind = (kind != "any").then(|| kind.parse()).transpose();
        let (allows, kind) = match (verb, kind) {
            ("allow", Ok(Some(ToolKind::Host))) => {
                return Err("allow a host with `tendle allow`".into());
            }
            ("allow" | "deny", Ok(kind)) => (verb == "allow", kind),
            ("allow" | "deny", Err(kinds)) => {
                return Err(format!("for the kind of tool, {kinds}, any"));
            }
            _ => return Err("expected `allow KIND [PATTERN]` or `deny KIND [PATTERN]`".into()),
        };
        let (mut parts, mut characters) = (vec![String::new()], pattern.trim().chars().peekable());
        while let Some(character) = characters.next() {
            let escaped =
                characters.next_if(|next| character == '\\' && matches!(next, '*' | '\\'));
            match (character, parts.last_mut()) {
                ('*', _) | (_, None) => parts.push(String::new()),
                (_, Some(part)) => part.push(escaped.unwrap_or(character)),
            }
        }
        Ok(Self { allows, kind, pattern: (!pattern.trim().is_empty()).then_some(parts) })
    }
}

/// Without facts, the agent's title is all that there is.
fn subjects(tool: &Tool) -> &[String] {
    if tool.subjects.is_empty() { std::slice::from_ref(&tool.title) } else { &tool.subjects }
}

impl Rule {
    /// The rules that cover this request and no other. `None` if there can be none.
    pub fn exactly(allows: bool, tool: &Tool) -> Option<Vec<String>> {
        // The next one is of another commit, which nobody has seen.
        if tool.kind == ToolKind::Gate {
            return None;
        }
        // A title says nothing of the input that it may come with the next time.
        if allows && tool.subjects.is_empty() && (tool.is_about_files() || tool.has_input) {
            return None;
        }
        let verb = if allows { "allow" } else { "deny" };
        let rule = |subject: &String| {
            let pattern = subject.trim().replace('\\', "\\\\").replace('*', "\\*");
            (!pattern.is_empty() && !tool.is_cut).then(|| format!("{verb} {} {pattern}", tool.kind))
        };
        subjects(tool).iter().map(rule).collect()
    }

    fn covers(&self, tool: &Tool, subject: &str) -> bool {
        if self.kind.map_or(!tool.kind.is_agents(), |kind| kind != tool.kind) {
            return false;
        }
        let Some([first, others @ ..]) = self.pattern.as_deref() else { return true };
        // What cannot be seen whole is taken for the worse.
        if tool.is_cut {
            return !self.allows;
        }
        let can_skip = |text: &str| {
            !self.allows
                || tool.is_about_files()
                || tool.kind == ToolKind::Fetch
                || !text.contains(|c| SHELL_SYNTAX.contains(c))
        };
        // `allow edit *` is not meant for the whole machine.
        let leaves_workspace = self.allows
            && tool.is_about_files()
            && (tool.subjects.is_empty() || (is_outside(subject) && !is_outside(first)));
        let Some(mut rest) =
            subject.trim().strip_prefix(first.as_str()).filter(|_| !leaves_workspace)
        else {
            return false;
        };
        let Some((last, middle)) = others.split_last() else { return rest.is_empty() };
        for part in middle {
            match rest.split_once(part.as_str()) {
                Some((skipped, after)) if can_skip(skipped) => rest = after,
                _ => return false,
            }
        }
        rest.strip_suffix(last.as_str()).is_some_and(can_skip)
    }
}

impl Approvals {
    /// Whether it is allowed, and the key that says so. `None` if a person has to be asked.
    pub fn judge(&self, tool: &Tool) -> Option<(bool, &str)> {
        let covering = |allows, subject: &String| {
            let found = self
                .rules
                .iter()
                .find(|(_, rule)| rule.allows == allows && rule.covers(tool, subject));
            found.map(|(key, _)| key.as_str())
        };
        if let Some(key) = subjects(tool).iter().find_map(|subject| covering(false, subject)) {
            return Some((false, key));
        }
        let is_inside = !tool.is_cut
            && !tool.subjects.is_empty()
            && !tool.subjects.iter().any(|path| is_outside(path));
        let by_mode = match self.mode {
            Mode::Ask => false,
            Mode::Edits => tool.kind == ToolKind::Think || (tool.is_about_files() && is_inside),
            Mode::Sandbox => tool.kind.is_agents(),
        };
        let by_rules = subjects(tool).iter().try_fold("", |_, subject| covering(true, subject));
        by_rules.or(by_mode.then_some(MODE_KEY)).map(|key| (true, key))
    }
}
