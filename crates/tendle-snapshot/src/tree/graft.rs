//! Adds to one tree what another has gained, such as installed packages.

use std::collections::BTreeMap;

use tendle_core::Result;

use super::{
    draft::Draft,
    entries,
    item::{Item, Totals},
    named,
    trail::Trail,
};
use crate::objects::{Intake, Objects};

/// The folder `onto`, with what `new` has and `old` has not. Nothing that is there is replaced.
pub fn graft(
    (objects, intake): (&Objects, &Intake),
    onto: Item,
    [old, new]: [Option<Item>; 2],
    at: &Trail,
) -> Result<Draft> {
    let has_gained =
        new.is_some_and(|new| new.is_folder() && old.is_none_or(|old| !old.same_content(&new)));
    if !onto.is_folder() || !has_gained {
        return Ok(Draft::Done(onto));
    }
    let (old, new) = (entries(objects, old.as_ref())?, entries(objects, new.as_ref())?);
    let gained = new.iter().filter(|it| named(&old, &it.name).is_none());
    let mut children: BTreeMap<_, _> =
        gained.map(|it| (it.name.clone(), Draft::Done(it.item))).collect();
    for own in entries(objects, Some(&onto))? {
        let sides = [&old, &new].map(|side| named(side, &own.name));
        let child = graft((objects, intake), own.item, sides, &at.join(&own.name))?;
        children.insert(own.name, child);
    }
    let emptied = Item { size: 0, below: Totals::default(), ..onto };
    Draft::folder(intake, emptied, children.into_iter().collect(), at)
}
