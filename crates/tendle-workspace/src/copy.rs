//! The host's end of `cp`, where files travel as a tar archive with one entry at its top.

mod pack;
mod unpack;

use std::path::PathBuf;

pub use pack::pack;
pub use unpack::unpack;

#[derive(Default)]
pub struct Copied {
    /// Symlinks count as files.
    pub files: u64,
    pub bytes: u64,
    pub left_out: Vec<PathBuf>,
}
