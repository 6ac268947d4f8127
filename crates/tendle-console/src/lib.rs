//! What the web console is made of. It does no I/O; `tendle-server` serves it.

mod asset;
pub mod chart;

pub use asset::{Asset, POLICY};
