//! When two texts say the same. A wrong merge would lose a fact, so only wording may differ: never a
//! number, a name, a negation, a symbol or the order of words.

/// They add nothing, wherever they stand.
const FILLERS: [&str; 14] = [
    "a", "an", "the", "is", "are", "be", "that", "please", "remember", "note", "also", "just",
    "really", "very",
];

pub fn likeness(text: &str) -> i64 {
    let is_dressing = |c: char| ".,;:!\"'`()*“”‘’。、！".contains(c);
    let (mut hasher, mut has_words) = (blake3::Hasher::new(), false);
    for (at, word) in text.split_whitespace().enumerate() {
        // `.env`, `!x` and `*.rs` need their first characters, and `"$x"` or `..` all of them.
        let bare = word
            .trim_start_matches(|c| is_dressing(c) && !".!*".contains(c))
            .trim_end_matches(|c| is_dressing(c) && c != '*');
        let is_word =
            bare.starts_with(char::is_alphanumeric) && bare.ends_with(char::is_alphanumeric);
        let word = if is_word { bare } else { word };
        // `Makefile` is not `makefile`, and plan A is not a plan.
        let begins = !has_words
            && word.chars().skip(1).all(char::is_lowercase)
            && (word.len() > 1 || at == 0);
        let word = if begins { word.to_lowercase() } else { word.into() };
        if !FILLERS.contains(&word.as_str()) {
            hasher.update(word.as_bytes()).update(b" ");
            has_words = true;
        }
    }
    // It has a meaning in YAML and Python.
    for (at, line) in text.trim().lines().enumerate().filter(|(_, it)| it.starts_with([' ', '\t']))
    {
        hasher.update(format!("\n{at} {}", line.len() - line.trim_start().len()).as_bytes());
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
            likeness("Note:  Tests need Docker running!\n")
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
            ("cd ..", "cd ."),
            ("x is safe?", "x is safe."),
            ("10 MB", "10 Mb"),
            ("a:\n  b: 1\nc: 2", "a:\n  b: 1\n  c: 2"),
            ("echo \"$x\"", "echo '$x'"),
            ("edit Makefile", "edit makefile"),
        ] {
            assert_ne!(likeness(one), likeness(other), "{one}");
        }
    }
}
