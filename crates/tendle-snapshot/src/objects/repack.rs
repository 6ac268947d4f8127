//! Gives back the space of the objects that were not marked.

use std::collections::BTreeMap;

use tendle_core::{Code, Digest, Result};

use super::{
    Objects, frame,
    index::{PackId, Place},
    pack, packs, unless_damaged,
};

/// Each sync makes a pack. Those under this size are merged once there are many.
const SMALL: u64 = 1 << 20;
const MANY: usize = 64;

/// The sizes of the packs that were durable when a collection began. Only they may go.
pub struct Candidates(BTreeMap<PackId, u64>);

/// The packs that are to go, each with the objects that must move out of it first.
pub struct Condemned(BTreeMap<PackId, (u64, Vec<(Digest, Place)>)>);

/// Packs that can be deleted once the bytes moved out of them are durable.
#[derive(Default)]
struct Batch {
    emptied: Vec<PackId>,
    moved: u64,
}

impl Objects {
    /// From now on, an object is live once it is looked up or added.
    pub fn unmark_all(&self) {
        self.index.write().unmark_all();
    }

    pub fn candidates(&self) -> Result<Candidates> {
        let last = self.packs.last();
        // A collection that was killed may have left the copy that counts in an unsynced pack.
        self.sync()?;
        let mut sizes = self.packs.sizes()?;
        sizes.retain(|&id, _| id <= last);
        Ok(Candidates(sizes))
    }

    /// After this, no save can come to rely on a dead object in a condemned pack.
    pub fn condemn(&self, Candidates(sizes): Candidates, thorough: bool) -> Condemned {
        let mut index = self.index.write();
        let mut live = BTreeMap::new();
        for (_, place) in index.live() {
            *live.entry(place.pack).or_insert(pack::OVERHEAD) += pack::footprint(place.length);
        }
        let merge = sizes.values().filter(|&&size| size < SMALL).count() > MANY;
        let goes = |(id, size): &(PackId, u64)| match live.get(id) {
            None => true,
            Some(&live) if thorough && live < *size => true,
            Some(&live) => live < size / 2 || (merge && *size < SMALL),
        };
        let condemned = sizes.into_iter().filter(goes).map(|(id, size)| (id, (size, Vec::new())));
        let mut condemned: BTreeMap<_, _> = condemned.collect();
        if !condemned.is_empty() {
            for (digest, place) in index.live() {
                condemned.entry(place.pack).and_modify(|(_, movers)| movers.push((digest, place)));
            }
            index.forget(|pack, live| !live && condemned.contains_key(&pack));
        }
        Condemned(condemned)
    }

    /// Returns how many bytes were freed.
    pub fn repack(&self, Condemned(condemned): Condemned) -> Result<u64> {
        // The emptiest go first: on a full disk they make room for the others.
        let mut condemned: Vec<_> = condemned.into_iter().collect();
        condemned.sort_by_cached_key(|(_, (_, movers))| {
            movers.iter().map(|(_, place)| u64::from(place.length)).sum::<u64>()
        });
        let (mut batch, mut deleted, mut moved) = (Batch::default(), 0, 0);
        for (id, (size, movers)) in condemned {
            for (digest, place) in movers {
                let added = match self.move_out(digest, place) {
                    Err(error) if error.code == Code::DiskFull => {
                        self.delete_emptied(&mut batch)?;
                        self.move_out(digest, place)?
                    }
                    added => added?,
                };
                batch.moved += added;
                moved += added;
            }
            batch.emptied.push(id);
            deleted += size;
            if batch.moved == 0 || batch.moved >= packs::FULL {
                self.delete_emptied(&mut batch)?;
            }
        }
        self.delete_emptied(&mut batch)?;
        Ok(deleted.saturating_sub(moved))
    }

    pub fn stored_bytes(&self) -> Result<u64> {
        Ok(self.packs.sizes()?.values().sum())
    }

    fn delete_emptied(&self, batch: &mut Batch) -> Result<()> {
        let Batch { emptied, moved } = std::mem::take(batch);
        if moved > 0 {
            self.sync()?;
        }
        emptied.into_iter().try_for_each(|id| self.packs.delete(id))
    }

    fn move_out(&self, digest: Digest, from: Place) -> Result<u64> {
        // A damaged one keeps its mark, so the next save of that content replaces it.
        let fetched = self.fetch(digest, |frame| frame::checked(frame, digest));
        let Some(frame) = unless_damaged(fetched)? else { return Ok(0) };
        let _appending = self.appending.lock();
        if self.place(digest) == Some(from) { self.append(digest, &frame) } else { Ok(0) }
    }
}
