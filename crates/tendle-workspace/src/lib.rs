//! The client's side of a session's files: what goes in, and what comes back.
//!
//! Whatever comes back is untrusted, be it from the session or from the daemon. Calls block.

mod apply;
mod belongings;
mod branch;
mod change_set;
mod compare;
mod copy;
mod gather;
pub mod git;
mod identity;
mod index;
mod measure;
mod names;
mod patch;
mod rules;
mod stream;
mod tree;

pub use apply::{Original, Outcome, Receipt};
pub use belongings::{Belonging, Belongings};
pub use branch::Branch;
pub use change_set::{Change, ChangeSet, Content, Status};
pub use compare::compare;
pub use copy::{Copied, pack, unpack};
pub use gather::{Gathered, MAX_FILES, Request, gather};
pub use identity::{identity, top_of};
pub use measure::{Size, measure};
pub use names::tidy;
pub use patch::{Style, quoted};
pub use stream::write_changes;
