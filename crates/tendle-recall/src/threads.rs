//! The order of entries within their threads.

use hashbrown::HashMap;

use crate::Slot;

#[derive(Clone, Copy, Default)]
pub struct Place {
    pub thread: Option<u32>,
    pub before: Option<Slot>,
    pub after: Option<Slot>,
}

#[derive(Default)]
pub struct Threads {
    numbers: HashMap<String, u32>,
    /// By thread, in the order of slots.
    members: Vec<Vec<Slot>>,
    /// By slot.
    places: Vec<Place>,
}

impl Threads {
    pub fn join(&mut self, slot: Slot, name: Option<&str>) {
        if self.places.len() <= slot as usize {
            self.places.resize(slot as usize + 1, Place::default());
        }
        let Some(name) = name else { return };
        let thread = *self.numbers.entry_ref(name).or_insert_with(|| {
            self.members.push(Vec::new());
            self.members.len() as u32 - 1
        });
        let members = &mut self.members[thread as usize];
        let at = members.partition_point(|&member| member < slot);
        let (before, after) = (members[..at].last().copied(), members.get(at).copied());
        members.insert(at, slot);
        self.places[slot as usize].thread = Some(thread);
        self.link(before, Some(slot));
        self.link(Some(slot), after);
    }

    pub fn leave(&mut self, slot: Slot) {
        let place = std::mem::take(&mut self.places[slot as usize]);
        if let Some(thread) = place.thread {
            self.members[thread as usize].retain(|&member| member != slot);
            self.link(place.before, place.after);
        }
    }

    pub fn place(&self, slot: Slot) -> Place {
        self.places[slot as usize]
    }

    /// The highest `score` in each thread.
    pub fn best(&self, score: impl Fn(usize) -> f32) -> Vec<f32> {
        let best = |members: &Vec<Slot>| {
            members.iter().map(|&slot| score(slot as usize)).fold(f32::MIN, f32::max)
        };
        self.members.iter().map(best).collect()
    }

    fn link(&mut self, before: Option<Slot>, after: Option<Slot>) {
        if let Some(before) = before {
            self.places[before as usize].after = after;
        }
        if let Some(after) = after {
            self.places[after as usize].before = before;
        }
    }
}
