//! Content-addressed storage of file trees and memory images.
//!
//! ```text
//!  upload ──receive──►┌───────────────────┐──unpack──► a plain folder
//!                     │ trees, of objects,│
//!  image ─save_image─►│ in packs          │──check_out──► base (shared, a cache)
//!                     └───────────────────┘◄────save───── + upper layer (a session's own)
//! ```
//!
//! `objects` keeps bytes by their hash, `tree` gives them meaning, and `disk` moves trees from and
//! to real folders. Every call blocks. One process at a time may use a store.

mod bases;
mod checkout;
mod claims;
mod collect;
mod disk;
mod lease;
mod objects;
mod progress;
mod record;
mod share;
mod store;
mod trash;
mod tree;
mod upload;
mod workers;

pub use checkout::{Layers, staging_for};
pub use collect::{Collected, Roots};
pub use disk::remove::remove_tree;
pub use lease::Lease;
pub use progress::Progress;
pub use store::{Saved, Store};
pub use tree::{
    MAX_DEPTH,
    changes::Change,
    item::{Item, Kind},
};
pub use upload::listing::Listing;
