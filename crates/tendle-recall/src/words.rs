//! Splits prose, code and unspaced scripts into words in lower case, without accents.

use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A word, a part of a name, or two adjacent characters of an unspaced script.
    Plain,
    /// A name such as `readFile` or `2.9.1`, whose parts are reported too.
    Whole,
    /// One character among others of an unspaced script.
    Character,
}

pub fn split(text: &str, mut emit: impl FnMut(&str, Kind)) {
    let mut buffer = String::new();
    let mut emit = |word: &str, kind| {
        if word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit()) {
            return emit(word, kind);
        }
        // Without underscores, `read_file` and `readFile` are one name.
        buffer.clear();
        if word.is_ascii() {
            buffer.extend(word.chars().filter(|&c| c != '_'));
            buffer.make_ascii_lowercase();
        } else {
            let is_kept = |c: &char| !matches!(c, '_' | '\u{300}'..='\u{36F}');
            buffer.extend(word.nfkd().filter(is_kept).flat_map(char::to_lowercase));
        }
        emit(&buffer, kind);
    };
    let mut rest = text;
    while !rest.is_empty() {
        let end = if rest.is_ascii() { None } else { rest.find(is_unspaced) };
        let (spaced, tail) = rest.split_at(end.unwrap_or(rest.len()));
        // Apart, so that one dash or emoji does not take a whole text off the fast path for ASCII.
        for chunk in spaced.split_ascii_whitespace() {
            if chunk.bytes().all(|byte| byte.is_ascii_lowercase()) {
                emit(chunk, Kind::Plain);
            } else {
                chunk
                    .unicode_words()
                    .filter_map(without_clitic)
                    .for_each(|word| split_name(word, &mut emit));
            }
        }
        let (run, tail) = tail.split_at(tail.find(|c| !is_unspaced(c)).unwrap_or(tail.len()));
        split_run(run, &mut emit);
        rest = tail;
    }
}

/// Scripts in which spaces do not mark off words, or their endings: Thai, Lao, Burmese, Khmer, kana,
/// Han and Hangul.
pub fn is_unspaced(c: char) -> bool {
    matches!(u32::from(c),
        0xE00..=0xEFF | 0x1000..=0x109F | 0x1780..=0x17FF | 0x3005 | 0x3041..=0x30FA | 0x30FC..=0x30FF
        | 0x3400..=0x9FFF | 0xAC00..=0xD7AF | 0xF900..=0xFAFF | 0xFF66..=0xFF9F | 0x20000..=0x323AF)
}

/// Pairs of characters find words without a dictionary.
fn split_run(run: &str, emit: &mut impl FnMut(&str, Kind)) {
    let mut previous = None;
    for (start, c) in run.char_indices() {
        let end = start + c.len_utf8();
        emit(
            &run[start..end],
            if run.len() == c.len_utf8() { Kind::Plain } else { Kind::Character },
        );
        if let Some(previous) = previous.replace(start) {
            emit(&run[previous..end], Kind::Plain);
        }
    }
}

/// `Ada's` is `Ada`. `don't` and its like are all stop words.
fn without_clitic(word: &str) -> Option<&str> {
    let Some((head, tail)) = word.rsplit_once(['\'', '’']) else { return Some(word) };
    match tail {
        "t" | "T" => None,
        "s" | "d" | "m" | "ll" | "re" | "ve" => Some(head),
        _ => Some(word),
    }
}

fn split_name(name: &str, emit: &mut impl FnMut(&str, Kind)) {
    let mut parts = 0;
    for piece in name.split(['_', '.', ',', ':', ';', '\'', '’']).filter(|piece| !piece.is_empty())
    {
        let (mut start, mut previous) = (0, ' ');
        for (at, c) in piece.char_indices() {
            // A capital begins a part in `readFile` and `HTTPServer`, but not in `URLs`.
            let begins_word =
                || piece[at..].chars().skip(1).take(2).filter(|c| c.is_lowercase()).count() == 2;
            if at > 0 && c.is_uppercase() && (previous.is_lowercase() || begins_word()) {
                emit(&piece[start..at], Kind::Plain);
                (start, parts) = (at, parts + 1);
            }
            previous = c;
        }
        emit(&piece[start..], Kind::Plain);
        parts += 1;
    }
    if parts > 1 {
        emit(name, Kind::Whole);
    }
}

#[rustfmt::skip]
pub fn is_stop_word(word: &str) -> bool {
    matches!(word,
        "a" | "about" | "after" | "all" | "also" | "am" | "an" | "and" | "any" | "are" | "as" | "at" | "be"
        | "because" | "been" | "before" | "being" | "both" | "but" | "by" | "can" | "could" | "did" | "do"
        | "does" | "doing" | "for" | "from" | "had" | "has" | "have" | "having" | "he" | "her" | "here" | "hers"
        | "him" | "his" | "how" | "i" | "if" | "in" | "into" | "is" | "it" | "its" | "just" | "me" | "my" | "of"
        | "on" | "or" | "our" | "she" | "should" | "so" | "some" | "such" | "than" | "that" | "the" | "their"
        | "them" | "then" | "there" | "these" | "they" | "this" | "those" | "to" | "too" | "us" | "very" | "was"
        | "we" | "were" | "what" | "when" | "where" | "which" | "while" | "who" | "whom" | "whose" | "why"
        | "will" | "with" | "would" | "you" | "your")
}
