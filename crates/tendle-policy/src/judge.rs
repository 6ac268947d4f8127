//! Whether a diff keeps to the policy.

use crate::{
    Edit, FILES, Node, Policy, Violation,
    links::{End, Links},
    names::{CI, DEPENDENCIES, INFRASTRUCTURE, MIGRATIONS, is_secret_file},
};

/// A rule, and what a path is that breaks it.
type Breach = (&'static str, String);

const MODIFY_INFRASTRUCTURE: &str = "permissions.modify_infrastructure";

impl Policy {
    /// Empty if the diff is allowed. `links` are the path and target of every symlink in the trees
    /// before and after it.
    pub fn judge(&self, edits: &[Edit], links: &[(String, String)]) -> Vec<Violation> {
        let (mut links, mut found) = (Links::new(edits, links), Vec::new());
        for edit in edits {
            let mut breaches = self.breaches_by_any_name(&edit.path, edit.is_link(), &mut links);
            if !self.scope.includes(&edit.path) {
                add(&mut breaches, "scope.include", "is outside the paths that may be edited");
            }
            if edit.is_kubernetes && !self.permissions.modify_infrastructure {
                add(&mut breaches, MODIFY_INFRASTRUCTURE, "is a Kubernetes manifest");
            }
            if edit.nodes().any(|node| *node == Node::Submodule) {
                add(&mut breaches, "submodule", "is a submodule");
            }
            found.extend(breaches.into_iter().map(|(rule, what)| {
                Violation::at(&edit.path, rule, format!("may not be changed, as it {what}"))
            }));
        }
        for (link, end) in std::mem::take(&mut links.changed) {
            let fault = self.fault_of(end, &mut links);
            found.extend(fault.map(|it| Violation::at(&link, "symlink", format!("the link {it}"))));
        }
        found.dedup();
        let lines = edits.iter().map(|edit| edit.lines).fold(0, u64::saturating_add);
        if let Some(limit) = self.max_diff_lines.filter(|limit| lines > *limit) {
            let reason = format!("the change has {lines} lines, and at most {limit} are allowed");
            found.push(Violation { rule: "limits.max_diff_lines".into(), path: None, reason });
        }
        found
    }

    /// What is wrong with a link that ends so.
    fn fault_of(&self, end: End, links: &mut Links) -> Option<String> {
        let path = match end {
            Ok(path) if path.is_empty() => return Some("leads to the repository's top".into()),
            Ok(path) => path,
            Err(fault) => return Some(fault.into()),
        };
        // It may be a folder, which `src/**` covers without matching it.
        let is_included =
            self.scope.includes(&path) || self.scope.includes(&format!("{path}/\0/\0"));
        let what = match self.breaches_by_any_name(&path, true, links).into_iter().next() {
            Some((_, what)) => what,
            None if is_included => return None,
            None => "is outside scope.include".into(),
        };
        Some(format!("leads to {path:?}, which {what}"))
    }

    /// Each rule at most once.
    fn breaches_by_any_name(&self, path: &str, is_link: bool, links: &mut Links) -> Vec<Breach> {
        let Some(names) = links.names(path) else {
            return vec![("symlink", "is reached through more links than can be checked".into())];
        };
        let mut all = Vec::new();
        for (at, name) in names.iter().enumerate() {
            for (rule, what) in self.breaches(name, is_link) {
                let what = if at == 0 { what } else { format!("is behind {name:?}, which {what}") };
                add(&mut all, rule, what);
            }
        }
        all
    }

    fn breaches(&self, name: &str, is_link: bool) -> Vec<Breach> {
        let (mut found, may) = (Vec::new(), &self.permissions);
        if name.split('/').next().is_some_and(|top| FILES.contains(&top)) {
            add(&mut found, "policy_file", "is the policy");
        }
        if name.split('/').any(|part| matches!(part, ".git" | ".." | "." | "")) {
            add(&mut found, "git_directory", "is not a path of the working tree");
        }
        if is_secret_file(name) {
            add(&mut found, "secret_file", "is a file for secrets");
        }
        let mut excluded = self.scope.exclude.iter();
        if let Some(glob) = excluded.find(|it| it.matches(name) || it.is_behind(name, is_link)) {
            add(&mut found, "scope.exclude", format!("is off limits by `{glob}`"));
        }
        for (is_allowed, class, rule, what) in [
            (
                may.modify_dependencies,
                &DEPENDENCIES,
                "permissions.modify_dependencies",
                "dependencies",
            ),
            (may.modify_ci, &CI, "permissions.modify_ci", "CI or review"),
            (may.modify_infrastructure, &INFRASTRUCTURE, MODIFY_INFRASTRUCTURE, "infrastructure"),
        ] {
            if !is_allowed && class.is_touched_by(name, is_link) {
                add(&mut found, rule, format!("configures {what}"));
            }
        }
        found
    }
}

fn add(breaches: &mut Vec<Breach>, rule: &'static str, what: impl Into<String>) {
    if breaches.iter().all(|(known, _)| *known != rule) {
        breaches.push((rule, what.into()));
    }
}

/// Whether the diff changes a database migration, under any of its names. In doubt, it does.
pub fn touches_migrations(edits: &[Edit], links: &[(String, String)]) -> bool {
    let mut links = Links::new(edits, links);
    edits.iter().any(|edit| {
        let is_migration = |name: &String| MIGRATIONS.is_touched_by(name, edit.is_link());
        links.names(&edit.path).is_none_or(|names| names.iter().any(is_migration))
    })
}
