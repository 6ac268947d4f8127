//! Bearer tokens. Every request looks one up, so all are in memory, by their digest.

use std::{collections::HashMap, sync::Arc, time::Duration};

use rusqlite::Connection;
use tendle_core::{Code, Error, Id, Moment, Name, Owner, Result};
use tendle_store::database::{key, rows};
use tokio::sync::watch;

use crate::{
    Accounts,
    secret::{self, Digest},
};

/// Lets a scanner of repositories and logs recognise one.
const PREFIX: &str = "tendle_";
pub const LOGIN_LIFE: Duration = Duration::from_secs(90 * 86_400);
/// Of each kind, for one account.
pub(crate) const MAX_TOKENS: usize = 50;

pub type Tokens = HashMap<Digest, Arc<Token>>;

/// What a token can do of all that its account can.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    Everything,
    Credit,
    Console,
}

#[derive(Debug)]
pub struct Token {
    pub id: Id,
    pub owner: Owner,
    /// `None` for one that came from signing in.
    pub name: Option<Name>,
    pub created: Moment,
    pub expires: Moment,
    pub reach: Reach,
    is_revoked: watch::Sender<bool>,
}

impl Token {
    pub(crate) fn is_revoked(&self) -> bool {
        *self.is_revoked.borrow()
    }

    /// Resolves when it is revoked or expires.
    pub async fn ended(&self, now: Moment) {
        let mut is_revoked = self.is_revoked.subscribe();
        let _ = tokio::time::timeout(self.expires.since(now), is_revoked.wait_for(|is| *is)).await;
    }
}

pub fn load(sql: &Connection) -> rusqlite::Result<Tokens> {
    let query = "SELECT digest, id, owner, name, created, expires, is_for_credit, is_for_console FROM tokens";
    let tokens = rows(sql, query, [], |row| {
        let id = |column| row.get(column).map(|id: i64| Id(id.cast_unsigned()));
        let token = Token {
            id: id(1)?,
            owner: Owner(id(2)?),
            name: row
                .get::<_, Option<String>>(3)?
                .map(|name| name.parse().unwrap_or_else(|_| Name::resembling(&name))),
            created: Moment(row.get(4)?),
            expires: Moment(row.get(5)?),
            reach: match (row.get(6)?, row.get(7)?) {
                (true, _) => Reach::Credit,
                (_, true) => Reach::Console,
                _ => Reach::Everything,
            },
            is_revoked: watch::Sender::new(false),
        };
        Ok((row.get(0)?, Arc::new(token)))
    })?;
    Ok(tokens.into_iter().collect())
}

impl Accounts {
    /// It may have expired, which its holder is to be told.
    pub fn token(&self, secret: &str) -> Option<Arc<Token>> {
        self.tokens.lock().get(&secret::digest(secret)).cloned()
    }

    /// Those that have not expired, oldest first.
    pub fn tokens(&self, owner: Option<Owner>, now: Moment) -> Vec<Arc<Token>> {
        let is_wanted =
            |token: &&Arc<Token>| token.expires > now && owner.is_none_or(|it| it == token.owner);
        let mut tokens: Vec<_> = self.tokens.lock().values().filter(is_wanted).cloned().collect();
        tokens.sort_by_key(|token| (token.created, token.id));
        tokens
    }

    /// Returns the secret, this once.
    pub async fn issue(
        &self,
        owner: Owner,
        name: Option<Name>,
        life: Duration,
        reach: Reach,
        now: Moment,
    ) -> Result<(String, Arc<Token>)> {
        let displaced = self.make_room(owner, name.as_ref(), reach, now)?;
        let cleared = self.revoke_where(|token| displaced.contains(&token.id));
        let secret = format!("{PREFIX}{}", secret::fresh());
        let (digest, id) = (secret::digest(&secret), Id(u64::from_le_bytes(secret::random())));
        let expires = now.plus(life);
        let values = (
            digest,
            key(id),
            key(owner.0),
            name.as_ref().map(Name::to_string),
            now.0,
            expires.0,
            reach == Reach::Credit,
            reach == Reach::Console,
        );
        let is_revoked = watch::Sender::new(false);
        let token = Arc::new(Token { id, owner, name, created: now, expires, reach, is_revoked });
        // In memory first, where a revocation during the write finds it.
        self.tokens.lock().insert(digest, token.clone());
        let insert = "INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
        let stored = self.clerk.ask(move |sql| sql.execute(insert, values));
        if let Err(error) = cleared.await.and(stored.await) {
            self.tokens.lock().remove(&digest);
            return Err(error);
        }
        Ok((secret, token))
    }

    /// The tokens that give way to a new one. Signing in always works, and a script never breaks.
    fn make_room(
        &self,
        owner: Owner,
        name: Option<&Name>,
        reach: Reach,
        now: Moment,
    ) -> Result<Vec<Id>> {
        let tokens = self.tokens.lock();
        let kind = |name: Option<&Name>, reach| (name.is_some(), reach == Reach::Console);
        let is_alike = |it: &&Arc<Token>| {
            it.owner == owner && kind(it.name.as_ref(), it.reach) == kind(name, reach)
        };
        let mut alike: Vec<_> = tokens.values().filter(is_alike).collect();
        alike.sort_by_key(|token| token.expires);
        if let Some(name) = name {
            let valid = || alike.iter().filter(|token| token.expires > now);
            if valid().any(|token| token.name.as_ref() == Some(name)) {
                let hint = format!("choose another name, or run `tendle token revoke {name}`");
                return Err(Error::new(
                    Code::DuplicateName,
                    format!("there is a token {name} already"),
                    hint,
                ));
            }
            if valid().count() >= MAX_TOKENS {
                let message = format!("an account has at most {MAX_TOKENS} named tokens");
                return Err(Error::new(
                    Code::LimitReached,
                    message,
                    "run `tendle token revoke NAME`",
                ));
            }
        }
        let excess = (alike.len() + 1).saturating_sub(MAX_TOKENS);
        Ok(alike[..excess].iter().map(|token| token.id).collect())
    }

    pub async fn revoke(&self, id: Id) -> Result<()> {
        self.revoke_where(|token| token.id == id).await
    }

    /// Takes effect at once. The future says when that is on disk.
    pub(crate) fn revoke_where<Test: Fn(&Token) -> bool>(
        &self,
        is_meant: Test,
    ) -> impl Future<Output = Result<()>> + use<Test> {
        let mut tokens = self.tokens.lock();
        let revoked = tokens.extract_if(|_, token| is_meant(token)).map(|(digest, token)| {
            token.is_revoked.send_replace(true);
            digest
        });
        let digests: Vec<_> = revoked.collect();
        self.clerk.ask(move |sql| {
            let mut delete = sql.prepare_cached("DELETE FROM tokens WHERE digest = ?")?;
            digests.iter().try_for_each(|digest| delete.execute([digest]).map(drop))
        })
    }
}
