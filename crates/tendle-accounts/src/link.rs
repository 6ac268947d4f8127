//! Links with which a person chooses a password. Each works once, and takes the place of the last.

use rusqlite::OptionalExtension;
use tendle_core::{Id, Moment, Owner, Result};
use tendle_store::database::key;

use crate::{Accounts, Hashed, secret};

tendle_core::words! {
    /// Also the first part of the link's path.
    pub enum Purpose {
        Setup = "setup",
        Invitation = "invitation",
        Reset = "reset",
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    pub purpose: Purpose,
    /// `None` for the first administrator, who has no account yet.
    pub owner: Option<Owner>,
    pub expires: Moment,
}

impl Accounts {
    /// Returns the path of the link.
    pub async fn make_link(&self, link: Link) -> Result<String> {
        let secret = secret::fresh();
        let owner = link.owner.map_or(0, |owner| key(owner.0));
        let values = (owner, secret::digest(&secret), link.purpose.as_str(), link.expires.0);
        let insert = "INSERT OR REPLACE INTO links VALUES (?, ?, ?, ?)";
        self.clerk.ask(move |sql| sql.execute(insert, values)).await?;
        Ok(format!("/{}/{secret}", link.purpose))
    }

    /// Looking does not use it up, since chat programs fetch the links that pass through them.
    pub async fn link(&self, purpose: Purpose, secret: &str, now: Moment) -> Result<Option<Link>> {
        let query =
            "SELECT owner, expires FROM links WHERE digest = ? AND purpose = ? AND expires > ?";
        let values = (secret::digest(secret), purpose.as_str(), now.0);
        let read = move |row: &rusqlite::Row| {
            let id = row.get::<_, i64>(0)?.cast_unsigned();
            Ok(Link {
                purpose,
                owner: (id != 0).then_some(Owner(Id(id))),
                expires: Moment(row.get(1)?),
            })
        };
        self.clerk.ask(move |sql| sql.query_row(query, values, read).optional()).await
    }

    /// What the account's link is for, if it has one that works.
    pub async fn open_link(&self, owner: Owner, now: Moment) -> Result<Option<Purpose>> {
        let query = "SELECT purpose FROM links WHERE owner = ? AND expires > ?";
        let values = (key(owner.0), now.0);
        let found = self
            .clerk
            .ask(move |sql| sql.query_row(query, values, |row| row.get::<_, String>(0)).optional());
        Ok(found.await?.and_then(|it| it.parse().ok()))
    }

    /// Uses a link up and sets the password, in one step. False if the link is gone.
    pub async fn redeem(&self, secret: &str, owner: Owner, password: Hashed) -> Result<bool> {
        let (digest, hashes) = (secret::digest(secret), self.passwords.hashes.clone());
        let work = move |sql: &rusqlite::Connection| {
            if sql.execute("DELETE FROM links WHERE digest = ?", [digest])? == 0 {
                return Ok(false);
            }
            sql.execute("DELETE FROM links WHERE owner = ?", [key(owner.0)])?;
            sql.execute(
                "INSERT OR REPLACE INTO passwords VALUES (?, ?)",
                (key(owner.0), &password.0),
            )?;
            // Here, so that it also happens when the browser has left.
            hashes.lock().insert(owner, password);
            Ok(true)
        };
        self.clerk.ask(work).await
    }

    pub async fn withdraw_setup_link(&self) -> Result<()> {
        self.withdraw_link(Owner(Id(0))).await
    }

    pub(crate) fn withdraw_link(&self, owner: Owner) -> impl Future<Output = Result<()>> + use<> {
        let delete = "DELETE FROM links WHERE owner = ?";
        self.clerk.ask(move |sql| sql.execute(delete, [key(owner.0)]).map(drop))
    }
}
