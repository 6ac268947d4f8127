//! Text as every front end shows it. What came from an agent or a provider cannot drive a terminal.

use crate::Money;

/// Drops escape sequences, and spells out any other control character.
pub fn safe(text: &str) -> String {
    literal(&anstream::adapter::strip_str(text).to_string())
}

/// Drops nothing, so that nothing can hide in an escape sequence.
pub fn literal(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    text.chars().for_each(|c| spell(c, &mut shown));
    shown
}

/// For what a person is to decide on. It also spells out what has no shape or passes for a space,
/// since `ls \u{200b}# ; rm x` would read as a command and a comment.
pub fn exact(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unseen(c) { shown.extend(c.escape_default()) } else { spell(c, &mut shown) }
    }
    shown
}

fn is_unseen(c: char) -> bool {
    // Unicode's Default_Ignorable_Code_Point, and the blank of Braille.
    let is_blank = matches!(c,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}'..='\u{1160}' | '\u{17b4}'..='\u{17b5}'
        | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{206f}' | '\u{2800}'
        | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}'
        | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}');
    // The rest of the category Cf.
    let is_format = matches!(c,
        '\u{600}'..='\u{605}' | '\u{6dd}' | '\u{70f}' | '\u{890}'..='\u{891}' | '\u{8e2}'
        | '\u{110bd}' | '\u{110cd}' | '\u{13430}'..='\u{1343f}');
    is_blank || is_format || (c.is_whitespace() && !c.is_ascii())
}

/// Control characters, and those that reorder the text around them.
pub fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn spell(c: char, into: &mut String) {
    if is_active(c) && c != '\t' { into.extend(c.escape_default()) } else { into.push(c) }
}

/// Dollars from the API. Unknown is not zero, and a sum that lacks some calls says so.
pub fn cost(micros: Option<u64>, unpriced_calls: u64) -> String {
    match (micros.map(Money::from_micros), unpriced_calls) {
        (None, 0) => "-".into(),
        (None, _) => "unknown".into(),
        (Some(money), 0) => money.to_string(),
        (Some(money), _) => format!("{money} or more"),
    }
}

/// Such as "12 bytes" and "1.5 MiB".
pub fn size(bytes: u64) -> String {
    let units = [("TiB", 1_u64 << 40), ("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];
    match units.into_iter().find(|(_, unit)| bytes >= *unit) {
        Some((name, unit)) => format!("{:.1} {name}", bytes as f64 / unit as f64),
        None => counted(bytes, "byte"),
    }
}

/// Such as "1 turn" and "2 turns".
pub fn counted(count: u64, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

/// At most `most` bytes of `text`, and a mark if that is not all.
pub fn cut(text: &str, most: usize) -> String {
    match text.len() > most {
        true => format!("{}…", &text[..text.floor_char_boundary(most)]),
        false => text.into(),
    }
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The beginning of a text, on one line.
pub fn brief(text: &str) -> String {
    let line = one_line(text);
    if line.chars().count() > 72 { format!("{line:.71}…") } else { line }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_request_hides_no_character() {
        let text = "ls \u{200b}#\u{a0}\u{e0041}\x1b[8m; rm é日本";
        assert_eq!(super::exact(text), "ls \\u{200b}#\\u{a0}\\u{e0041}\\u{1b}[8m; rm é日本");
    }

    #[test]
    fn text_cannot_drive_the_terminal() {
        let text = "\x1b[31mred\x1b[0m\x1b]52;c;aGk=\x07\tok\rover\u{9b}2J\u{202e}日本";
        assert_eq!(super::safe(text), "red\tok\\rover\\u{9b}2J\\u{202e}日本");
    }
}
