//! What the form of a text says about it, whatever its subject.

use crate::words;

/// The name or label with which a text begins, as in `Ada: ...` or `Known bug: ...`.
pub fn label(text: &str) -> Option<&str> {
    let (label, rest) = text.split_once(':')?;
    (rest.starts_with(char::is_whitespace) && label.split_whitespace().nth(3).is_none())
        .then_some(label)
}

pub fn is_question(text: &str) -> bool {
    text.trim_end().ends_with(['?', '？'])
}

/// Whether `word`, in lower case, places something in time.
#[rustfmt::skip]
pub fn is_time_word(word: &str) -> bool {
    matches!(word,
        "yesterday" | "today" | "tonight" | "tomorrow" | "ago" | "last" | "next" | "recently"
        | "week" | "weeks" | "weekend" | "month" | "months" | "year" | "years"
        | "monday" | "tuesday" | "wednesday" | "thursday" | "friday" | "saturday" | "sunday")
        || crate::dates::year(word).is_some()
}

pub fn asks_when(cue: &str) -> bool {
    let (mut asks, mut previous) = (false, String::new());
    words::split(cue, |word, _| {
        asks |= matches!(
            (previous.as_str(), word),
            ("" | "since", "when")
                | ("how", "long")
                | ("what" | "which", "year" | "month" | "week" | "day" | "date")
        );
        word.clone_into(&mut previous);
    });
    asks
}
