//! Sets a session's spool as styled lines, so that no front end parses what an agent wrote. No I/O.
//!
//! A line is *settled* once no later byte can change it. The rest are set afresh as words arrive,
//! and a page retracts those that came out differently.

mod entry;
#[cfg(test)]
mod fuzz;
mod line;
mod markdown;
mod paging;
mod prose;
mod table;
#[cfg(test)]
mod tests;
mod typesetter;

pub use line::{Diff, diff_forms};
pub use paging::{LOOKBACK_BYTES, is_flood, last_page};
pub use typesetter::Typesetter;
