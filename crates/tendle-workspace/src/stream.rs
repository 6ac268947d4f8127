//! The sending end of a stream of changes, which `ChangeSet::read` takes apart.

use std::io::Write;

use tendle_api::changes::{Change, Changes, Node};
use tendle_core::{Context, Result};
use tendle_snapshot::{Item, Kind, Store};

/// Writes `header` with `changes` as its files, and then their contents.
pub fn write_changes(
    store: &Store,
    mut header: Changes,
    changes: &[tendle_snapshot::Change],
    into: &mut dyn Write,
) -> Result<()> {
    let node =
        |item: Item| Node { is_link: item.kind == Kind::Symlink, mode: item.mode, size: item.size };
    let listed = changes.iter().map(|change| Change {
        path: change.path.as_path().into(),
        old: change.old.map(node),
        new: change.new.map(node),
    });
    header.files = listed.collect();
    serde_json::to_writer(&mut *into, &header).doing("send the changes")?;
    into.write_all(b"\n").doing("send the changes")?;
    let mut items = changes.iter().flat_map(|change| change.old.iter().chain(&change.new));
    items.try_for_each(|item| store.read(item, into))?;
    into.flush().doing("send the changes")
}
