//! The label of a session, key or pool.

use std::{fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{Code, Error};

const MAX_LENGTH: usize = 128;

/// Matches `^[a-z0-9][a-z0-9_-]*$`, so it is safe in a path, a URL and a shell command.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(Arc<str>);

impl Name {
    /// The pool that covers every session of an owner.
    pub fn all() -> Self {
        Self("all".into())
    }

    /// The account of the Unix socket's user.
    pub fn local() -> Self {
        Self("local".into())
    }

    /// The nearest valid name to some text, such as a program's file name.
    pub fn resembling(text: &str) -> Self {
        let lower = text.to_ascii_lowercase();
        let words: Vec<_> =
            lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty()).collect();
        let joined = words.join("-");
        Self(if joined.is_empty() { "session" } else { &joined[..joined.len().min(32)] }.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Name {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
        let valid = text.len() <= MAX_LENGTH
            && text.bytes().next().is_some_and(plain)
            && text.bytes().all(|byte| plain(byte) || byte == b'_' || byte == b'-');
        if valid {
            return Ok(Self(text.into()));
        }
        Err(Error::new(
            Code::InvalidName,
            format!("'{text:.140}' is not a valid name"),
            format!(
                "use up to {MAX_LENGTH} lower-case letters, digits, '-' and '_', \
                 starting with a letter or digit"
            ),
        ))
    }
}

impl TryFrom<String> for Name {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_lower_case_words_are_names() {
        for good in ["a", "0", "a-b_c", &"x".repeat(128)] {
            assert_eq!(good.parse::<Name>().unwrap().as_str(), good);
        }
        for bad in ["", "-a", "A", "a b", "../a", "a\n", "é", &"x".repeat(129)] {
            assert_eq!(bad.parse::<Name>().unwrap_err().code, Code::InvalidName, "{bad:?}");
        }
    }

    #[test]
    fn any_text_resembles_a_valid_name() {
        assert_eq!(Name::resembling("_My Bot.py").as_str(), "my-bot-py");
        assert_eq!(Name::resembling("日本").as_str(), "session");
    }
}
