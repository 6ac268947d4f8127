//! Takes secrets out of a report: those that this machine holds, and whatever looks like one.

use serde_json::Value;
use tendle_client::logins::Logins;
use tendle_engine::secrets;

use crate::{caller::Caller, home::Home};

pub const MASK: &str = "****";
/// Masking a shorter one would blot out ordinary words and numbers.
const MIN_SECRET_BYTES: usize = 6;
const TELLING_WORDS: [&str; 13] = [
    "key",
    "apikey",
    "token",
    "secret",
    "secrets",
    "password",
    "passwd",
    "pass",
    "passphrase",
    "auth",
    "credential",
    "credentials",
    "webhook",
];

pub struct Redactor {
    /// Longest first, so that one which holds another goes whole.
    known: Vec<String>,
}

/// Whether a variable or a flag of this name is likely to hold a secret.
fn is_telling(name: &str) -> bool {
    let name = name.to_lowercase();
    name.split(|c: char| !c.is_alphanumeric()).any(|word| TELLING_WORDS.contains(&word))
        || name.ends_with("password")
        || name.ends_with("token")
}

impl Redactor {
    /// `named` are variables that a session's config treats as its own.
    pub fn new(home: &Home, named: &[String], values: Vec<String>) -> Self {
        let variables = Caller::new(home).variables.into_iter();
        let variables = variables.filter(|(name, _)| is_telling(name) || named.contains(name));
        let logins = Logins::read(home).unwrap_or_default().servers.into_values();
        let stored = secrets::read(&home.0).unwrap_or_default().into_iter();
        let all = variables
            .map(|(_, value)| value)
            .chain(logins.map(|login| login.token))
            .chain(stored.filter_map(|(_, value)| value.as_str().map(Into::into)))
            .chain(values);
        // Logs are by the line, so a secret of several is looked for line by line.
        let lines =
            |value: String| value.lines().map(|line| line.trim().to_owned()).collect::<Vec<_>>();
        let mut known: Vec<_> =
            all.flat_map(lines).filter(|it| it.len() >= MIN_SECRET_BYTES).collect();
        known.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self { known }
    }

    pub fn text(&self, text: &mut String) {
        for secret in &self.known {
            if text.contains(secret) {
                *text = text.replace(secret, MASK);
            }
        }
        tendle_memory::mask::mask(text);
    }

    pub fn document(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.text(text),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.document(field)),
            Value::Array(items) => {
                // In a command, a secret is the word after its flag.
                let mut follows_flag = false;
                for item in items {
                    let is_flag = item.as_str().is_some_and(|word| {
                        word.starts_with("--") && !word.contains(['=', ' ']) && is_telling(word)
                    });
                    match std::mem::replace(&mut follows_flag, is_flag) && !is_flag {
                        true => *item = MASK.into(),
                        false => self.document(item),
                    }
                }
            }
            _ => {}
        }
    }
}
