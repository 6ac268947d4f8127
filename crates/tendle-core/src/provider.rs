//! Model providers, their keys, and the variables through which SDKs find them.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

crate::words! {
    pub enum Provider {
        Anthropic = "anthropic",
        OpenAi = "openai",
        Gemini = "gemini",
        OpenRouter = "openrouter",
    }
}

/// Holds an Anthropic credential that goes in `Authorization` rather than in `x-api-key`.
pub const BEARER_VARIABLE: &str = "ANTHROPIC_AUTH_TOKEN";

impl Provider {
    pub fn default_base_url(self) -> &'static str {
        match self {
            Self::Anthropic => "https://api.anthropic.com",
            Self::OpenAi => "https://api.openai.com/v1",
            Self::Gemini => "https://generativelanguage.googleapis.com",
            Self::OpenRouter => "https://openrouter.ai/api/v1",
        }
    }

    /// The variables that may hold a key, in the order that the official SDK prefers them.
    pub fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::Anthropic => &["ANTHROPIC_API_KEY", BEARER_VARIABLE],
            Self::OpenAi => &["OPENAI_API_KEY", "CODEX_API_KEY"],
            Self::Gemini => &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
            Self::OpenRouter => &["OPENROUTER_API_KEY"],
        }
    }

    /// The one of those that always holds the stand-in key.
    pub fn stand_in_variable(self) -> &'static str {
        if self == Self::Gemini { "GEMINI_API_KEY" } else { self.key_variables()[0] }
    }

    /// The variables that may hold a base URL. The first is the official one.
    pub fn url_variables(self) -> &'static [&'static str] {
        match self {
            Self::Anthropic => &["ANTHROPIC_BASE_URL"],
            Self::OpenAi => &["OPENAI_BASE_URL", "OPENAI_API_BASE"],
            Self::Gemini => &["GOOGLE_GEMINI_BASE_URL"],
            Self::OpenRouter => &["OPENROUTER_BASE_URL"],
        }
    }

    /// Whether `name` holds some provider's key or base URL.
    pub fn owns_variable(name: &str) -> bool {
        let mut providers = Self::ALL.iter();
        providers.any(|each| {
            each.key_variables().contains(&name) || each.url_variables().contains(&name)
        })
    }

    /// The part of the API's paths that SDKs expect in the base URL.
    pub fn base_path(self) -> &'static str {
        match self {
            Self::OpenAi | Self::OpenRouter => "/v1",
            Self::Anthropic | Self::Gemini => "",
        }
    }
}

/// Text that never appears in debug output.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("****")
    }
}

/// A secret, and the only address that it is sent to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Credential {
    pub provider: Provider,
    pub base_url: String,
    /// `None` for a server that asks for no key.
    pub secret: Option<Secret>,
    /// Sends the secret in `Authorization`, whatever the provider's usual header is.
    #[serde(default)]
    pub bearer: bool,
}
