//! Bytes, kept by their hash.
//!
//! Nothing here knows that objects refer to each other. That one is present says nothing about
//! the ones that it names.

mod damage;
mod frame;
#[cfg(test)]
mod fuzz;
mod index;
mod pack;
mod packs;
mod repack;

use std::{
    io::ErrorKind,
    path::Path,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use parking_lot::{Mutex, RwLock};
use tendle_core::{Code, Context, Digest, Error, Result};

use damage::Damage;
pub use frame::{Effort, MAX_OBJECT};
use index::{Index, Place};
use packs::Packs;

pub struct Objects {
    packs: Packs,
    index: RwLock<Index>,
    damage: Damage,
    /// Held from the last look for an object until it is indexed, so that none is stored twice.
    appending: Mutex<()>,
}

pub fn hash(bytes: &[u8]) -> Digest {
    Digest(blake3::hash(bytes).into())
}

pub fn damaged(cause: impl std::fmt::Display) -> Error {
    let hint = "find an earlier one with `tendle checkpoints`, and `tendle restore` it";
    Error::new(Code::CheckpointDamaged, format!("the checkpoint is damaged: {cause}"), hint)
}

pub fn unless_damaged<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.code == Code::CheckpointDamaged => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl Objects {
    pub fn open(store: &Path) -> Result<Self> {
        let damage = Damage::load(store.join("damage"))?;
        let (packs, index) = Packs::open(store.join("packs"), &damage)?;
        Ok(Self { packs, index: RwLock::new(index), damage, appending: Mutex::new(()) })
    }

    /// Whether a new tree may refer to this object. If so, a running collection keeps it.
    pub fn has(&self, digest: Digest) -> bool {
        self.place(digest).is_some_and(|place| !self.damage.is_at(place))
    }

    pub fn get(&self, digest: Digest) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.get_onto(digest, &mut bytes).map(|_| bytes)
    }

    /// Appends the object, and returns its size.
    pub fn get_onto(&self, digest: Digest, bytes: &mut Vec<u8>) -> Result<usize> {
        self.fetch(digest, |frame| frame::decode_onto(&frame, digest, bytes))
    }

    pub fn sync(&self) -> Result<()> {
        self.packs.sync(&self.damage)
    }

    /// Gives each pack a second name, in another store.
    pub fn link_into(&self, store: &Path) -> Result<()> {
        let last = self.packs.last();
        self.sync()?;
        self.packs.link_into(&store.join("packs"), last)
    }

    /// Makes the next reads notice packs that were deleted or replaced behind our back.
    pub fn reopen_packs(&self) {
        self.packs.close_readers();
    }

    /// Changes whenever an object is found damaged or missing.
    pub fn losses(&self) -> u64 {
        self.damage.count()
    }

    fn place(&self, digest: Digest) -> Option<Place> {
        self.index.read().find(digest)
    }

    /// Reads an object's frame, and notes damage if `check` makes nothing of it.
    fn fetch<T>(&self, digest: Digest, mut check: impl FnMut(Vec<u8>) -> Option<T>) -> Result<T> {
        loop {
            let Some(place) = self.place(digest) else {
                self.damage.note_missing(digest);
                return Err(damaged(format_args!("object {digest} is missing")));
            };
            match self.packs.read(place).map(&mut check) {
                Ok(Some(checked)) => return Ok(checked),
                // A collection has moved it meanwhile.
                _ if self.place(digest) != Some(place) => continue,
                Ok(None) => {}
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    self.index.write().forget(|pack, _| pack == place.pack);
                    continue;
                }
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => {}
                Err(error) if error.raw_os_error() == Some(libc::EIO) => {}
                Err(error) => return Err(error).doing("read from the snapshot store"),
            }
            self.damage.note(place);
            return Err(damaged(format_args!("object {digest} does not match its hash")));
        }
    }

    /// The caller holds `appending`.
    fn append(&self, digest: Digest, frame: &[u8]) -> Result<u64> {
        let place = self.packs.append(digest, frame).doing("write to the snapshot store")?;
        self.index.write().insert(digest, place);
        Ok(pack::footprint(place.length))
    }
}

/// Adds objects for one operation, and counts how much the store grew by.
pub struct Intake<'a> {
    pub objects: &'a Objects,
    effort: Effort,
    added: AtomicU64,
}

impl<'a> Intake<'a> {
    pub fn new(objects: &'a Objects, effort: Effort) -> Self {
        Self { objects, effort, added: AtomicU64::new(0) }
    }

    pub fn put(&self, bytes: &[u8]) -> Result<Digest> {
        let digest = hash(bytes);
        if !self.objects.has(digest) {
            let frame = frame::encode(digest, bytes, self.effort);
            let _appending = self.objects.appending.lock();
            if !self.objects.has(digest) {
                self.added.fetch_add(self.objects.append(digest, &frame)?, Relaxed);
            }
        }
        Ok(digest)
    }

    pub fn added_bytes(&self) -> u64 {
        self.added.load(Relaxed)
    }
}
