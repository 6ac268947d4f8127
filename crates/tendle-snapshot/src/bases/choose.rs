//! Picks the base that leaves the least to write.

use std::{collections::HashSet, fs::File, time::SystemTime};

use tendle_core::{Digest, Result};

use super::{Base, CHECKED};
use crate::{
    Item, Progress, Store,
    objects::unless_damaged,
    tree::pairs::{Comparer, Pair},
    workers,
};

/// A tree under both of these needs no base.
const SMALL_ENTRIES: u64 = 1000;
const SMALL_BYTES: u64 = 16 << 20;
/// Work is counted in files created. Writing this many bytes takes about as long as one.
const BYTES_PER_FILE: u64 = 32 << 10;
/// A difference of this much work is quick enough to write for each checkout.
const QUICK: u64 = 600;
/// A larger one becomes a thin base, if a full one would be this many times the work.
const THIN_GAIN: u64 = 4;
const CANDIDATES: usize = 8;

fn work(item: &Item) -> u64 {
    1 + item.below.files + item.below.folders + item.size / BYTES_PER_FILE
}

impl Store {
    /// Readies the base for a checkout of `tree`: none, one that is cached, or else `tree` itself.
    pub(crate) fn choose_base(
        &self,
        tree: Digest,
        top: Item,
        first: Option<Base>,
        comparer: &Comparer,
        progress: &Progress,
    ) -> Result<Option<Base>> {
        if top.below.files + top.below.folders < SMALL_ENTRIES && top.size < SMALL_BYTES {
            return Ok(None);
        }
        let choose = |base| {
            self.ready_base(base, progress)?;
            let checked = File::open(self.base_folder(base).join(CHECKED));
            let _ = checked.and_then(|file| file.set_modified(SystemTime::now()));
            Ok(Some(base))
        };
        let choose_if_near = |base, lower, allowed| {
            let near = self
                .top(lower)
                .and_then(|old| workers::run(|| is_near(comparer, old, top, allowed)));
            let chosen = near.and_then(|near| if near { choose(base) } else { Ok(None) });
            unless_damaged(chosen).map(Option::flatten)
        };
        let mut cached = self.bases()?;
        cached.retain(|&base| self.is_unpacked(base));
        cached.sort_by_key(|&base| (base.tree != tree, Some(base) != first));
        cached.truncate(CANDIDATES);

        let as_it_is = cached.iter().map(|&base| (base, base.tree, QUICK));
        let mut tried = HashSet::from([tree]);
        let bottoms = cached.iter().map(|base| base.under.unwrap_or(base.tree));
        let thin = bottoms
            .filter(|&under| tried.insert(under))
            .map(|under| (Base { tree, under: Some(under) }, under, work(&top) / THIN_GAIN));
        for (base, lower, allowed) in as_it_is.chain(thin) {
            if let Some(base) = choose_if_near(base, lower, allowed)? {
                return Ok(Some(base));
            }
        }
        choose(Base::full(tree))
    }
}

/// Whether the upper layer would take no more than `allowed` work. Files with several names are
/// not counted where the base has them too, since they are written whatever the base.
fn is_near(comparer: &Comparer, old: Item, new: Item, allowed: u64) -> Result<bool> {
    let (mut level, mut spent) = (vec![Pair::top(Some(old), new)], 0);
    while !level.is_empty() {
        let mut folders = Vec::new();
        for pair in level {
            spent += match (&pair.old, &pair.new) {
                (old, new) if old == new => 0,
                _ if pair.same_inside() => 1,
                (Some(old), Some(new)) if old.is_folder() && new.is_folder() => {
                    folders.push(pair);
                    2
                }
                (_, new) => new.as_ref().map_or(1, work),
            };
        }
        if spent > allowed {
            return Ok(false);
        }
        let inside = workers::map(0, folders, |folder| comparer.keep_inside(&folder))?;
        level = inside.into_iter().flatten().collect();
    }
    Ok(true)
}
