//! How much work a session holds, at a cost that the session cannot raise.

use tendle_core::{Context, Digest, Result};
use tendle_snapshot::{Item, Kind, Store};

use crate::{
    change_set::{Change, Content},
    compare::compare,
};

/// Both versions of one file together.
const MAX_FILE_BYTES: u64 = 2 << 20;
const MAX_TOTAL_BYTES: u64 = 32 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub files: u64,
    /// Lines, as is `removed`.
    pub added: u64,
    pub removed: u64,
}

/// The totals of `diff --stat`. A file that is binary or past the limits adds no lines.
pub fn measure(store: &Store, origin: Digest, applied: Digest, now: Digest) -> Result<Size> {
    let (mut size, mut room) = (Size::default(), MAX_TOTAL_BYTES);
    for tendle_snapshot::Change { path, old, new } in compare(store, origin, applied, now)? {
        if let Some((old, new)) = old.zip(new).filter(|(old, new)| old.same_content(new)) {
            size.files += u64::from((old.mode ^ new.mode) & 0o100 != 0);
            continue;
        }
        size.files += 1;
        let bytes = old.iter().chain(&new).map(|item| item.size).fold(0, u64::saturating_add);
        if bytes > room.min(MAX_FILE_BYTES) {
            continue;
        }
        room -= bytes;
        let [old, new] = [old, new].map(|side| side.map(|item| load(store, &item)).transpose());
        let counts = Change { path, old: old?, new: new? }.count_lines().doing("count lines")?;
        let (added, removed) = counts.unwrap_or_default();
        size.added += added as u64;
        size.removed += removed as u64;
    }
    Ok(size)
}

fn load(store: &Store, item: &Item) -> Result<Content> {
    let mut bytes = Vec::new();
    store.read(item, &mut bytes)?;
    Ok(Content::in_memory(item.kind == Kind::Symlink, item.mode, bytes))
}
