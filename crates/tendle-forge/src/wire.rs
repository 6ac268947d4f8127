//! The JSON that several calls share.

use serde::{Deserialize, Deserializer};
use tendle_core::Moment;

use crate::Author;

/// The id of the user that Gitea's and Forgejo's workflows act as.
const ACTIONS: i64 = -2;
/// Both forges show a deleted account under this name, which nobody can take.
pub const GHOST: &str = "ghost";

/// For a field that may be null.
pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

#[derive(Deserialize)]
pub struct User {
    pub login: String,
    #[serde(default)]
    id: i64,
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl User {
    pub fn is_app(&self) -> bool {
        self.kind.as_deref() == Some("Bot")
    }

    fn is_bot(&self) -> bool {
        let login = self.login.to_lowercase();
        let is_so_named = ["[bot]", "-bot", "_bot"].iter().any(|end| login.ends_with(end));
        self.is_app() || self.id == ACTIONS || login == "bot" || is_so_named
    }
}

/// What issues, comments and reviews have in common.
#[derive(Deserialize)]
pub struct Writing {
    user: Option<User>,
    #[serde(default, deserialize_with = "or_default")]
    pub body: String,
    #[serde(default, deserialize_with = "or_default")]
    original_author: String,
    created_at: Option<String>,
    submitted_at: Option<String>,
}

impl Writing {
    /// Gitea may credit what it imported to whoever ran the import.
    pub fn user(&self) -> Option<&User> {
        self.user.as_ref().filter(|_| self.original_author.is_empty())
    }

    pub fn author(&self) -> Author {
        match self.user() {
            Some(user) => Author { login: user.login.clone(), is_bot: user.is_bot() },
            None => Author { login: GHOST.into(), is_bot: false },
        }
    }

    pub fn time(&self) -> Option<Moment> {
        self.submitted_at.as_ref().or(self.created_at.as_ref())?.parse().ok()
    }
}

#[derive(Deserialize)]
pub struct Remark {
    pub id: u64,
    #[serde(flatten)]
    pub writing: Writing,
}

#[derive(Deserialize)]
pub struct Repository {
    pub owner: User,
    #[serde(default)]
    pub archived: bool,
    #[serde(default, deserialize_with = "or_default")]
    pub permissions: Permissions,
    /// Which merge methods it allows, among much else.
    #[serde(flatten)]
    pub settings: serde_json::Map<String, serde_json::Value>,
}

#[derive(Default, Deserialize)]
pub struct Permissions {
    pub push: bool,
}
