//! When two texts say the same. A wrong merge would lose a fact, so only wording may differ: never a
//! number, a name, a negation, a symbol or the order of words.

/// They add nothing, wherever they stand.
const FILLERS: [&str; 14] = [
    "a", "an", "the", "is", "are", "be", "that", "please", "remember", "note", "also", "just",
    "really", "very",
];

pub fn likeness(text: &str) -> i64 {
    let is_dressing = |c: char| ".,;:!?\"'`()*“”‘’。、！？".contains(c);
    let (mut hasher, mut has_words) = (blake3::Hasher::new(), false);
    let words = text.split_whitespace().map(|word| {
        // `.env`, `!x` and `*.rs` need their first characters.
        word.trim_start_matches(|c| is_dressing(c) && !".!*".contains(c))
            .trim_end_matches(|c| is_dressing(c) && c != '*')
    });
    for (at, word) in words.filter(|word| !word.is_empty()).enumerate() {
        // `-r` is not `-R`, and plan A is not a plan.
        let is_plain = word.chars().all(char::is_alphabetic) && (word.len() > 1 || at == 0);
        let word = if is_plain { word.to_lowercase() } else { word.into() };
        if !FILLERS.contains(&word.as_str()) {
            hasher.update(word.as_bytes()).update(b" ");
            has_words = true;
        }
    }
    let hash = if has_words { hasher.finalize() } else { blake3::hash(text.as_bytes()) };
    i64::from_le_bytes(*hash.as_bytes().first_chunk().expect("a hash has 32 bytes"))
}

#[cfg(test)]
mod tests {
    use super::likeness;

    #[test]
    fn only_wording_may_differ() {
        assert_eq!(
            likeness("The tests need `Docker` running."),
            likeness("Note:  tests need docker running!\n")
        );
        for (one, other) in [
            ("listen on port 8080", "listen on port 8081"),
            ("retry on errors", "do not retry on errors"),
            ("x > 1", "x < 1"),
            ("use cp -r", "use cp -R"),
            ("edit .env", "edit env"),
            ("written in C++", "written in C"),
            ("api calls auth", "auth calls api"),
            ("follow plan A", "follow plan"),
            ("?", "!"),
        ] {
            assert_ne!(likeness(one), likeness(other), "{one}");
        }
    }
}
