//! Tools that find their files by a rule of their own, so that no link leads there.

pub struct Manager {
    /// It is in use if this is on PATH, or if anything else that is needed lies under its root.
    pub program: &'static str,
    /// Names its root, which is otherwise `root` under the home.
    pub variable: Option<&'static str>,
    pub root: &'static str,
    pub parts: &'static [&'static str],
    /// Where among the parts its installations are.
    pub installed: &'static [&'static str],
}

const fn manager(
    program: &'static str,
    root: &'static str,
    parts: &'static [&'static str],
    installed: &'static [&'static str],
) -> Manager {
    Manager { program, variable: None, root, parts, installed }
}

/// pyenv and its relatives are all laid out like rbenv.
const RBENV_PARTS: &[&str] = &[
    "bin", "libexec", "plugins", "shims", "version", "versions", "nodenv.d", "pyenv.d", "rbenv.d",
];

pub const MANAGERS: [Manager; 14] = [
    Manager {
        variable: Some("PYENV_ROOT"),
        ..manager("pyenv", ".pyenv", RBENV_PARTS, &["versions/*", "versions/*/envs/*"])
    },
    manager("rbenv", ".rbenv", RBENV_PARTS, &["versions/*"]),
    manager("nodenv", ".nodenv", RBENV_PARTS, &["versions/*"]),
    Manager {
        variable: Some("RUSTUP_HOME"),
        ..manager("rustup", ".rustup", &["settings.toml", "toolchains"], &["toolchains/*"])
    },
    manager(
        "asdf",
        ".asdf",
        &["bin", "installs", "lib", "plugins", "shims", "defaults", "../.tool-versions"],
        &["installs/*/*"],
    ),
    // Its own config may set secret variables, so that stays out.
    manager(
        "mise",
        ".local/share/mise",
        &["installs", "plugins", "shims", "../../../.tool-versions"],
        &["installs/*/*"],
    ),
    manager("volta", ".volta", &["bin", "tools", "layout.v3", "layout.v4"], &["tools/image/*/*"]),
    manager("pnpm", ".local/share/pnpm", &["global", "nodejs", ".tools"], &["nodejs/*"]),
    manager("pipx", ".local/share/pipx", &["shared"], &[]),
    manager("pipx", ".local/pipx", &["shared"], &[]),
    manager("dotnet", ".dotnet", &["host", "packs", "sdk", "shared", "templates"], &[]),
    // Every version, since an update changes the link while a session runs.
    manager("claude", ".local/share/claude", &["versions"], &[]),
    manager("claude", ".claude/local", &["node_modules"], &[]),
    manager("cursor-agent", ".local/share/cursor-agent", &["versions"], &[]),
];
