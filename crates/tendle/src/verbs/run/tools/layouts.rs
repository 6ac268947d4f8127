//! What belongs to an installation: a folder with a `bin` in it.

use std::path::Path;

use super::{
    folder::{self, has_name},
    view::View,
};

pub const BIN_FOLDERS: [&str; 3] = ["bin", "sbin", "condabin"];
/// Where a workspace usually has one.
pub const VIRTUALENVS: [&str; 2] = [".venv", "venv"];

const USUAL_PARTS: [&str; 4] = ["lib", "lib64", "libexec", "include"];
/// All that a virtualenv holds, unless it shares its folder with something else.
const VIRTUALENV_ENTRIES: [&str; 13] = [
    "bin",
    "include",
    "lib",
    "lib64",
    "man",
    "share",
    "pyvenv.cfg",
    "CACHEDIR.TAG",
    ".gitignore",
    ".lock",
    "pipx.lock",
    "pipx_metadata.json",
    "uv-receipt.toml",
];
/// For an installation that is seen whole: under `/opt`, say, or among a manager's versions.
const CREDENTIALS: [&str; 12] = [
    ".condarc",
    ".env",
    ".npmrc",
    "conda-meta/state",
    "condarc",
    "credentials",
    "credentials.toml",
    "etc/npmrc",
    "lib/node_modules/npm/npmrc",
    "pip.conf",
    "pipx_metadata.json",
    "uv-receipt.toml",
];

/// A kind of installation that is more than its programs.
pub struct Layout {
    marker: &'static str,
    /// Besides the usual ones.
    parts: &'static [&'static str],
    /// Its `bin` is filled by its own installer, and leads nowhere else.
    pub is_closed: bool,
}

const LAYOUTS: [Layout; 9] = [
    Layout { marker: "pyvenv.cfg", parts: &["bin", "pyvenv.cfg"], is_closed: true },
    Layout {
        marker: "conda-meta",
        parts: &[
            "bin",
            "compiler_compat",
            "conda-meta",
            "condabin",
            "etc/profile.d",
            "ssl/cacert.pem",
            "ssl/cert.pem",
            "aarch64-conda-linux-gnu",
            "x86_64-conda-linux-gnu",
        ],
        is_closed: true,
    },
    Layout {
        marker: "Cellar",
        parts: &[
            "bin",
            "sbin",
            "Cellar",
            "Homebrew",
            "opt",
            "etc/ca-certificates",
            "etc/openssl@3",
        ],
        is_closed: true,
    },
    // Go
    Layout {
        marker: "pkg/tool",
        parts: &["bin", "pkg", "src", "go.env", "VERSION"],
        is_closed: true,
    },
    // Java
    Layout { marker: "lib/modules", parts: &["bin", "conf", "jmods", "release"], is_closed: true },
    // Maven
    Layout { marker: "bin/m2.conf", parts: &["bin", "boot", "conf/logging"], is_closed: true },
    Layout { marker: "bin/python3", parts: &[], is_closed: false },
    Layout { marker: "bin/node", parts: &[], is_closed: false },
    Layout { marker: "bin/ruby", parts: &[], is_closed: false },
];

impl Layout {
    pub fn of(prefix: &Path) -> Option<&'static Self> {
        LAYOUTS.iter().find(|layout| prefix.join(layout.marker).exists())
    }
}

pub fn show_installation(prefix: &Path, view: &mut View) {
    // `/bin` is the system's, and so is the `/etc` beside it.
    if prefix.parent().is_none() {
        return;
    }
    hide_credentials(prefix, view);
    if view.shows(prefix) {
        return;
    }
    let layout = Layout::of(prefix);
    if !layout.is_some_and(|layout| layout.is_closed) {
        folder::show_programs(&prefix.join("bin"), view);
    }
    // A `lib` in the home or in `/var` has nothing to do with the `bin` beside it.
    if view.is_home(prefix) || prefix.iter().count() <= 2 {
        return;
    }
    let is_own = |entry: &folder::Entry| has_name(&entry.path, &VIRTUALENV_ENTRIES);
    let holds_data = has_name(prefix, &[".local", "local"]);
    if prefix.join("pyvenv.cfg").exists()
        && !holds_data
        && folder::entries(prefix).iter().all(is_own)
    {
        view.show(prefix);
    }
    // `~/.local/share` is where programs keep the user's data, logins included.
    let share = ["share"].iter().filter(|_| !holds_data);
    for part in layout.iter().flat_map(|layout| layout.parts).chain(&USUAL_PARTS).chain(share) {
        view.show(&prefix.join(part));
    }
}

pub fn hide_credentials(prefix: &Path, view: &mut View) {
    let found = CREDENTIALS.iter().map(|name| prefix.join(name)).filter(|file| file.is_file());
    found.for_each(|file| view.hide(file));
}
