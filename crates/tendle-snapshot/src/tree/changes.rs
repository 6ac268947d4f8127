//! How two trees differ.

use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use tendle_core::Result;

use super::{
    item::Item,
    pairs::{Comparer, Pair},
};
use crate::objects::Objects;

/// A file or symlink that differs. Where one side is anything else, that side is `None`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: PathBuf,
    pub old: Option<Item>,
    pub new: Option<Item>,
}

/// Does not recurse, since `enter` ties it to the caller's thread and stack.
pub fn between(
    objects: &Objects,
    old: Item,
    new: Item,
    enter: &mut dyn FnMut(&Path) -> bool,
) -> Result<Vec<Change>> {
    let (mut changes, mut path) = (Vec::new(), PathBuf::new());
    let comparer = Comparer::new(objects);
    let mut open = vec![comparer.inside(&Pair::top(Some(old), new))?.into_iter()];
    while let Some(folder) = open.last_mut() {
        let Some(pair) = folder.next() else {
            open.pop();
            path.pop();
            continue;
        };
        path.push(OsStr::from_bytes(&pair.name));
        match [pair.old, pair.new].map(|item| item.filter(Item::has_bytes)) {
            [None, None] => {}
            [Some(old), Some(new)] if old.same_but_for_time(&new) => {}
            [old, new] => changes.push(Change { path: path.clone(), old, new }),
        }
        let has_folder = [pair.old, pair.new].iter().flatten().any(Item::is_folder);
        if has_folder && !pair.same_inside() && enter(&path) {
            open.push(comparer.inside(&pair)?.into_iter());
        } else {
            path.pop();
        }
    }
    Ok(changes)
}
