//! The servers that the user has signed in to.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tendle_core::Result;

use crate::{home::Home, kept, server::Address};

pub const FILE: &str = "logins.json";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Logins {
    /// That of the last login, until its logout.
    pub default: Option<String>,
    pub servers: BTreeMap<String, Login>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Login {
    pub account: String,
    pub token: String,
}

impl Logins {
    pub fn read(home: &Home) -> Result<Self> {
        kept::read(home, FILE)
    }

    pub fn of(&self, address: &Address) -> Option<&Login> {
        self.servers.get(&address.to_string())
    }

    /// Makes it the default. Returns the login that it replaces.
    pub fn add(home: &Home, address: &Address, login: Login) -> Result<Option<Login>> {
        kept::change(home, FILE, |logins: &mut Self| {
            logins.default = Some(address.to_string());
            logins.servers.insert(address.to_string(), login)
        })
    }

    /// No other server becomes the default: it would be sent work that was never meant for it.
    pub fn remove(home: &Home, address: &Address) -> Result<()> {
        kept::change(home, FILE, |logins: &mut Self| {
            logins.default.take_if(|default| *default == address.to_string());
            logins.servers.remove(&address.to_string());
        })
    }
}
