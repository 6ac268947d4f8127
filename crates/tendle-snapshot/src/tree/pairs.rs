//! Compares two folders.

use std::{cmp::Ordering, collections::HashMap};

use parking_lot::Mutex;
use serde::Deserialize;
use tendle_core::{Digest, Result};

use super::{Name, is_name, item::Item, malformed};
use crate::objects::Objects;

/// A name, and what two folders have under it.
#[derive(Clone)]
pub struct Pair {
    pub name: Name,
    pub old: Option<Item>,
    pub new: Option<Item>,
}

impl Pair {
    pub fn top(old: Option<Item>, new: Item) -> Self {
        Self { name: Vec::new(), old, new: Some(new) }
    }

    /// Whether both are folders that hold exactly the same.
    pub fn same_inside(&self) -> bool {
        matches!(self.listings(), [Some(old), Some(new)] if old == new)
    }

    fn listings(&self) -> Listings {
        [self.old, self.new].map(|item| item.filter(Item::is_folder).map(|it| it.content()))
    }
}

type Listings = [Option<Digest>; 2];

pub struct Comparer<'a> {
    pub objects: &'a Objects,
    kept: Mutex<HashMap<Listings, Vec<Pair>>>,
}

impl<'a> Comparer<'a> {
    pub fn new(objects: &'a Objects) -> Self {
        Self { objects, kept: Mutex::default() }
    }

    /// The entries that differ, in order, and those with links. A write to a file of a lower layer
    /// would part it from its other names, so a layer never leaves those to the one below.
    pub fn inside(&self, folder: &Pair) -> Result<Vec<Pair>> {
        let kept = self.kept.lock().get(&folder.listings()).cloned();
        kept.map_or_else(|| self.compare(folder.listings()), Ok)
    }

    /// The same, for a folder that will be asked about again.
    pub fn keep_inside(&self, folder: &Pair) -> Result<Vec<Pair>> {
        let pairs = self.inside(folder)?;
        self.kept.lock().insert(folder.listings(), pairs.clone());
        Ok(pairs)
    }

    fn compare(&self, listings: Listings) -> Result<Vec<Pair>> {
        // What is not a folder lists nothing: a count of zero.
        let [old, new] = listings.map(|it| it.map_or(Ok(vec![0]), |it| self.objects.get(it)));
        let blamed = listings.into_iter().flatten().last();
        merge(&old?, &new?).ok_or_else(|| malformed(blamed.unwrap_or(Digest([0; 32]))))
    }
}

/// An `Entry` that is still in its listing.
#[derive(Clone, Copy, Deserialize)]
struct Borrowed<'a> {
    name: &'a [u8],
    item: Item,
}

/// The first entry and what follows it, or no entry at the end.
fn first(listing: &[u8]) -> Option<(Option<Borrowed<'_>>, &[u8])> {
    if listing.is_empty() {
        return Some((None, listing));
    }
    postcard::take_from_bytes(listing).ok().map(|(entry, rest)| (Some(entry), rest))
}

/// Works on the encoded listings, since in a large folder nearly every entry is the same in both.
fn merge(old: &[u8], new: &[u8]) -> Option<Vec<Pair>> {
    let after_count = |listing| postcard::take_from_bytes::<usize>(listing).ok().map(|it| it.1);
    let (mut old, mut new, mut pairs) = (after_count(old)?, after_count(new)?, Vec::new());
    loop {
        let (left, old_rest) = first(old)?;
        if left.is_some_and(|entry| !entry.item.has_links())
            && let Some(new_rest) = new.strip_prefix(&old[..old.len() - old_rest.len()])
        {
            (old, new) = (old_rest, new_rest);
            continue;
        }
        let (right, new_rest) = first(new)?;
        let (order, name) = match (left, right) {
            (Some(left), Some(right)) => (left.name.cmp(right.name), left.name.min(right.name)),
            (Some(left), None) => (Ordering::Less, left.name),
            (None, Some(right)) => (Ordering::Greater, right.name),
            (None, None) => return Some(pairs),
        };
        let mut pair = Pair { name: is_name(name).then(|| name.to_vec())?, old: None, new: None };
        if order.is_le() {
            (pair.old, old) = (left.map(|entry| entry.item), old_rest);
        }
        if order.is_ge() {
            (pair.new, new) = (right.map(|entry| entry.item), new_rest);
        }
        pairs.push(pair);
    }
}
