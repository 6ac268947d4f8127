//! Who put a binary where it is. A package manager's records go wrong if we replace its files.

use std::{fs, path::Path};

use semver::Version;

#[derive(Debug, PartialEq)]
pub struct Owner {
    pub name: &'static str,
    /// The command that updates the binary.
    pub command: String,
}

impl Owner {
    /// `None` if the binary is ours to replace.
    pub fn of(binary: &Path, version: &Version) -> Option<Self> {
        let binary = binary.canonicalize().ok()?;
        let folder = binary.parent()?;
        if folder.ancestors().any(|each| each.ends_with("Cellar/tendle")) {
            return Some(Self { name: "Homebrew", command: "brew upgrade tendle".into() });
        }
        let command = match folder.join(".fingerprint").is_dir() {
            true => "git pull && cargo build".into(),
            false => cargo_install(folder.parent().filter(|_| folder.ends_with("bin"))?, version)?,
        };
        Some(Self { name: "Cargo", command })
    }
}

/// Cargo lists what it has installed below `root` as `"NAME VERSION (KIND+SOURCE)"`.
fn cargo_install(root: &Path, version: &Version) -> Option<String> {
    let list: toml::Table = fs::read_to_string(root.join(".crates.toml")).ok()?.parse().ok()?;
    let start = format!("tendle {version} (");
    let source = list.get("v1")?.as_table()?.keys().find_map(|key| key.strip_prefix(&start))?;
    let mut words = vec!["cargo", "install", "--locked"];
    match source.strip_suffix(')')?.split_once('+')? {
        ("git", url) => {
            let url = url.split('#').next()?;
            let (url, pin) = url.split_once('?').unwrap_or((url, ""));
            words.extend(["--git", url]);
            // A branch moves on. A tag or a commit would only install the same again.
            words.extend(pin.strip_prefix("branch=").into_iter().flat_map(|it| ["--branch", it]));
            words.push("tendle");
        }
        ("path", url) => words.extend(["--path", url.strip_prefix("file://")?]),
        _ => words.push("tendle"),
    }
    if !root.ends_with(".cargo") {
        words.extend(["--root", root.to_str()?]);
    }
    shlex::try_join(words).ok()
}
