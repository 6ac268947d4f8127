//! The forms, one in each file.

pub mod fork;
mod key;
pub mod raise;
pub mod release;
pub mod start;

/// `stem`, or else the first of `stem-2`, `stem-3` and so on that is not taken.
fn free_name<'a>(stem: &str, taken: impl Iterator<Item = &'a tendle_core::Name>) -> String {
    let taken: std::collections::HashSet<_> = taken.map(|name| name.as_str()).collect();
    let mut names = [stem.to_owned()].into_iter().chain((2..).map(|it| format!("{stem}-{it}")));
    names.find(|name| !taken.contains(name.as_str())).unwrap_or_default()
}
