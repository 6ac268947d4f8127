//! Frees what nothing needs any more. `lease` says why that is safe beside other work.

use std::path::PathBuf;

use tendle_core::{Digest, Result};

use crate::{
    Store,
    checkout::{base_of, staging_for},
    objects::unless_damaged,
    tree::reach::Reach,
    workers,
};

#[derive(Clone, Debug, Default)]
pub struct Roots {
    pub trees: Vec<Digest>,
    pub checkouts: Vec<PathBuf>,
}

/// Both count packs. Unpacked bases are a cache, and are not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Collected {
    pub freed_bytes: u64,
    pub stored_bytes: u64,
}

impl Store {
    /// Frees what is reachable neither from the roots nor from the bases of the checkouts. Unless
    /// `thorough`, it leaves packs that are mostly live, and a few recent bases.
    ///
    /// `roots` is called once no older lease is out, so the caller must hold none.
    pub fn collect(&self, thorough: bool, roots: impl FnOnce() -> Roots) -> Result<Collected> {
        if !self.directory.exists() {
            return Ok(Collected::default());
        }
        let (_alone, objects) = (self.claims.wait_for(&self.directory), self.objects()?);
        // Early, to make room. What cannot be removed is reported at the end.
        let _ = self.empty_trash();
        let condemned = self.pins.record_during(|| {
            objects.unmark_all();
            self.leases.outlast();
            let Roots { trees, checkouts } = roots();
            for checkout in &checkouts {
                unless_damaged(base_of(checkout))?.flatten().inspect(|&base| self.pin_base(base));
                if let Some(_claim) = self.claims.if_free(checkout) {
                    self.discard(&staging_for(checkout))?;
                }
            }
            // Before the roots are pinned: that a tree is kept is no reason to keep it unpacked.
            self.drop_unused_bases(thorough)?;
            trees.into_iter().chain(self.recent_uploads()).for_each(|tree| self.pins.pin(tree));

            let (candidates, reach) = (objects.candidates()?, Reach::marking(objects));
            // Damage must not let the disk fill. After any other error, what is live is unknown.
            let mark = |trees: Vec<Digest>| {
                trees.into_iter().try_for_each(|tree| unless_damaged(reach.tree(tree)).map(drop))
            };
            workers::run(|| self.pins.mark_then(mark, || objects.condemn(candidates, thorough)))
        })?;
        let emptied = self.empty_trash();
        let freed_bytes = objects.repack(condemned)?;
        emptied.and(self.forget_old_sources())?;
        Ok(Collected { freed_bytes, stored_bytes: objects.stored_bytes()? })
    }
}
