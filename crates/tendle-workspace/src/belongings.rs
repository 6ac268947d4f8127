//! The user's instruction files and skills, which an agent's own home gets a copy of.
//!
//! Links are followed, since dotfiles often are links, so a file is judged by where it really is:
//! it comes if it is Markdown, or lies in the folder of a skill.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

const SKILL: &str = "SKILL.md";
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_BYTES: u64 = 32 << 20;
const MAX_ENTRIES: usize = 10_000;
/// In the name of a file that is not Markdown.
const PRIVATE_WORDS: [&str; 5] = ["credential", "secret", "password", "id_rsa", "id_ed25519"];
const PRIVATE_STEMS: [&str; 8] =
    ["auth", "oauth_creds", "token", "tokens", "settings", "config", "opencode", "env"];
const PRIVATE_ENDINGS: [&str; 5] = ["env", "pem", "key", "p12", "pfx"];
/// A script may well be called `config.py`.
const CODE_ENDINGS: [&str; 5] = ["py", "js", "mjs", "ts", "rb"];

pub struct Belonging {
    /// From the top of the home.
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub mode: u32,
}

#[derive(Default)]
pub struct Belongings {
    pub files: Vec<Belonging>,
    /// What is private, too large or unreadable. Hidden files go without saying.
    pub left_out: Vec<PathBuf>,
    home: PathBuf,
    bytes: u64,
    entries: usize,
}

impl Belongings {
    pub fn find(home: &Path, paths: &[String]) -> Self {
        let mut found = Self::default();
        if let Ok(home) = home.canonicalize() {
            found.home = home;
            paths.iter().for_each(|path| found.visit(path.as_ref(), None, &[]));
        }
        found
    }

    /// `skill` is the real folder of the skill that `path` is in, and `above` those on the way.
    fn visit(&mut self, path: &Path, skill: Option<&Path>, above: &[&Path]) {
        let Ok(real) = self.home.join(path).canonicalize() else { return };
        self.entries += 1;
        let is_taken = if self.entries > MAX_ENTRIES {
            false
        } else if real.is_dir() {
            self.enter(path, &real, skill, above)
        } else {
            let is_in_skill = skill.is_some_and(|skill| is_in_plain_view(&real, skill));
            (is_markdown(&real) || is_in_skill && !is_private(&real)) && self.take(path, &real)
        };
        if !is_taken {
            self.left_out.push(path.into());
        }
    }

    fn enter(&mut self, path: &Path, real: &Path, skill: Option<&Path>, above: &[&Path]) -> bool {
        let Ok(entries) = fs::read_dir(real) else { return false };
        if self.home.starts_with(real) || above.contains(&real) {
            return false;
        }
        // Some dotfile managers link each file, and not the folder.
        let own = real.join(SKILL).canonicalize().ok().filter(|file| file.ends_with(SKILL));
        let own = own.as_deref().and_then(Path::parent).filter(|it| !self.home.starts_with(it));
        let names = entries.flatten().map(|entry| entry.file_name()).take(MAX_ENTRIES);
        let mut names: Vec<_> =
            names.filter(|name| !name.as_encoded_bytes().starts_with(b".")).collect();
        names.sort();
        for name in names {
            if self.entries > MAX_ENTRIES {
                return false;
            }
            self.visit(&path.join(name), own.or(skill), &[above, &[real]].concat());
        }
        true
    }

    fn take(&mut self, path: &Path, real: &Path) -> bool {
        let room = MAX_FILE_BYTES.min(MAX_BYTES.saturating_sub(self.bytes));
        let status = real.metadata().ok().filter(|it| it.is_file() && it.len() <= room);
        let Some((status, bytes)) = status.and_then(|it| Some((it, fs::read(real).ok()?))) else {
            return false;
        };
        self.bytes += status.len();
        let mode = if status.mode() & 0o100 == 0 { 0o644 } else { 0o755 };
        self.files.push(Belonging { path: path.into(), bytes, mode });
        true
    }
}

fn is_markdown(file: &Path) -> bool {
    let is_env = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".env"));
    !is_env && file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"))
}

fn is_in_plain_view(file: &Path, folder: &Path) -> bool {
    file.strip_prefix(folder)
        .is_ok_and(|rest| rest.iter().all(|name| !name.as_encoded_bytes().starts_with(b".")))
}

fn is_private(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let [stem, ending] =
        [name.split('.').next(), name.rsplit('.').next()].map(|it| it.unwrap_or(""));
    PRIVATE_WORDS.iter().any(|word| name.contains(word))
        || PRIVATE_ENDINGS.contains(&ending)
        || PRIVATE_STEMS.contains(&stem) && !CODE_ENDINGS.contains(&ending)
}
