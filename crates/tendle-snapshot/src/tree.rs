//! Trees, as objects.
//!
//! A tree is named by the hash of its root: a version and the item of its top folder. A folder is
//! its entries in the order of their names. The same files always give the same name.

pub mod changes;
pub mod content;
pub mod draft;
#[cfg(test)]
mod fuzz;
pub mod graft;
pub mod item;
pub mod pairs;
pub mod reach;
pub mod trail;

use std::{
    os::unix::ffi::OsStrExt,
    path::{Component, Path},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tendle_core::{Code, Digest, Error, Result};

use crate::objects::{Intake, MAX_OBJECT, Objects, damaged};
use item::Item;
use trail::Trail;

/// How many levels a tree may have below its top.
pub const MAX_DEPTH: usize = 4096;
const VERSION: u8 = 1;

pub type Name = Vec<u8>;

#[derive(Serialize, Deserialize)]
pub struct Entry {
    #[serde(with = "serde_bytes")]
    pub name: Name,
    pub item: Item,
}

/// Whether a folder can hold this, and it leads nowhere else.
pub fn is_name(name: &[u8]) -> bool {
    !matches!(name, b"" | b"." | b"..") && !name.iter().any(|byte| matches!(byte, b'/' | 0))
}

pub fn too_deep(at: &Trail) -> Error {
    let message = format!("folders are nested more than {MAX_DEPTH} deep at {at}");
    Error::new(Code::WorkspaceTooLarge, message, "remove or flatten them, then try again")
}

pub fn put_root(intake: &Intake, top: Item) -> Result<Digest> {
    put(intake, &(VERSION, top), &Trail::TOP)
}

/// The top folder of a tree.
pub fn top(objects: &Objects, tree: Digest) -> Result<Item> {
    match objects.get(tree)?.split_first() {
        Some((&VERSION, item)) => decode(item, tree),
        _ => Err(Error::too_new(format_args!("checkpoint {tree}"))),
    }
}

/// What a folder holds. Anything else holds nothing.
pub fn entries(objects: &Objects, folder: Option<&Item>) -> Result<Vec<Entry>> {
    let Some(folder) = folder.filter(|item| item.is_folder()) else { return Ok(Vec::new()) };
    let entries: Vec<Entry> = get(objects, folder.content())?;
    let sound = entries.iter().all(|entry| is_name(&entry.name))
        && entries.is_sorted_by(|a, b| a.name < b.name);
    if sound { Ok(entries) } else { Err(malformed(folder.content())) }
}

pub fn named(entries: &[Entry], name: &[u8]) -> Option<Item> {
    let at = entries.binary_search_by(|entry| entry.name.as_slice().cmp(name)).ok()?;
    Some(entries[at].item)
}

pub fn find(objects: &Objects, top: Item, path: &Path) -> Result<Option<Item>> {
    let mut found = Some(top);
    for component in path.components() {
        found = match component {
            Component::RootDir | Component::CurDir => found,
            Component::Normal(name) => named(&entries(objects, found.as_ref())?, name.as_bytes()),
            Component::ParentDir | Component::Prefix(_) => None,
        };
    }
    Ok(found)
}

fn put(intake: &Intake, value: &impl Serialize, at: &Trail) -> Result<Digest> {
    let bytes = postcard::to_stdvec(value).ok().filter(|bytes| bytes.len() <= MAX_OBJECT);
    intake.put(&bytes.ok_or_else(|| {
        let hint = "split it up or remove it, then try again";
        Error::new(Code::WorkspaceTooLarge, format!("{at} is too large to save"), hint)
    })?)
}

fn get<T: DeserializeOwned>(objects: &Objects, digest: Digest) -> Result<T> {
    decode(&objects.get(digest)?, digest)
}

fn decode<T: DeserializeOwned>(bytes: &[u8], digest: Digest) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|_| malformed(digest))
}

fn malformed(digest: Digest) -> Error {
    damaged(format_args!("object {digest} is malformed"))
}
