//! A session at one moment, and which of those moments are kept.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Digest, Moment, agent::Talk};

crate::words! {
    pub enum Holds {
        Memory = "memory",
        Files = "files",
    }
}

crate::words! {
    pub enum Cause {
        Save = "save",
        Park = "park",
        Periodic = "periodic",
        Idle = "idle",
        Budget = "budget",
        Fork = "fork",
        /// The state that a restore replaced.
        Restore = "restore",
        /// An agent has finished an instruction.
        Turn = "turn",
        Backup = "backup",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// Counts from 1 in each session.
    pub number: u64,
    pub at: Moment,
    pub cause: Cause,
    pub files: Digest,
    pub memory: Memory,
    pub bytes: u64,
    /// How much the store grew by it, and by deleted ones whose data it may still hold.
    pub added_bytes: u64,
    /// Where we were with its agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub talk: Option<Arc<Talk>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Memory {
    /// `init` names the file that the sandbox's first process was started from.
    Saved {
        image: Digest,
        init: Digest,
    },
    /// The program was running. This is why its memory is not here.
    Missing(String),
    NoProgram,
}

impl Checkpoint {
    pub fn inherit(&mut self, from: &Self) {
        self.added_bytes =
            self.added_bytes.max(self.bytes.min(self.added_bytes + from.added_bytes));
    }

    pub fn holds(&self) -> Holds {
        if self.image().is_some() { Holds::Memory } else { Holds::Files }
    }

    pub fn image(&self) -> Option<Digest> {
        if let Memory::Saved { image, .. } = self.memory { Some(image) } else { None }
    }

    /// What it needs of the snapshot store.
    pub fn roots(&self) -> impl Iterator<Item = Digest> {
        std::iter::once(self.files).chain(self.image())
    }

    /// Why it holds only files.
    pub fn reason(&self) -> Option<&str> {
        match &self.memory {
            Memory::Saved { .. } => None,
            Memory::Missing(reason) => Some(reason),
            Memory::NoProgram => Some("the program was not running"),
        }
    }
}

/// The numbers of those that retention drops, from a list that has the oldest first. What a person
/// saved stays. Periodic ones and turns are counted apart, so that a night of them pushes no other out.
pub fn surplus(checkpoints: &[Checkpoint], keep: usize, keep_turns: usize) -> Vec<u64> {
    let older = |causes: &'static [Cause], keep| {
        checkpoints
            .iter()
            .rev()
            .filter(|each| causes.contains(&each.cause))
            .skip(keep)
            .map(|each| each.number)
    };
    let others =
        &[Cause::Park, Cause::Idle, Cause::Budget, Cause::Fork, Cause::Restore, Cause::Backup];
    older(&[Cause::Periodic], keep)
        .chain(older(&[Cause::Turn], keep_turns))
        .chain(older(others, keep))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::{Cause::*, *};

    #[test]
    fn retention_spares_what_a_person_saved_and_the_newest_of_each_sort() {
        let checkpoint = |(number, cause)| Checkpoint {
            number,
            at: Moment(0),
            cause,
            files: Digest([0; 32]),
            memory: Memory::NoProgram,
            bytes: 0,
            added_bytes: 0,
            talk: None,
        };
        let causes = [Save, Park, Restore, Park, Periodic, Periodic, Periodic, Turn, Turn];
        assert_eq!(
            surplus(&(1..).zip(causes).map(checkpoint).collect::<Vec<_>>(), 2, 1),
            [5, 8, 2]
        );
    }
}
