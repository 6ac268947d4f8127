//! Text as every front end shows it. What came from an agent or a provider cannot drive a terminal.

use crate::Money;

/// Drops escape sequences, and spells out any other control character.
pub fn safe(text: &str) -> String {
    literal(&anstream::adapter::strip_str(text).to_string())
}

/// For what a person is to decide on: nothing is dropped, so nothing can hide in an escape sequence.
pub fn literal(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    text.chars().for_each(|c| spell(c, &mut shown));
    shown
}

fn spell(c: char, into: &mut String) {
    let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if (c.is_control() && c != '\t') || reorders {
        into.extend(c.escape_default())
    } else {
        into.push(c)
    }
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

/// The beginning of a text, on one line.
pub fn brief(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().count() > 72 { format!("{line:.71}…") } else { line }
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_cannot_drive_the_terminal() {
        let text = "\x1b[31mred\x1b[0m\x1b]52;c;aGk=\x07\tok\rover\u{9b}2J\u{202e}日本";
        assert_eq!(super::safe(text), "red\tok\\rover\\u{9b}2J\\u{202e}日本");
    }
}
