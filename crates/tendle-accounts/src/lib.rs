//! How people prove who they are to a team's server, and the record of what they then did.
//!
//! The accounts themselves are the engine's. This crate has their passwords, links and tokens, none
//! of which is stored in a form that can be used. It has no clock: each call is told the time.

mod audit;
mod clerk;
pub mod device;
pub mod limit;
mod link;
mod password;
mod secret;
#[cfg(test)]
mod tests;
mod ticket;
mod token;

use std::{path::Path, sync::Arc};

pub use audit::KEPT_FOR_EACH;
pub use link::{Link, Purpose};
use parking_lot::Mutex;
pub use password::{Hashed, MIN_PASSWORD_CHARS};
use tendle_core::{Owner, Result};
use tendle_store::database;
pub use ticket::{TICKET_LIFE, Tickets};
pub use token::{LOGIN_LIFE, Reach, Token};

pub const DATABASE: &str = "accounts.db";
const MIGRATIONS: &[&str] =
    &[include_str!("../migrations/1.sql"), include_str!("../migrations/2.sql")];

pub struct Accounts {
    clerk: clerk::Clerk,
    passwords: password::Passwords,
    tokens: Mutex<token::Tokens>,
    unwritten: Arc<Mutex<Vec<audit::Unwritten>>>,
    pub devices: Mutex<device::Devices>,
    pub limits: Mutex<limit::Limits>,
    pub tickets: Mutex<Tickets>,
}

impl Accounts {
    pub fn open(directory: &Path) -> Result<Self> {
        let sql = database::open(&directory.join(DATABASE), MIGRATIONS)?;
        Ok(Self {
            passwords: password::Passwords::load(&sql).map_err(database::failure)?,
            tokens: Mutex::new(token::load(&sql).map_err(database::failure)?),
            clerk: clerk::Clerk::start(sql)?,
            unwritten: Arc::default(),
            devices: Mutex::default(),
            limits: Mutex::default(),
            tickets: Mutex::default(),
        })
    }

    /// Ends every way in that an account has been given, apart from its password.
    pub async fn revoke_all(&self, owner: Owner) -> Result<()> {
        self.devices.lock().withdraw(owner);
        self.tickets.lock().withdraw(owner);
        let tokens = self.revoke_where(|token| token.owner == owner);
        let link = self.withdraw_link(owner);
        tokens.await.and(link.await)
    }

    /// Ends the tokens of an account's browsers, and the links that would make more.
    pub async fn revoke_consoles(&self, owner: Owner) -> Result<()> {
        self.tickets.lock().withdraw(owner);
        self.revoke_where(|token| token.owner == owner && token.reach == Reach::Console).await
    }

    /// Waits until everything so far is on disk.
    pub async fn flush(&self) -> Result<()> {
        self.clerk.ask(|_| Ok(())).await
    }
}
