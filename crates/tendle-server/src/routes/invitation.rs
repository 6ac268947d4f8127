//! Links with which a person chooses a password.

use std::time::Duration;

use tendle_accounts::Purpose;
use tendle_api::{
    Version,
    audit::Action,
    invitation::{Invite, Link},
};
use tendle_core::{Code, Error, Name, Owner, Result};

use super::Shared;
use crate::{
    Server,
    entrance::{audit::Witness, now},
    extract::{Admin, Json, Named},
    reply::{Reply, document},
    table::{Answer, Table},
};

const INVITATION_LIFE: Duration = Duration::from_secs(7 * 86_400);
const RESET_LIFE: Duration = Duration::from_secs(86_400);

pub fn table() -> Table {
    Table::new("Team", 2)
        .post("/v1/invitations", invite, "Make an account, and the link for its password")
        .post(
            "/v1/accounts/{account}/reset-password",
            reset_password,
            "End an account's password and tokens, and make a link for a new one",
        )
}

pub(super) fn disabled(name: &Name) -> Error {
    let hint = format!("run `tendle account enable {name}` first");
    Error::new(Code::WrongState, format!("the account {name} is disabled"), hint)
}

async fn link(
    server: &Server,
    url: String,
    purpose: Purpose,
    account: (Owner, Name),
    life: Duration,
) -> Result<Link> {
    let link = tendle_accounts::Link { purpose, owner: Some(account.0), expires: now().plus(life) };
    let path = server.entrance.accounts()?.make_link(link).await?;
    let expires_at = link.expires.to_string();
    Ok(Link { schema_version: Version, account: account.1, link: url + &path, expires_at })
}

/// The account exists from now on, so it can be given limits and credit before its person comes.
async fn invite(
    server: Shared,
    _: Admin,
    witness: Witness,
    invite: Json<Invite>,
) -> Reply<impl Answer> {
    let Invite { name, is_admin, seconds } = invite.0;
    let (url, accounts) = (server.entrance.url().await?, server.entrance.accounts()?);
    let owner = match server.engine.account_named(&name) {
        Ok(account) if account.is_disabled => return Err(disabled(&name).into()),
        // An invitation that was never accepted can be made again.
        Ok(account) if account.is_admin == is_admin && !accounts.has_password(account.id) => {
            account.id
        }
        Ok(_) => {
            let hint =
                format!("choose another name, or run `tendle account reset-password {name}`");
            let message = format!("there is an account {name} already");
            return Err(Error::new(Code::DuplicateName, message, hint).into());
        }
        Err(_) => server.engine.create_account(name.clone(), is_admin).await?.id,
    };
    witness.saw(
        Action::Invited,
        format!("{name}{}", if is_admin { ", as an administrator" } else { "" }),
    );
    let life = seconds.map_or(INVITATION_LIFE, Duration::from_secs).min(INVITATION_LIFE);
    document(link(&server, url, Purpose::Invitation, (owner, name), life).await)
}

async fn reset_password(
    server: Shared,
    _: Admin,
    witness: Witness,
    name: Named<Name>,
) -> Reply<impl Answer> {
    let (account, url) = (server.engine.account_named(&name.0)?, server.entrance.url().await?);
    if account.is_disabled {
        return Err(disabled(&name.0).into());
    }
    witness.saw(Action::PasswordReset, name.0.as_str());
    server.entrance.accounts()?.forget_password(account.id).await?;
    document(link(&server, url, Purpose::Reset, (account.id, name.0), RESET_LIFE).await)
}
