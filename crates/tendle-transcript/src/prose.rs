//! An answer that is still arriving. Only its last block can change, so only that is parsed again.

use tendle_api::transcript::{Form, Line, Role};
use tendle_core::Moment;

use crate::{
    line::plain,
    markdown::{Block, blocks},
};

/// A longer block is settled in pieces, so that an answer costs time in line with its length.
const MAX_OPEN_BYTES: usize = 16 << 10;
const MAX_FENCE_BYTES: usize = 100;

pub struct Prose {
    /// Whole lines that have not been settled.
    open: String,
    before_next: Before,
}

/// What the next block comes after.
#[derive(Clone, Copy)]
enum Before {
    Beginning(Moment),
    OtherBlock,
    OwnPiece,
}

impl Before {
    fn set(&mut self, blocks: impl IntoIterator<Item = Block>, into: &mut Vec<Line>) {
        for Block { mut lines, .. } in blocks {
            let Some(first) = lines.first_mut() else {
                *self = if let Self::OwnPiece = self { Self::OtherBlock } else { *self };
                continue;
            };
            match std::mem::replace(self, Self::OtherBlock) {
                Self::Beginning(at) => first.at = Some(at.to_string()),
                Self::OtherBlock => into.push(plain(Role::Agent, Form::Text, "")),
                Self::OwnPiece => {}
            }
            into.extend(lines);
        }
    }
}

impl Prose {
    pub fn new(at: Moment) -> Self {
        Self { open: String::new(), before_next: Before::Beginning(at) }
    }

    pub fn push(&mut self, line: &str, settled: &mut Vec<Line>) {
        self.open.extend([line, "\n"]);
        if self.open.len() > MAX_OPEN_BYTES {
            self.settle(settled);
        }
    }

    pub fn settle(&mut self, settled: &mut Vec<Line>) {
        let mut blocks = blocks(&self.open);
        let last = blocks.pop();
        self.before_next.set(blocks, settled);
        self.open.drain(..last.as_ref().map_or(self.open.len(), |last| last.start));
        let Some(last) = last.filter(|_| self.open.len() > MAX_OPEN_BYTES / 2) else { return };
        // A fence that has been closed is followed by a line more than it holds.
        let is_in_fence = last.is_fenced && self.open.lines().count() == last.lines.len() + 1;
        let has_ended = !is_in_fence && (last.is_fenced || self.open.ends_with("\n\n"));
        self.before_next.set([last], settled);
        let fence = self.open.lines().next().filter(|_| is_in_fence);
        self.open = fence.map(|it| format!("{it:.MAX_FENCE_BYTES$}\n")).unwrap_or_default();
        self.before_next = if has_ended { Before::OtherBlock } else { Before::OwnPiece };
    }

    /// The lines that are not settled, if the answer ended with `unfinished`.
    pub fn rest(&self, unfinished: &str, into: &mut Vec<Line>) {
        self.before_next.clone().set(blocks(&(self.open.clone() + unfinished)), into);
    }
}
