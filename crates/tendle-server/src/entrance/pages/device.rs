//! Approving a device. The password is asked for each time, so there is no session to steal or ride.

use std::{net::IpAddr, sync::Arc};

use axum::{Extension, extract::RawQuery, http::StatusCode, response::Response};
use maud::html;
use schemars::JsonSchema;
use serde::Deserialize;
use tendle_accounts::{
    device::{Decision, UserCode},
    limit::Attempt,
};
use tendle_api::audit::Action;
use tendle_core::{Code, Error, Name, Owner};

use super::{Form, Shared, Shown, Stop, name_field, page, problem};
use crate::{
    Server,
    entrance::{audit::Witness, now, visitor::Visitor},
};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Answer {
    user_code: String,
    name: String,
    password: String,
    deny: Option<String>,
}

fn ask_for_code(is_again: bool) -> Response {
    let error = Error::new(
        Code::NotFound,
        "no device waits with that code",
        "check it, or run `tendle login` again",
    );
    let body = html! {
        p { "Enter the code that " code { "tendle login" } " shows in your terminal." }
        (problem(is_again.then_some(&error)))
        form action="/device" {
            label {
                "Code"
                input name="user_code" required autofocus autocomplete="off"
                    autocapitalize="characters" spellcheck="false" placeholder="XXXX-XXXX";
            }
            div.buttons { button { "Continue" } }
        }
    };
    page(if is_again { StatusCode::NOT_FOUND } else { StatusCode::OK }, "Sign in a device", body)
}

pub fn wrong_password() -> Error {
    Error::new(Code::NotSignedIn, "the name or the password is wrong", "try again")
}

/// Shows the code and its origin, since the link may have come from somebody else (section 5.4).
fn ask_for_password(code: &UserCode, from: IpAddr, wrong_for: Option<&str>) -> Response {
    let error = wrong_password();
    let body = html! {
        p { "A device at " strong { (from) } " asks for full use of your account." }
        p.code { (code) }
        p.aside { "Approve it only if you ran " code { "tendle login" } " yourself and it shows this code." }
        (problem(wrong_for.and(Some(&error))))
        form method="post" action="/device" {
            input type="hidden" name="user_code" value=(code);
            (name_field(wrong_for.unwrap_or_default(), wrong_for.is_none()))
            label {
                "Password"
                input type="password" name="password" required autocomplete="current-password"
                    autofocus[wrong_for.is_some()];
            }
            div.buttons {
                button { "Approve" }
                button.second name="deny" value="yes" formnovalidate { "Deny" }
            }
        }
    };
    page(
        if wrong_for.is_some() { StatusCode::FORBIDDEN } else { StatusCode::OK },
        "Sign in a device",
        body,
    )
}

/// The address of the device that waits with this code.
fn find(server: &Arc<Server>, visitor: &Visitor, code: &UserCode) -> Result<Option<IpAddr>, Stop> {
    let (accounts, attempt) = (server.entrance.accounts()?, [Attempt::UserCode(visitor.source())]);
    accounts.limits.lock().take(&attempt, now()).map_err(Stop::Wait)?;
    let from = accounts.devices.lock().waiting(code, now());
    match from {
        Some(_) => accounts.limits.lock().give_back(&attempt),
        None => Witness::stranger(server, visitor, None).saw(Action::CodeRefused, ""),
    }
    Ok(from)
}

pub async fn show(server: Shared, visitor: Extension<Visitor>, RawQuery(query): RawQuery) -> Shown {
    let asked: Answer = serde_urlencoded::from_str(&query.unwrap_or_default()).unwrap_or_default();
    if asked.user_code.is_empty() {
        return Ok(ask_for_code(false));
    }
    let code = UserCode::typed(&asked.user_code);
    Ok(match find(&server, &visitor, &code)? {
        Some(from) => ask_for_password(&code, from, None),
        None => ask_for_code(true),
    })
}

pub async fn decide(
    server: Shared,
    visitor: Extension<Visitor>,
    Form(answer): Form<Answer>,
) -> Shown {
    let (accounts, code) = (server.entrance.accounts()?, UserCode::typed(&answer.user_code));
    let Some(from) = find(&server, &visitor, &code)? else { return Ok(ask_for_code(true)) };
    let device = format!("a device at {from}");
    if answer.deny.is_some() {
        accounts.devices.lock().decide(&code, Decision::Denied, now());
        Witness::stranger(&server, &visitor, None).saw(Action::DeviceDenied, device);
        return Ok(page(
            StatusCode::OK,
            "Denied",
            html! { p { "The device has not been signed in." } },
        ));
    }
    let Some(owner) = sign_in(&server, &visitor, &answer.name, answer.password).await? else {
        return Ok(ask_for_password(&code, from, Some(&answer.name)));
    };
    if !accounts.devices.lock().decide(&code, Decision::Approved(owner), now()) {
        return Ok(ask_for_code(true));
    }
    accounts.limits.lock().give_back(&[Attempt::Device(from.into())]);
    Witness::member(&server, &visitor, owner).saw(Action::SignedIn, device);
    let body = html! { p { "You can close this page and go back to your terminal." } };
    Ok(page(StatusCode::OK, "You are signed in", body))
}

/// An unknown name, a disabled account and a wrong password take one path, and the same time.
pub async fn sign_in(
    server: &Arc<Server>,
    visitor: &Visitor,
    name: &str,
    password: String,
) -> Result<Option<Owner>, Stop> {
    let accounts = server.entrance.accounts()?;
    let name: Option<Name> = name.trim().to_ascii_lowercase().parse().ok();
    let mut attempts = vec![Attempt::PasswordFrom(visitor.source())];
    attempts.extend(name.clone().map(Attempt::PasswordFor));
    attempts.extend(name.clone().map(|it| Attempt::PasswordForFrom(it, visitor.source())));
    accounts.limits.lock().take(&attempts, now()).map_err(Stop::Wait)?;

    let account = name.and_then(|name| server.engine.account_named(&name).ok());
    let owner = account.as_ref().map(|account| account.id);
    let is_right = accounts.is_password(owner, password).await?;
    if is_right && owner.and_then(|it| server.engine.account(it)).is_some_and(|it| !it.is_disabled)
    {
        accounts.limits.lock().give_back(&attempts);
        return Ok(owner);
    }
    // An unknown name stays out of the log, since it may be a password in the wrong field.
    let cause = match &account {
        None => "no such account",
        Some(_) if is_right => "the account is disabled",
        Some(_) => "wrong password",
    };
    Witness::stranger(server, visitor, account.map(|it| it.name.clone()))
        .saw(Action::SignInFailed, cause);
    Ok(None)
}
