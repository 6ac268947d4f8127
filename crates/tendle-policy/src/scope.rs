//! The paths that may be edited.

use std::fmt;

use crate::glob::Glob;

#[derive(Clone, Debug, PartialEq)]
pub struct Scope {
    /// A list for each file that has one. A path must be in all of them.
    pub(crate) includes: Vec<Vec<Glob>>,
    pub(crate) exclude: Vec<Glob>,
}

impl Default for Scope {
    fn default() -> Self {
        let exclude = [".github/workflows/**", "terraform/**", "*.tfvars"]
            .map(|text| Glob::excluding(text).expect("a test reads each"));
        Self { includes: Vec::new(), exclude: exclude.into() }
    }
}

impl Scope {
    pub(crate) fn includes(&self, path: &str) -> bool {
        self.includes.iter().all(|globs| globs.iter().any(|glob| glob.matches(path)))
    }

    pub(crate) fn and(mut self, other: Self) -> Self {
        add_new(&mut self.includes, other.includes);
        add_new(&mut self.exclude, other.exclude);
        self
    }
}

fn add_new<T: PartialEq>(list: &mut Vec<T>, more: Vec<T>) {
    for item in more {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let listed = |globs: &Vec<Glob>| {
            globs.iter().map(|glob| format!("`{glob}`")).collect::<Vec<_>>().join(" or ")
        };
        match self.includes.iter().map(listed).collect::<Vec<_>>().join(", and also ") {
            all if all.is_empty() => f.write_str("any path")?,
            some => write!(f, "only paths that match {some}")?,
        }
        match listed(&self.exclude) {
            none if none.is_empty() => Ok(()),
            some => write!(f, ", but never {some}"),
        }
    }
}
