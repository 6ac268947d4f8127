//! Who the token is, and who may write to the repository.

use std::{collections::BTreeMap, time::Duration};

use serde::Deserialize;
use tendle_core::Result;

use crate::{
    Forge, Kind,
    address::encode,
    wire::{GHOST, Repository, User, or_default},
};

/// How long a refusal that changes with someone's rights is believed.
pub const AN_HOUR: Duration = Duration::from_secs(3600);

#[derive(Deserialize)]
struct Permission {
    permission: String,
}

#[derive(Deserialize)]
struct Team {
    id: u64,
    permission: String,
    #[serde(default, deserialize_with = "or_default")]
    units_map: BTreeMap<String, String>,
}

impl Team {
    fn can_push(&self) -> bool {
        matches!(self.permission.as_str(), "admin" | "owner")
            || self.units_map.get("repo.code").is_some_and(|it| is_write(it))
    }
}

impl Forge {
    /// Fails unless the token is good and may push to the repository.
    pub fn check_access(&self) -> Result<()> {
        let reply = self.fetch(&self.url(""))?;
        // A private repository is hidden from a token that may not read it.
        if reply.status == 404 {
            return Err(self.bad_token("it cannot see the repository, if there is one".into()));
        }
        let repository: Repository = self.read(&reply)?;
        // `permissions` describes a user, and an app's installation is none.
        let is_user = self.login()?.is_some();
        if repository.archived {
            Err(self.bad_token("the repository is archived".into()))
        } else if is_user && !repository.permissions.push {
            Err(self.bad_token("its user may not push to the repository".into()))
        } else {
            Ok(())
        }
    }

    /// False for an unknown user, and for one who may only read or triage.
    pub fn can_write(&self, login: &str) -> Result<bool> {
        if login.is_empty() || login.eq_ignore_ascii_case(GHOST) {
            return Ok(false);
        }
        let url = self.url(&format!("/collaborators/{}/permission", encode(login)));
        let reply = self.fetch_sparingly(&url, AN_HOUR)?;
        match (reply.status, self.place.kind) {
            (404, _) => Ok(false),
            (403, Kind::Gitea) => self.infer_write(login),
            _ => Ok(is_write(&self.read::<Permission>(&reply)?.permission)),
        }
    }

    /// Gitea tells only an admin about others' rights, but tells anyone who can be assigned.
    /// Those are the writers, and also the members of some teams that cannot push.
    fn infer_write(&self, login: &str) -> Result<bool> {
        let has = |users: &[User]| users.iter().any(|it| it.login.eq_ignore_ascii_case(login));
        if !has(&self.get::<Vec<User>>("/assignees")?) {
            return Ok(false);
        }
        let reply = self.fetch(&self.url("/teams"))?;
        // The owner is a person, who has no teams.
        if reply.status == 405 {
            return Ok(true);
        }
        let mut may_only_read = false;
        for team in self.read::<Option<Vec<Team>>>(&reply)?.unwrap_or_default() {
            let list = self.list_at(&format!("{}/teams/{}/members", self.place.api, team.id));
            let is_member = self.all_if_shown(list, AN_HOUR)?.map(|members| has(&members));
            match (team.can_push(), is_member) {
                (true, Some(true)) => return Ok(true),
                (false, Some(true) | None) => may_only_read = true,
                _ => {}
            }
        }
        Ok(!may_only_read)
    }

    /// The token's user. The token of a GitHub app's installation has none.
    pub(crate) fn login(&self) -> Result<Option<String>> {
        let url = format!("{}/user", self.place.api);
        let reply = match self.place.kind {
            Kind::GitHub => self.fetch_sparingly(&url, AN_HOUR * 24)?,
            Kind::Gitea => self.fetch(&url)?,
        };
        if self.place.kind == Kind::GitHub && reply.status == 403 {
            if reply.message().contains("integration") {
                return Ok(None);
            }
            // Any other refusal may pass, and must not be believed for a day.
            return Ok(Some(self.read::<User>(&self.fetch(&url)?)?.login));
        }
        Ok(Some(self.read::<User>(&reply)?.login))
    }
}

fn is_write(permission: &str) -> bool {
    matches!(permission, "write" | "maintain" | "admin" | "owner")
}
