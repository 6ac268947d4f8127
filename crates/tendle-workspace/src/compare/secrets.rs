//! Secrets that stayed out of the copy, and that git has since put back from the history.

use std::path::{Path, PathBuf};

use tendle_core::{Digest, Result, sandbox::WORKSPACE};
use tendle_snapshot::{Change, Item, Store};

use super::View;
use crate::names::is_secret;

const MAX_SECRET_BYTES: u64 = 1 << 20;
/// For all of them together. The rest count as work.
const MAX_HASHED_BYTES: u64 = 64 << 20;

pub struct History<'a> {
    origin: View<'a>,
    room: u64,
}

impl<'a> History<'a> {
    pub fn new(store: &'a Store, origin: Digest) -> Self {
        Self { origin: View::new(store, origin), room: MAX_HASHED_BYTES }
    }

    /// Whether `change` is between versions that the session did not write, of a secret that it
    /// was not given. Deleting such a version again must not delete the user's file.
    pub fn explains(&mut self, change: &Change, views: [&mut View; 2]) -> Result<bool> {
        let path = Path::new(WORKSPACE).join(&change.path);
        let mut is_explained =
            path.file_name().is_some_and(is_secret) && self.origin.find(&path).is_none();
        for (item, view) in [change.old, change.new].iter().zip(views) {
            if let (Some(item), true) = (item, is_explained) {
                is_explained = self.holds(&path, item, view)?;
            }
        }
        self.origin.failure.take().map_or(Ok(is_explained), Err)
    }

    fn holds(&mut self, path: &Path, item: &Item, view: &mut View) -> Result<bool> {
        if item.size > self.room.min(MAX_SECRET_BYTES) {
            return Ok(false);
        }
        self.room -= item.size;
        let mut blob = format!("blob {}\0", item.size).into_bytes();
        view.store.read(item, &mut blob)?;
        let name = sha1_smol::Sha1::from(blob).digest().to_string();
        if objects_if_staged(&mut self.origin, path, &name).is_some() {
            return Ok(true);
        }
        // From another commit, unless it is in the index because the session added it.
        let Some(objects) = objects_if_staged(view, path, &name) else { return Ok(false) };
        let (loose, packs) = (objects.join(&name[..2]).join(&name[2..]), objects.join("pack"));
        let packed = |view: &mut View| view.find(&packs).map(|folder| folder.size);
        Ok(self.origin.find(&loose).is_some()
            || (view.find(&loose).is_none() && packed(view) == packed(&mut self.origin)))
    }
}

/// Where the repository of `path` keeps its objects, if its index has `blob` there.
fn objects_if_staged(view: &mut View, path: &Path, blob: &str) -> Option<PathBuf> {
    let rules = view.rules(path.parent()?)?;
    let (top, staged) = rules.staged_secret(path)?;
    (staged == blob).then(|| top.join(".git/objects"))
}
