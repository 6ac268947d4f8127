//! Guesses how a repository is set up and checked, from the files at its top.
//!
//! What `setup` leaves is reused for later commits, so whatever builds or copies the project's own
//! code belongs in `command`.

mod node;
mod others;
mod python;

use crate::{
    glob::folded,
    names::{CI_SYSTEMS, Class},
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Detected {
    pub languages: Vec<&'static str>,
    pub setup: Option<String>,
    pub command: Option<String>,
    pub ci: Vec<&'static str>,
}

struct Repository<'a> {
    paths: &'a [&'a str],
    top: Vec<&'a str>,
    read: &'a dyn Fn(&str) -> Option<Vec<u8>>,
}

impl Repository<'_> {
    fn has(&self, name: &str) -> bool {
        self.top.contains(&name)
    }

    fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(name))
    }

    fn has_folder(&self, folder: &str) -> bool {
        self.paths.iter().any(|path| path.starts_with(folder))
    }

    /// Empty if there is no such file.
    fn text(&self, path: &str) -> String {
        let exists = path.contains('/') || self.has(path);
        let bytes = exists.then(|| (self.read)(path)).flatten().unwrap_or_default();
        String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into()
    }

    fn json(&self, path: &str) -> serde_json::Value {
        serde_json::from_str(&self.text(path)).unwrap_or_default()
    }
}

/// Its commands leave the shell as they found it, so they can be joined by `&&`.
struct Ecosystem {
    language: &'static str,
    setup: String,
    command: Option<String>,
}

/// `paths` are all the files of the target branch, and `read` gives one's bytes.
pub fn detect(paths: &[&str], read: &dyn Fn(&str) -> Option<Vec<u8>>) -> Detected {
    use others::{dotnet, elixir, go, gradle, make, maven, php, ruby, rust};

    let top = paths.iter().copied().filter(|path| !path.contains('/')).collect();
    let repository = Repository { paths, top, read };
    let all = [rust, node::node, python::python, go, ruby, maven, gradle, php, elixir, dotnet];
    let found: Vec<_> = all.iter().filter_map(|ecosystem| ecosystem(&repository)).collect();
    let mut languages: Vec<_> = found.iter().map(|it| it.language).collect();
    languages.dedup();
    let joined = |steps: Vec<&str>| (!steps.is_empty()).then(|| steps.join(" && "));
    Detected {
        languages,
        setup: joined(found.iter().map(|it| &*it.setup).collect()),
        command: joined(found.iter().filter_map(|it| it.command.as_deref()).collect())
            .or_else(|| make(&repository)),
        ci: ci(paths),
    }
}

fn ci(paths: &[&str]) -> Vec<&'static str> {
    // A pipeline starts at the top, or in a hidden folder there.
    let near_top = paths.iter().filter(|path| path.starts_with('.') || !path.contains('/'));
    let near_top: Vec<_> =
        near_top.filter(|path| path.matches('/').count() <= 2).map(|path| folded(path)).collect();
    let used = CI_SYSTEMS.into_iter().filter(|(_, globs)| {
        let class = Class::new([*globs]);
        near_top.iter().any(|path| class.has(path))
    });
    used.map(|(name, _)| name).collect()
}
