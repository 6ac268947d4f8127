//! Cutting and naming text.

use jiff::{Timestamp, tz::TimeZone};
use tendle_core::Id;

use crate::records::today;

/// At most `most` bytes from the beginning, and a mark if that is not all.
pub fn cut(text: &str, most: usize) -> String {
    match text.len() > most {
        true => format!("{}…", &text[..text.floor_char_boundary(most)]),
        false => text.into(),
    }
}

/// The same from the end.
pub fn tail(text: &str, most: usize) -> String {
    match text.len().checked_sub(most) {
        Some(over @ 1..) => format!("…{}", &text[text.ceil_char_boundary(over)..]),
        _ => text.into(),
    }
}

pub fn line(text: &str, most: usize) -> String {
    cut(&text.split_whitespace().collect::<Vec<_>>().join(" "), most)
}

/// In the zone whose midnight ends a day, and without the date if that is today's.
pub fn local_time(at: Timestamp) -> String {
    let at = at.to_zoned_datetime(TimeZone::system());
    at.strftime(if at.date() == today() { "%H:%M:%S" } else { "%Y-%m-%d %H:%M" }).to_string()
}

/// Such as "1 turn" and "2 turns".
pub fn counted(count: u64, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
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

pub fn random_id() -> Id {
    Id(getrandom::u64().expect("the system has a source of randomness"))
}
