//! Takes folders out of use at once, and frees their space later.

use std::{
    fs,
    path::{Path, PathBuf},
    process,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
};

use tendle_core::{Context, Result};

use crate::{Store, record, remove_tree};

impl Store {
    /// Afterwards nothing is at `path`. What was there goes with the next `empty_trash`.
    pub(crate) fn discard(&self, path: &Path) -> Result<Option<PathBuf>> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        if path.symlink_metadata().is_err() {
            return Ok(None);
        }
        let binned =
            self.trash().join(format!("{}-{}", process::id(), COUNT.fetch_add(1, Relaxed)));
        if tendle_private::make_folder(&self.trash()).is_ok() && fs::rename(path, &binned).is_ok() {
            return Ok(Some(binned));
        }
        // The disk is full, or it is on another.
        remove(path).map(|()| None)
    }

    /// For what may be large, while someone is waiting.
    pub(crate) fn discard_in_background(&self, path: &Path) -> Result<()> {
        if let Some(binned) = self.discard(path)? {
            let emptying = self.emptying.clone();
            let _ = thread::Builder::new().name("snapshot".into()).spawn(move || {
                let _alone = emptying.lock();
                remove_tree(&binned)
            });
        }
        Ok(())
    }

    pub(crate) fn empty_trash(&self) -> Result<()> {
        let _alone = self.emptying.lock();
        record::list_folder(&self.trash())?.iter().try_for_each(|entry| remove(&entry.path()))
    }

    fn trash(&self) -> PathBuf {
        self.directory.join("trash")
    }
}

pub fn remove(path: &Path) -> Result<()> {
    remove_tree(path).doing(format_args!("remove {}", path.display()))
}
