//! The hidden last line by which we know our own comments and issues again.

use tendle_core::Result;

use crate::{Forge, wire::Writing};

const START: &str = "<!-- tendle:";
/// GitHub takes 65,536 characters.
const LONGEST_BODY: usize = 65_000;

pub struct Marker(String);

impl Marker {
    pub fn of(text: &str) -> Self {
        Self(format!("{START}{} -->", &blake3::hash(text.trim().as_bytes()).to_hex()[..32]))
    }

    pub fn sign(&self, body: &str) -> String {
        format!("{}\n\n{}", fit(body.trim_end()), self.0)
    }

    /// Anywhere, since a person may have added to the text.
    pub fn is_in(&self, body: &str) -> bool {
        body.lines().any(|line| line.trim_end() == self.0)
    }
}

pub fn fit(body: &str) -> &str {
    body.char_indices().nth(LONGEST_BODY).map_or(body, |(end, _)| &body[..end])
}

/// The text before its marker. A quoted marker does not start its line, and so is none.
pub fn unsigned(body: &str) -> Option<&str> {
    let (text, last) = body.trim_end().rsplit_once('\n').unwrap_or(("", body.trim_end()));
    let hash = last.strip_prefix(START)?.strip_suffix(" -->")?;
    hash.bytes().all(|byte| byte.is_ascii_hexdigit()).then(|| text.trim_end())
}

/// Whose markers count.
pub enum Signer {
    Login(String),
    /// An app's token cannot ask for its name, and learns it only by writing something.
    SomeApp,
}

impl Signer {
    pub fn wrote(&self, writing: &Writing) -> bool {
        writing.user().is_some_and(|user| match self {
            Self::Login(login) => user.login.eq_ignore_ascii_case(login),
            Self::SomeApp => user.is_app(),
        })
    }
}

impl Forge {
    pub(crate) fn signer(&self) -> Result<Signer> {
        let login = self.login()?.or_else(|| self.cache.get("app"));
        Ok(login.map_or(Signer::SomeApp, Signer::Login))
    }

    pub(crate) fn learn_signer(&self, ours: &Writing) {
        if let Some(app) = ours.user().filter(|user| user.is_app()) {
            self.cache.put("app", &app.login);
        }
    }
}
