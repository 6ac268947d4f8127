//! Reads what can be read of a message, as ACP's schema asks: a bad field or item spoils only itself.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, de::IgnoredAny};

#[derive(Deserialize)]
#[serde(untagged)]
enum Attempt<T> {
    Read(T),
    Failed(IgnoredAny),
}

impl<T> Attempt<T> {
    fn ok(self) -> Option<T> {
        if let Self::Read(it) = self { Some(it) } else { None }
    }
}

pub fn or_none<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    Attempt::deserialize(deserializer).map(Attempt::ok)
}

pub struct Items<T> {
    pub read: Vec<T>,
    pub has_gaps: bool,
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Items<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let all: Option<Vec<Attempt<T>>> = or_none(deserializer)?;
        let count = all.as_ref().map(Vec::len);
        let read: Vec<_> = all.into_iter().flatten().filter_map(Attempt::ok).collect();
        Ok(Self { has_gaps: count != Some(read.len()), read })
    }
}

/// JavaScript writes half of a surrogate pair where it has cut a string. That becomes U+FFFD.
pub fn whole_characters(json: &str) -> Cow<'_, str> {
    const ESCAPE_BYTES: usize = 6;
    let unit =
        |at| u16::from_str_radix(json.get(at..at + ESCAPE_BYTES)?.strip_prefix("\\u")?, 16).ok();
    let (mut mended, mut next) = (Cow::from(json), 0);
    for (at, _) in json.match_indices('\\') {
        if at < next {
            continue;
        }
        next = at + 2;
        match unit(at) {
            Some(0xd800..0xdc00) if matches!(unit(at + ESCAPE_BYTES), Some(0xdc00..0xe000)) => {
                next = at + 2 * ESCAPE_BYTES
            }
            Some(0xd800..0xe000) => mended.to_mut().replace_range(next..at + ESCAPE_BYTES, "fffd"),
            _ => {}
        }
    }
    mended
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_half_a_character_is_replaced() {
        let mended = super::whole_characters(r#""\ud83d\ud83d\ude00\uDE00 \\ud83d \u00e9\ud83d""#);
        let text: String = serde_json::from_str(&mended).unwrap();
        assert_eq!(text, "\u{fffd}😀\u{fffd} \\ud83d é\u{fffd}");
    }
}
