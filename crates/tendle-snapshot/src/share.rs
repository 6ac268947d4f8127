//! The packs, for a backup.

use std::path::Path;

use tendle_core::Result;

use crate::Store;

impl Store {
    /// Waits for a collection that is under way, which a lease would not stop from deleting packs,
    /// and keeps the next from starting. The caller must hold no lease.
    pub fn without_collection<T>(&self, work: impl FnOnce() -> T) -> T {
        let _alone = self.claims.wait_for(&self.directory);
        work()
    }

    /// Makes `directory` a store with all that is stored so far, out of hard links. No later
    /// collection affects it. Call this inside [`Self::without_collection`].
    pub fn link_packs(&self, directory: &Path) -> Result<()> {
        self.objects()?.link_into(directory)
    }
}
