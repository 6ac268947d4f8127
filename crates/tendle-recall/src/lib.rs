//! The index that ranks memories by words, meaning and context.
//!
//! One [`Index`] serves one scope. It lives in memory, does no I/O and reads no clock.
//! `docs/recall.md` describes the score.

mod dates;
mod index;
mod keywords;
mod literal;
mod matching;
mod meanings;
mod search;
mod shape;
mod threads;
mod vector;
mod words;

pub use index::{Document, Index, Slot};
pub use search::{Found, Prior};
pub use vector::Vector;
