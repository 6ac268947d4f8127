//! Visits every object that some trees need, each once.

use std::collections::HashMap;

use parking_lot::Mutex;
use tendle_core::{Code, Digest, Error, Result};

use super::{content, item::Item};
use crate::{objects::Objects, progress::Progress, workers};

pub struct Reach<'a> {
    objects: &'a Objects,
    /// With this, chunks are read and checked. Without, they are only marked as live.
    reading: Option<&'a Progress>,
    visited: Mutex<HashMap<(Role, Digest), Failure>>,
}

/// Boxed, since there is one for every object and nearly all are `None`.
type Failure = Option<Box<Error>>;

/// A file may hold the very bytes of a folder's object, and must not stand in for it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    Folder,
    List,
    Chunk,
}

impl<'a> Reach<'a> {
    pub fn marking(objects: &'a Objects) -> Self {
        Self { objects, reading: None, visited: Mutex::default() }
    }

    pub fn reading(objects: &'a Objects, progress: &'a Progress) -> Self {
        Self { reading: Some(progress), ..Self::marking(objects) }
    }

    /// Goes on past damage, so that all else is marked and all of the damage becomes known.
    pub fn tree(&self, tree: Digest) -> Result<()> {
        self.item(super::top(self.objects, tree)?, 0)
    }

    fn item(&self, item: Item, depth: usize) -> Result<()> {
        if item.is_folder() {
            return self.once(Role::Folder, item.content(), || {
                let entries = super::entries(self.objects, Some(&item))?;
                self.all(depth, entries, |entry| self.item(entry.item, depth + 1))
            });
        }
        self.reading.inspect(|progress| progress.add_files(1));
        if content::is_list(item.size) {
            self.once(Role::List, item.content(), || {
                let extents = content::extents(self.objects, item.size, item.content())?;
                self.all(depth, extents, |extent| self.chunk(extent.chunk()))
            })
        } else if item.has_bytes() {
            self.chunk(item.content())
        } else {
            Ok(())
        }
    }

    fn chunk(&self, chunk: Digest) -> Result<()> {
        let Some(progress) = self.reading else {
            self.objects.has(chunk);
            return Ok(());
        };
        let read = || self.objects.get(chunk).map(|bytes| progress.add_bytes(bytes.len()));
        self.once(Role::Chunk, chunk, read)
    }

    /// Any other error ends the walk, and is never hidden by damage.
    fn all<T: Send>(
        &self,
        depth: usize,
        parts: Vec<T>,
        each: impl Fn(T) -> Result<()> + Sync,
    ) -> Result<()> {
        let damage = workers::map(depth, parts, |part| match each(part) {
            Err(error) if error.code == Code::CheckpointDamaged => Ok(Some(error)),
            other => other.map(|()| None),
        })?;
        damage.into_iter().flatten().next().map_or(Ok(()), Err)
    }

    fn once(&self, role: Role, digest: Digest, visit: impl FnOnce() -> Result<()>) -> Result<()> {
        if let Some(failure) = self.visited.lock().get(&(role, digest)) {
            return failure.clone().map_or(Ok(()), |error| Err(*error));
        }
        let outcome = visit();
        self.visited.lock().insert((role, digest), outcome.clone().err().map(Box::new));
        outcome
    }
}
