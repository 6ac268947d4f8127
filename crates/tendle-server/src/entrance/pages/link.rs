//! Choosing a password: as the first administrator, on an invitation, or after a reset.

use std::sync::Arc;

use axum::{Extension, extract::Path, http::StatusCode, response::Response};
use maud::{Markup, html};
use schemars::JsonSchema;
use serde::Deserialize;
use tendle_accounts::{Accounts, Hashed, Link, MIN_PASSWORD_CHARS, Purpose, limit::Attempt};
use tendle_api::audit::Action;
use tendle_core::{Code, Error, Name, Owner, Result};

use super::{Form, Shared, Shown, Stop, how_to_sign_in, name_field, page, problem};
use crate::{
    Server,
    entrance::{audit::Witness, now, visitor::Visitor},
    table::Table,
};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Choice {
    name: String,
    password: String,
    again: String,
}

pub fn table() -> Table {
    Purpose::ALL.iter().fold(Table::default(), |table, purpose| {
        let path = match purpose {
            Purpose::Setup => "/setup/{secret}",
            Purpose::Invitation => "/invitation/{secret}",
            Purpose::Reset => "/reset/{secret}",
        };
        let rows = Table::new("Sign-in", 2)
            .get(path, show, "Show the form of a one-time link")
            .post(path, choose, "Choose a password");
        table.and(rows.all_with(*purpose))
    })
}

fn gone() -> Error {
    let message = "this link has been used, has expired, or has been replaced by a newer one";
    Error::new(Code::NotFound, message, "ask the administrator for another")
}

/// The link, and the name of its account if it has one yet.
async fn follow(
    server: &Arc<Server>,
    visitor: &Visitor,
    purpose: Purpose,
    secret: &str,
) -> Result<(Link, Option<Name>), Stop> {
    let (accounts, attempt) = (server.entrance.accounts()?, [Attempt::Link(visitor.source())]);
    accounts.limits.lock().take(&attempt, now()).map_err(Stop::Wait)?;
    let link = accounts.link(purpose, secret, now()).await?;
    let account = link.and_then(|link| server.engine.account(link.owner?));
    let is_open = match &account {
        Some(account) => !account.is_disabled,
        None => purpose == Purpose::Setup && !server.has_administrator()?,
    };
    let Some(link) = link.filter(|_| is_open) else {
        Witness::stranger(server, visitor, None).saw(Action::LinkRefused, purpose.as_str());
        return Err(gone().into());
    };
    accounts.limits.lock().give_back(&attempt);
    Ok((link, account.map(|account| account.name.clone())))
}

pub fn new_password_fields(label: &str, has_focus: bool) -> Markup {
    html! {
        label {
            (label) " " span.aside { "at least " (MIN_PASSWORD_CHARS) " characters" }
            input type="password" name="password" required minlength=(MIN_PASSWORD_CHARS)
                autocomplete="new-password" autofocus[has_focus];
        }
        label {
            "The same again"
            input type="password" name="again" required autocomplete="new-password";
        }
    }
}

pub async fn chosen_password(accounts: &Accounts, password: &str, again: &str) -> Result<Hashed> {
    if password != again {
        return Err(Error::new(Code::InvalidValue, "the two passwords differ", "type them again"));
    }
    accounts.hash_password(password.into()).await
}

fn form(purpose: Purpose, name: &str, error: Option<&Error>) -> Response {
    let (title, button) = match purpose {
        Purpose::Setup => ("Set up this server", "Create the administrator"),
        Purpose::Invitation => ("Join the team", "Join"),
        Purpose::Reset => ("Choose a new password", "Set the password"),
    };
    let is_setup = purpose == Purpose::Setup;
    let body = html! {
        @if is_setup { p { "The first account is the administrator, who invites the others." } }
        (problem(error))
        form method="post" {
            @if is_setup {
                (name_field(name, true))
            } @else {
                label { "Name" input name="name" value=(name) readonly autocomplete="username"; }
            }
            (new_password_fields("Password", !is_setup))
            div.buttons { button { (button) } }
        }
    };
    page(if error.is_some() { StatusCode::BAD_REQUEST } else { StatusCode::OK }, title, body)
}

async fn show(
    server: Shared,
    visitor: Extension<Visitor>,
    Extension(purpose): Extension<Purpose>,
    secret: Path<String>,
) -> Shown {
    let (_, name) = follow(&server, &visitor, purpose, &secret).await?;
    Ok(form(purpose, name.as_ref().map_or("", Name::as_str), None))
}

async fn choose(
    server: Shared,
    visitor: Extension<Visitor>,
    Extension(purpose): Extension<Purpose>,
    secret: Path<String>,
    Form(choice): Form<Choice>,
) -> Shown {
    let (link, name) = follow(&server, &visitor, purpose, &secret).await?;
    let name = name.as_ref().map_or(choice.name.trim(), Name::as_str);
    let owner = match redeem(&server, link, &secret, name, &choice).await {
        // The link is not used up by a mistake.
        Err(error)
            if matches!(
                error.code,
                Code::InvalidValue | Code::InvalidName | Code::DuplicateName
            ) =>
        {
            return Ok(form(purpose, name, Some(&error)));
        }
        outcome => outcome?,
    };
    Witness::member(&server, &visitor, owner).saw(Action::PasswordSet, purpose.as_str());
    let body =
        html! { p { "The password of " strong { (name) } " is set." } (how_to_sign_in(&visitor)) };
    Ok(page(StatusCode::OK, "Your account is ready", body))
}

async fn redeem(
    server: &Server,
    link: Link,
    secret: &str,
    name: &str,
    choice: &Choice,
) -> Result<Owner> {
    let (accounts, name): (_, Name) = (server.entrance.accounts()?, name.parse()?);
    let password = chosen_password(accounts, &choice.password, &choice.again).await?;
    let _alone = server.entrance.setup.lock().await;
    let owner = match (link.owner, server.engine.account_named(&name)) {
        (Some(owner), _) => owner,
        _ if server.has_administrator()? => return Err(gone()),
        // A crash may have come between the account and its password.
        (None, Ok(account)) if account.is_admin && !account.is_disabled => account.id,
        (None, _) => server.engine.create_account(name.clone(), true).await?.id,
    };
    if !accounts.redeem(secret, owner, password).await? {
        return Err(gone());
    }
    // Or it would work again while this administrator's password is being reset.
    if server.engine.is_admin(owner) {
        accounts.withdraw_setup_link().await?;
    }
    accounts.limits.lock().forgive(&name);
    Ok(owner)
}
