//! Changing one's own password. It takes the old one, so a stolen token cannot do it.

use std::sync::Arc;

use axum::{Extension, http::StatusCode, response::Response};
use maud::html;
use schemars::JsonSchema;
use serde::Deserialize;
use tendle_api::{audit::Action, invitation::PASSWORD_PAGE};
use tendle_core::{Code, Context, Error, Owner, Result};

use super::{
    Form, Shared, Shown,
    device::{sign_in, wrong_password},
    how_to_sign_in,
    link::{chosen_password, new_password_fields},
    name_field, page, problem,
};
use crate::{
    Server,
    entrance::{audit::Witness, visitor::Visitor},
    table::Table,
};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct PasswordChange {
    name: String,
    old: String,
    password: String,
    again: String,
}

pub fn table() -> Table {
    Table::new("Sign-in", 3).get(PASSWORD_PAGE, show, "Show the form that changes a password").post(
        PASSWORD_PAGE,
        change,
        "Change a password, and revoke the account's tokens",
    )
}

fn form(status: StatusCode, name: &str, error: Option<&Error>) -> Response {
    let body = html! {
        p { "This signs out all your devices, and revokes your scripts' tokens. Your sessions run on." }
        (problem(error))
        form method="post" {
            (name_field(name, true))
            label {
                "Old password"
                input type="password" name="old" required autocomplete="current-password";
            }
            (new_password_fields("New password", false))
            div.buttons { button { "Change it" } }
        }
    };
    page(status, "Change your password", body)
}

async fn show() -> Shown {
    Ok(form(StatusCode::OK, "", None))
}

async fn change(
    server: Shared,
    visitor: Extension<Visitor>,
    Form(change): Form<PasswordChange>,
) -> Shown {
    let again = |status, error| Ok(form(status, &change.name, Some(&error)));
    let Some(owner) = sign_in(&server, &visitor, &change.name, change.old.clone()).await? else {
        return again(StatusCode::FORBIDDEN, wrong_password());
    };
    match replace(&server, owner, &change).await {
        Ok(true) => {}
        Ok(false) => return again(StatusCode::FORBIDDEN, wrong_password()),
        Err(error) if error.code == Code::InvalidValue => {
            return again(StatusCode::BAD_REQUEST, error);
        }
        Err(error) => return Err(error.into()),
    }
    Witness::member(&server, &visitor, owner).saw(Action::PasswordSet, "change");
    Ok(page(StatusCode::OK, "Your password is changed", how_to_sign_in(&visitor)))
}

/// False if it has been reset or changed since it was checked.
async fn replace(server: &Arc<Server>, owner: Owner, change: &PasswordChange) -> Result<bool> {
    let accounts = server.entrance.accounts()?.clone();
    let Some(old) = accounts.password(owner) else { return Ok(false) };
    let new = chosen_password(&accounts, &change.password, &change.again).await?;
    // A task of its own, so that the tokens go even if the browser has left.
    let work = tokio::spawn(async move { accounts.change_password(owner, old, new).await });
    work.await.doing("change the password")?
}
