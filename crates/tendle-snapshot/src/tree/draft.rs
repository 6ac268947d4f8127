//! A tree being built from the bottom up.
//!
//! A folder is stored as soon as all of it is known. Whether a file has a second name *within the
//! tree* is known only at the end, so the folders above such files wait in memory.

use std::collections::HashMap;

use tendle_core::{Digest, Result};

use super::{Entry, MAX_DEPTH, Name, item::Item, trail::Trail};
use crate::objects::{self, Intake};

/// A device and an inode number.
pub type Inode = (u64, u64);

#[derive(Clone)]
pub enum Draft {
    Done(Item),
    MaybeLinked(Item, Inode),
    Waiting(Item, Vec<(Name, Draft)>),
}

/// The link of each file and its number of names. The item is part of the key, since a running
/// program may change a file between our visits to two of its names.
type Links = HashMap<(Inode, Item), (u64, usize)>;

impl Draft {
    pub fn leaf(item: Item, shared: Option<Inode>) -> Self {
        shared.map_or(Self::Done(item), |inode| Self::MaybeLinked(item, inode))
    }

    /// `children` are in the order of their names.
    pub fn folder(
        intake: &Intake,
        item: Item,
        children: Vec<(Name, Self)>,
        at: &Trail,
    ) -> Result<Self> {
        let ready = children.iter().all(|(_, child)| matches!(child, Self::Done(_)));
        let draft = Self::Waiting(item, children);
        if ready { draft.store(intake, &Links::new(), at).map(Self::Done) } else { Ok(draft) }
    }

    pub fn item(&self) -> &Item {
        let (Self::Done(item) | Self::MaybeLinked(item, _) | Self::Waiting(item, _)) = self;
        item
    }

    /// Returns the tree and its top folder.
    pub fn finish(self, intake: &Intake) -> Result<(Digest, Item)> {
        let mut links = Links::new();
        self.count_names(&mut links, &Trail::TOP);
        let top = self.store(intake, &links, &Trail::TOP)?;
        Ok((super::put_root(intake, top)?, top))
    }

    fn count_names(&self, links: &mut Links, at: &Trail) {
        match self {
            Self::Done(_) => {}
            Self::MaybeLinked(item, inode) => {
                // Made from the first of its paths: an inode number differs in every checkout.
                let link = || {
                    let [a, b, c, d, e, f, g, h, ..] = objects::hash(&at.path()).0;
                    (u64::from_le_bytes([a, b, c, d, e, f, g, h]) | 1, 0)
                };
                links.entry((*inode, *item)).or_insert_with(link).1 += 1;
            }
            Self::Waiting(_, children) => {
                children.iter().for_each(|(name, child)| child.count_names(links, &at.join(name)));
            }
        }
    }

    fn store(self, intake: &Intake, links: &Links, at: &Trail) -> Result<Item> {
        let (mut folder, children) = match self {
            Self::Done(item) => return Ok(item),
            Self::MaybeLinked(item, inode) => {
                let (link, names) = links[&(inode, item)];
                return Ok(if names > 1 { Item { link, ..item } } else { item });
            }
            Self::Waiting(folder, children) => (folder, children),
        };
        let mut entries = Vec::with_capacity(children.len());
        for (name, child) in children {
            let item = child.store(intake, links, &at.join(&name))?;
            let below = &mut folder.below;
            let more =
                |sum: u64, inner, own: bool| sum.saturating_add(inner).saturating_add(own.into());
            below.files = more(below.files, item.below.files, !item.is_folder());
            below.folders = more(below.folders, item.below.folders, item.is_folder());
            below.levels = below.levels.max(item.below.levels.saturating_add(1));
            below.has_links |= item.has_links();
            folder.size = folder.size.saturating_add(item.size);
            entries.push(Entry { name, item });
        }
        // A rename can put a deep folder of the base into a deep folder of the upper layer.
        if at.depth + folder.below.levels as usize > MAX_DEPTH {
            return Err(super::too_deep(at));
        }
        Ok(folder.holding(folder.size, super::put(intake, &entries, at)?))
    }
}
