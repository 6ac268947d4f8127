//! The programs that a script or a virtualenv names.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

const HEAD_BYTES: u64 = 1024;

/// The interpreter, and what a short wrapper hands over to. pip writes one when a path is too
/// long for a `#!` line.
pub fn programs_run_by(file: &Path) -> Vec<PathBuf> {
    let head = head(file);
    let Some(script) = head.strip_prefix("#!") else { return Vec::new() };
    let handed_over = script.lines().filter_map(|line| {
        let (verb, rest) = line.trim_start().split_once(' ')?;
        (verb.trim_matches('\'') == "exec").then_some(rest)
    });
    let programs = [script].into_iter().chain(handed_over).filter_map(first_word);
    programs.map(PathBuf::from).filter(|program| program.is_absolute()).collect()
}

/// A virtualenv's Python is a link or a copy, and either way needs the library of the original.
pub fn pythons_behind(prefix: &Path) -> Vec<PathBuf> {
    let config = prefix.join("pyvenv.cfg");
    if !config.is_file() {
        return Vec::new();
    }
    let head = head(&config);
    let settings = head.lines().filter_map(|line| line.split_once('='));
    let homes = settings.filter(|(key, _)| key.trim() == "home").map(|(_, home)| home.trim());
    let originals =
        homes.flat_map(|home| ["python3", "python"].map(|name| Path::new(home).join(name)));
    originals.filter(|python| python.is_absolute()).chain([prefix.join("bin/python")]).collect()
}

fn head(file: &Path) -> String {
    let mut bytes = Vec::with_capacity(HEAD_BYTES as usize);
    // What cannot be read here names nothing that the sandbox could use.
    let _ = File::open(file).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut bytes));
    bytes.utf8_chunks().next().map(|chunk| chunk.valid().into()).unwrap_or_default()
}

fn first_word(text: &str) -> Option<&str> {
    let text = text.trim_start_matches([' ', '\t']);
    match text.strip_prefix(['"', '\'']) {
        Some(quoted) => quoted.split(['"', '\'']).next(),
        None => text.split(char::is_whitespace).next(),
    }
}
