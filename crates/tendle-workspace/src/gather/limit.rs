//! Refusing a workspace that is too large, and saying where the bulk is.

use std::{
    cmp::Reverse,
    collections::HashMap,
    path::Path,
    time::{Duration, Instant},
};

use tendle_core::{Code, Error, Result, shown::size};

use super::walk::Entry;

/// Folders count too.
pub const MAX_FILES: u64 = 2_000_000;
/// How long the walk goes on past the limit, so that the largest folders are the right ones.
const SURVEY: Duration = Duration::from_millis(300);
const NAMED_FOLDERS: usize = 3;
const GIBIBYTE: u64 = 1 << 30;

pub struct Limit {
    max_bytes: u64,
    bytes: u64,
    files: u64,
    passed_at: Option<Instant>,
}

impl Entry {
    fn place_and_size(&self) -> (&Path, u64) {
        match self {
            Self::Host { at, metadata, .. } if metadata.is_file() => (at, metadata.len()),
            Self::Written { at, bytes, .. } => (at, bytes.len() as u64),
            Self::Host { at, .. } | Self::Directory(at) => (at, 0),
        }
    }
}

impl Limit {
    pub fn new(max_bytes: u64) -> Self {
        Self { max_bytes, bytes: 0, files: 0, passed_at: None }
    }

    pub fn count(&mut self, entries: &[Entry]) {
        let sizes = entries.iter().map(|entry| entry.place_and_size().1);
        self.bytes = sizes.fold(self.bytes, u64::saturating_add);
        self.files += entries.len() as u64;
        if self.bytes > self.max_bytes || self.files > MAX_FILES {
            self.passed_at.get_or_insert_with(Instant::now);
        }
    }

    pub fn has_seen_enough(&self) -> bool {
        self.passed_at.is_some_and(|at| at.elapsed() > SURVEY)
    }

    pub fn check(&self, root: &Path, entries: &[Entry], saw_all: bool) -> Result<()> {
        if self.passed_at.is_none() {
            return Ok(());
        }
        let by_size = self.bytes > self.max_bytes;
        let amount = |amount| if by_size { size(amount) } else { format!("{amount} files") };
        let weights = entries.iter().map(Entry::place_and_size);
        let largest = largest(weights.map(|(at, size)| (at, if by_size { size } else { 1 })));
        let largest: Vec<_> = largest
            .into_iter()
            .map(|(name, weight)| format!("{name} ({})", amount(weight)))
            .collect();
        let (total, limit) =
            if by_size { (self.bytes, self.max_bytes) } else { (self.files, MAX_FILES) };
        let message = format!(
            "the workspace {} holds {}{}, and the limit is {}; the largest parts are {}",
            root.display(),
            if saw_all { "" } else { "at least " },
            amount(total),
            amount(limit),
            largest.join(", "),
        );
        let mut hint =
            "choose a smaller --workspace, or have git ignore data and share it with --mount"
                .to_owned();
        if by_size {
            let enough = (total.div_ceil(GIBIBYTE) + 1).next_power_of_two().max(8);
            hint += &format!(", or add `--set workspace.max_size={enough}G`");
        }
        Err(Error::new(Code::WorkspaceTooLarge, message, hint))
    }
}

/// The heaviest entries at the top of the workspace.
fn largest<'a>(weights: impl Iterator<Item = (&'a Path, u64)>) -> Vec<(String, u64)> {
    let mut totals = HashMap::<_, (u64, bool)>::new();
    for (at, weight) in weights {
        let mut names = at.iter().skip(1);
        let (total, is_folder) = totals.entry(names.next().unwrap_or_default()).or_default();
        *total = total.saturating_add(weight);
        *is_folder |= names.next().is_some();
    }
    let mut totals: Vec<_> = totals.into_iter().filter(|(_, (total, _))| *total > 0).collect();
    totals.sort_by_key(|(name, (total, _))| (Reverse(*total), *name));
    let named = totals.into_iter().take(NAMED_FOLDERS).map(|(name, (total, is_folder))| {
        (format!("{}{}", name.display(), if is_folder { "/" } else { "" }), total)
    });
    named.collect()
}
