//! A desk is stored in parts, so that a line from the agent does not rewrite its whole queue.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tendle_core::{
    Id,
    agent::{Approval, Desk, Hold, Instruction, Standing, Unwritten},
};

use crate::Change;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Standing(Box<Standing>),
    Hold(Option<Hold>),
    Instruction(Arc<Instruction>),
    Approval(Arc<Approval>),
    Unwritten(Arc<Unwritten>),
}

impl Part {
    pub(crate) fn name(&self) -> String {
        match self {
            Self::Standing(_) => "standing".into(),
            Self::Hold(_) => "hold".into(),
            Self::Instruction(it) => format!("instruction {:020}", it.number),
            Self::Approval(it) => format!("approval {:020} {}", it.at.0, it.id),
            Self::Unwritten(it) => format!("unwritten {:020}", it.at),
        }
    }

    /// Parts have to come in the order of their names.
    pub(crate) fn add_to(self, desk: &mut Desk) {
        match self {
            Self::Standing(standing) => desk.standing = *standing,
            Self::Hold(hold) => desk.queue.hold = hold,
            Self::Instruction(it) => Arc::make_mut(&mut desk.queue.instructions).push(it),
            Self::Approval(it) => desk.approvals.push(it),
            Self::Unwritten(it) => desk.unwritten.push(it),
        }
    }
}

impl Change {
    /// What makes `new` of `old`, which it was copied from.
    pub fn between(session: Id, old: &Desk, new: &Desk) -> Vec<Self> {
        let (mut gone, mut put) = (Vec::new(), Vec::new());
        if !Arc::ptr_eq(&old.queue.instructions, &new.queue.instructions) {
            let is_same = |it: &Instruction| {
                old.queue.get(it.number).is_some_and(|was| std::ptr::eq(was, it))
            };
            gone.extend(
                old.queue
                    .instructions
                    .iter()
                    .filter(|it| new.queue.get(it.number).is_none())
                    .cloned()
                    .map(Part::Instruction),
            );
            put.extend(
                new.queue
                    .instructions
                    .iter()
                    .filter(|it| !is_same(it))
                    .cloned()
                    .map(Part::Instruction),
            );
        }
        for (parts, these, others) in [(&mut gone, old, new), (&mut put, new, old)] {
            let only_here = these
                .approvals
                .iter()
                .filter(|it| others.approvals.iter().all(|other| other.id != it.id));
            parts.extend(only_here.cloned().map(Part::Approval));
            let only_here = these
                .unwritten
                .iter()
                .filter(|it| others.unwritten.binary_search_by_key(&it.at, |it| it.at).is_err());
            parts.extend(only_here.cloned().map(Part::Unwritten));
        }
        put.extend((old.queue.hold != new.queue.hold).then(|| Part::Hold(new.queue.hold.clone())));
        put.extend(
            (old.standing != new.standing).then(|| Part::Standing(new.standing.clone().into())),
        );
        let gone = gone.into_iter().map(|part| Self::PartRemoved(session, part.name()));
        gone.chain(put.into_iter().map(|part| Self::Part(session, part))).collect()
    }
}
