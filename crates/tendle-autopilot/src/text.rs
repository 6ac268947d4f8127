//! Cutting and naming text.

use jiff::{Timestamp, tz::TimeZone};
pub use tendle_api::random_id;
pub use tendle_core::shown::{counted, cut};
use tendle_core::{Id, shown::one_line};

use crate::records::today;

/// At most `most` bytes from the end, and a mark if that is not all.
pub fn tail(text: &str, most: usize) -> String {
    match text.len().checked_sub(most) {
        Some(over @ 1..) => format!("…{}", &text[text.ceil_char_boundary(over)..]),
        _ => text.into(),
    }
}

pub fn line(text: &str, most: usize) -> String {
    cut(&one_line(text), most)
}

/// In the zone whose midnight ends a day, and without the date if that is today's.
pub fn local_time(at: Timestamp) -> String {
    let at = at.to_zoned_datetime(TimeZone::system());
    at.strftime(if at.date() == today() { "%H:%M:%S" } else { "%Y-%m-%d %H:%M" }).to_string()
}

pub fn digest(parts: &[&str]) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&part.len().to_le_bytes()).update(part.as_bytes());
    }
    hasher.finalize()
}

pub fn hash(parts: &[&str]) -> Id {
    let [a, b, c, d, e, f, g, h, ..] = *digest(parts).as_bytes();
    Id(u64::from_le_bytes([a, b, c, d, e, f, g, h]))
}
