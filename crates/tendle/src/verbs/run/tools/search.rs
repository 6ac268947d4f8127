//! Follows each needed path to all that it needs in turn.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use tendle_core::sandbox::Mount;
use tendle_workspace::tidy;

use super::{
    folder::{self, has_name, is_executable, is_same_file},
    layouts::{self, BIN_FOLDERS, Layout},
    managers::Manager,
    script,
    view::{View, is_off_limits},
};

/// A package manager fills these, with programs that need nothing from a home.
const PACKAGED: [&str; 5] = ["/bin", "/sbin", "/usr/bin", "/usr/sbin", "/nix"];
/// Without their versions.
const INTERPRETERS: [&str; 4] = ["python", "pypy", "node", "ruby"];

/// Why a path is needed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    OnPath,
    Program,
    /// A program that was given by its path, which says nothing about its neighbours.
    Command,
    /// A folder with a `bin` in it.
    Installation,
    Certificates,
}

/// A symbolic link on the way to something needed, and where that thing is by way of it.
struct Detour {
    link: PathBuf,
    destination: PathBuf,
    role: Role,
}

pub struct Search {
    pub view: View,
    /// Each with its root. One is shown once something needed lies there.
    pub unused_managers: Vec<(PathBuf, &'static Manager)>,
    visited: HashSet<(PathBuf, Role)>,
    detours: Vec<Detour>,
}

impl Search {
    pub fn new(view: View) -> Self {
        Self { view, unused_managers: Vec::new(), visited: HashSet::new(), detours: Vec::new() }
    }

    /// A link matters only once a mount shows it. Until then, mounting resolves it.
    pub fn finish(mut self) -> Vec<Mount> {
        loop {
            let shown = |detour: &mut Detour| self.view.shows_link(&detour.link);
            let taken: Vec<_> = self.detours.extract_if(.., shown).collect();
            if taken.is_empty() {
                return self.view.into_mounts();
            }
            for Detour { link, destination, role } in taken {
                self.visit_from(&link, destination, role);
            }
        }
    }

    /// Anybody may have written the workspace, so it can ask for nothing but an interpreter.
    fn visit_from(&mut self, source: &Path, path: PathBuf, role: Role) {
        let is_interpreter = |real: PathBuf| {
            let name = real.file_name().unwrap_or_default().to_string_lossy();
            INTERPRETERS
                .contains(&name.split(|c: char| c.is_ascii_digit()).next().unwrap_or_default())
        };
        if !self.view.is_in_workspace(source)
            || self.view.is_in_workspace(&path)
            || path.canonicalize().is_ok_and(is_interpreter)
        {
            self.visit(path, role);
        }
    }

    pub fn visit(&mut self, path: PathBuf, role: Role) {
        let path = tidy(&path);
        if !self.visited.insert((path.clone(), role)) || is_off_limits(&path) {
            return;
        }
        match role {
            Role::OnPath if self.view.is_in_workspace(&path) || !path.is_dir() => return,
            Role::Program | Role::Command if !is_executable(&path) => return,
            Role::OnPath => self.search_folder(&path),
            Role::Program | Role::Command => self.show_program(&path, role),
            Role::Installation => self.show_installation(&path),
            Role::Certificates => folder::show_certificates(&path, &mut self.view),
        }
        for link in path.ancestors() {
            let Ok(target) = fs::read_link(link) else { continue };
            let rest = path.strip_prefix(link).unwrap_or(&path);
            let destination = tidy(&link.with_file_name("").join(target).join(rest));
            // After a `..` that follows another link, the spelling may name something else.
            if is_same_file(&path, &destination) {
                self.detours.push(Detour { link: link.into(), destination, role });
            }
        }
    }

    fn search_folder(&mut self, folder: &Path) {
        if PACKAGED.iter().any(|packaged| folder.starts_with(packaged)) {
            return;
        }
        self.show_owner(folder);
        let prefix = prefix_of(folder);
        if let Some(prefix) = prefix {
            self.visit(prefix.into(), Role::Installation);
        }
        // These can hold thousands of programs, none of which leads anywhere new.
        let is_closed = has_name(folder, &["shims"])
            || prefix.and_then(Layout::of).is_some_and(|layout| layout.is_closed);
        if is_closed && self.view.shows(folder) {
            return;
        }
        for program in folder::show_programs(folder, &mut self.view) {
            if program.kind.is_symlink() {
                self.visit(program.path, Role::Program);
            } else {
                self.follow_script(&program.path);
            }
        }
    }

    fn show_program(&mut self, file: &Path, role: Role) {
        self.show_owner(file);
        if let Some(prefix) = file.parent().and_then(prefix_of)
            && (role == Role::Program || Layout::of(prefix).is_some())
        {
            self.visit(prefix.into(), Role::Installation);
        }
        self.view.show(file);
        self.follow_script(file);
    }

    fn follow_script(&mut self, file: &Path) {
        for program in script::programs_run_by(file) {
            self.visit_from(file, program, Role::Program);
        }
    }

    fn show_installation(&mut self, prefix: &Path) {
        layouts::show_installation(prefix, &mut self.view);
        for python in script::pythons_behind(prefix) {
            self.visit_from(prefix, python, Role::Program);
        }
    }

    /// Shows the `node_modules` or the version manager that `path` lies in.
    fn show_owner(&mut self, path: &Path) {
        // The outermost, since a package looks for what it needs in every one above it.
        if let Some(modules) = path.ancestors().filter(|up| has_name(up, &["node_modules"])).last()
        {
            self.view.show(modules);
        }
        if let Some(at) = self.unused_managers.iter().position(|(root, _)| path.starts_with(root)) {
            let (root, manager) = self.unused_managers.swap_remove(at);
            self.show_manager(&root, manager);
        }
    }

    pub fn show_manager(&mut self, root: &Path, manager: &Manager) {
        manager.parts.iter().for_each(|part| self.view.show(&tidy(&root.join(part))));
        for installed in manager.installed.iter().flat_map(|glob| folder::matching(root, glob)) {
            if installed.is_symlink() {
                self.visit(installed, Role::Installation);
            } else {
                layouts::hide_credentials(&installed, &mut self.view);
            }
        }
    }
}

fn prefix_of(folder: &Path) -> Option<&Path> {
    folder.parent().filter(|_| has_name(folder, &BIN_FOLDERS))
}
