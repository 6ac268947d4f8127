//! Finds what a sandbox must see of the host for the user's tools to work in it.
//!
//! The search starts at the folders on PATH and follows links and `#!` lines as the sandbox will.
//! Beside a program it takes only what `layouts` and `managers` list, so a credential is out of
//! reach without anybody having thought of it.

mod folder;
mod layouts;
mod managers;
mod script;
mod search;
#[cfg(test)]
mod tests;
mod view;

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    path::{Path, PathBuf},
};

use tendle_core::sandbox::Mount;
use tendle_workspace::tidy;

pub use self::folder::is_executable;
use self::{
    layouts::VIRTUALENVS,
    managers::MANAGERS,
    search::{Role, Search},
    view::View,
};

/// `variables` are the program's own. A command with a relative path starts from `workspace`.
pub fn mounts<'a>(
    variables: &BTreeMap<String, String>,
    workspace: &Path,
    commands: impl IntoIterator<Item = &'a str>,
) -> Vec<Mount> {
    let paths = |name: &str| -> Vec<PathBuf> {
        let listed = variables.get(name).into_iter().flat_map(env::split_paths);
        listed.filter(|path| path.is_absolute()).map(|path| tidy(&path)).collect()
    };
    let path = |name: &str| paths(name).into_iter().next();
    let (home, folders) = (path("HOME"), paths("PATH"));
    let on_path = |name: &str| {
        folders.iter().map(|folder| folder.join(name)).find(|file| is_executable(file))
    };

    let mut search = Search::new(View::new(home.as_deref(), workspace));
    for manager in &MANAGERS {
        let usual = || Some(home.as_ref()?.join(manager.root));
        let named = manager.variable.and_then(path).or_else(usual);
        // Shims have their root written in them, which may be behind a link or in another home.
        let real = named.as_ref().and_then(|root| root.canonicalize().ok());
        let above = folders.iter().flat_map(|folder| folder.ancestors());
        let above = above.filter(|up| up.ends_with(manager.root)).map(PathBuf::from);
        let roots: BTreeSet<_> = named.into_iter().chain(real).chain(above).collect();
        for root in roots.into_iter().filter(|root| root.is_dir()) {
            match on_path(manager.program) {
                Some(_) => search.show_manager(&root, manager),
                None => search.unused_managers.push((root, manager)),
            }
        }
    }
    for folder in &folders {
        search.visit(folder.clone(), Role::OnPath);
    }
    let environments = VIRTUALENVS.iter().map(|name| workspace.join(name));
    for prefix in environments.chain(path("VIRTUAL_ENV")).chain(path("CONDA_PREFIX")) {
        search.visit(prefix.join("bin/python"), Role::Program);
    }
    for command in commands {
        if command.contains('/') {
            search.visit(workspace.join(command), Role::Command);
        } else if let Some(file) = on_path(command) {
            search.visit(file, Role::Program);
        }
    }
    for certificates in paths("SSL_CERT_FILE").into_iter().chain(paths("SSL_CERT_DIR")) {
        search.visit(certificates, Role::Certificates);
    }
    // Every sandbox sees these, whatever is on PATH. Cargo's home can lie among them.
    for prefix in ["/usr", "/usr/local"].map(PathBuf::from).into_iter().chain(path("CARGO_HOME")) {
        layouts::hide_credentials(&prefix, &mut search.view);
    }
    search.finish()
}
