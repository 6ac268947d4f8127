//! Passwords, hashed by Argon2id with 19 MiB and two passes.

use std::{collections::HashMap, sync::Arc};

use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use parking_lot::Mutex;
use rusqlite::Connection;
use tendle_core::{Code, Context, Error, Id, Owner, Result};
use tendle_store::database::{key, rows};
use tokio::sync::Semaphore;

use crate::Accounts;

pub const MIN_PASSWORD_CHARS: usize = 12;
const MAX_PASSWORD_CHARS: usize = 256;
/// Each takes a processor and its memory, which the sessions need too.
const HASHES_AT_ONCE: usize = 2;

#[derive(Clone, PartialEq)]
pub struct Hashed(pub(crate) String);

pub struct Passwords {
    pub hashes: Arc<Mutex<HashMap<Owner, Hashed>>>,
    turns: Arc<Semaphore>,
}

impl Passwords {
    pub fn load(sql: &Connection) -> rusqlite::Result<Self> {
        let hashes = rows(sql, "SELECT owner, hash FROM passwords", [], |row| {
            Ok((Owner(Id(row.get::<_, i64>(0)?.cast_unsigned())), Hashed(row.get(1)?)))
        })?;
        let turns = Arc::new(Semaphore::new(HASHES_AT_ONCE));
        Ok(Self { hashes: Arc::new(Mutex::new(hashes.into_iter().collect())), turns })
    }

    async fn aside<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        // The thread holds the turn, since it goes on when the client leaves.
        let turn = self.turns.clone().acquire_owned().await;
        let done = tokio::task::spawn_blocking(move || (work(), turn).0);
        done.await.doing("hash the password")
    }
}

fn hash(password: &str) -> Hashed {
    let hash = Argon2::default().hash_password(password.as_bytes());
    Hashed(hash.expect("the parameters are fixed and the password is short").to_string())
}

fn matches(password: &str, hashed: &Hashed) -> bool {
    PasswordHash::new(&hashed.0)
        .is_ok_and(|hash| Argon2::default().verify_password(password.as_bytes(), &hash).is_ok())
}

impl Accounts {
    /// Refuses a password that is too short or too long.
    pub async fn hash_password(&self, password: String) -> Result<Hashed> {
        if !(MIN_PASSWORD_CHARS..=MAX_PASSWORD_CHARS).contains(&password.chars().count()) {
            let message =
                format!("a password has {MIN_PASSWORD_CHARS} to {MAX_PASSWORD_CHARS} characters");
            return Err(Error::new(Code::InvalidValue, message, "choose another"));
        }
        self.passwords.aside(move || hash(&password)).await
    }

    pub fn password(&self, owner: Owner) -> Option<Hashed> {
        self.passwords.hashes.lock().get(&owner).cloned()
    }

    /// Also revokes whatever `old` was used to get. False if that is no longer the password.
    pub async fn change_password(&self, owner: Owner, old: Hashed, new: Hashed) -> Result<bool> {
        let hashes = self.passwords.hashes.clone();
        let swap = move |sql: &Connection| {
            let update = "UPDATE passwords SET hash = ? WHERE owner = ? AND hash = ?";
            let is_changed = sql.execute(update, (&new.0, key(owner.0), &old.0))? == 1;
            // One that is being reset has left the memory already.
            if is_changed && let Some(kept) = hashes.lock().get_mut(&owner) {
                *kept = new;
            }
            Ok(is_changed)
        };
        let is_changed = self.clerk.ask(swap).await?;
        if is_changed {
            self.revoke_all(owner).await?;
        }
        Ok(is_changed)
    }

    pub fn has_password(&self, owner: Owner) -> bool {
        self.passwords.hashes.lock().contains_key(&owner)
    }

    /// Takes as long for an account that does not exist, or has no password, as for any other.
    pub async fn is_password(&self, owner: Option<Owner>, password: String) -> Result<bool> {
        let current = || self.password(owner?);
        let before = current();
        let stored = before.clone();
        let check = move || match stored {
            Some(stored) => matches(&password, &stored),
            None => std::hint::black_box(hash(&password)).0.is_empty(),
        };
        // It may have been reset meanwhile.
        Ok(self.passwords.aside(check).await? && current() == before)
    }

    /// Also revokes whatever the password was used to get.
    pub async fn forget_password(&self, owner: Owner) -> Result<()> {
        self.passwords.hashes.lock().remove(&owner);
        let hashes = self.passwords.hashes.clone();
        let forgotten = self.clerk.ask(move |sql| {
            // Again, for a link that was in the queue to be redeemed.
            hashes.lock().remove(&owner);
            sql.execute("DELETE FROM passwords WHERE owner = ?", [key(owner.0)])
        });
        self.revoke_all(owner).await.and(forgotten.await.map(drop))
    }
}
