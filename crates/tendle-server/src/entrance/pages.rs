//! The few pages that lead to a token. They have no script and set no cookie.

mod device;
mod link;
mod password;

use std::{sync::Arc, time::Duration};

use axum::{
    extract::{FromRequest, Request},
    http::{StatusCode, header},
    response::{Html, IntoResponse, Response},
};
use maud::{DOCTYPE, Markup, html};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use tendle_core::{Code, Error};

use super::visitor::{Visitor, retry_after, too_many};
use crate::{
    Server,
    extract::Raw,
    reply::Refusal,
    table::{Answer, Part, Sketch, Table},
};

type Shared = axum::extract::State<Arc<Server>>;
type Shown = Result<Response, Stop>;

pub fn table() -> Table {
    Table::new("Sign-in", 2)
        .get("/sign-in.css", style, "Style the pages")
        .get("/device", device::show, "Show the form that approves a device")
        .post("/device", device::decide, "Approve or deny a device")
        .and(link::table())
        .and(password::table())
}

impl Answer for Shown {
    fn describe(sketch: &mut Sketch) {
        sketch.gives_bytes(200, "text/*", "For a browser, as its errors are");
    }
}

impl<T: JsonSchema> Part for Form<T> {
    fn describe(sketch: &mut Sketch) {
        sketch.takes::<T>("application/x-www-form-urlencoded");
    }
}

async fn style() -> Shown {
    let media = [(header::CONTENT_TYPE, "text/css; charset=utf-8")];
    Ok((media, include_str!("pages/style.css")).into_response())
}

/// What is shown in place of a form.
enum Stop {
    Wait(Duration),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl IntoResponse for Stop {
    fn into_response(self) -> Response {
        match self {
            Self::Wait(wait) => retry_after(wait, refusal(too_many(wait))),
            Self::Failed(error) => refusal(error),
        }
    }
}

pub fn refusal(mut error: Error) -> Response {
    let status = Refusal(error.clone()).into_response().status();
    // Its message may name the server's files.
    if status.is_server_error() && error.code != Code::TimedOut {
        tracing::error!("cannot show a page: {error}");
        error = Error::new(error.code, "the server has failed", "tell its administrator");
    }
    page(status, "That did not work", html! { p role="alert" { (sentences(&error)) } })
}

struct Form<T>(T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Form<T> {
    type Rejection = Stop;

    async fn from_request(request: Request, state: &S) -> Result<Self, Stop> {
        let Raw(bytes) = Raw::from_request(request, state).await.map_err(|refusal| refusal.0)?;
        let malformed = |_| Error::new(Code::Usage, "the form is malformed", "open the link again");
        Ok(Self(serde_urlencoded::from_bytes(&bytes).map_err(malformed)?))
    }
}

fn sentences(error: &Error) -> Markup {
    let sentence = |text: &str| {
        let mut text = format!("{text}. ");
        text.get_mut(..1).map(str::make_ascii_uppercase);
        text
    };
    let text = sentence(&error.message) + &sentence(&error.hint);
    html! {
        @for (index, part) in text.trim_end().split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

fn problem(error: Option<&Error>) -> Markup {
    html! { @if let Some(error) = error { p.problem role="alert" { (sentences(error)) } } }
}

fn name_field(name: &str, has_focus: bool) -> Markup {
    html! {
        label {
            "Name"
            input name="name" value=(name) required autofocus[has_focus] autocomplete="username"
                autocapitalize="none" spellcheck="false";
        }
    }
}

fn page(status: StatusCode, title: &str, body: Markup) -> Response {
    let markup = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="robots" content="noindex";
                title { (title) " · tendle" }
                link rel="stylesheet" href="/sign-in.css";
            }
            body { main { p.brand { "tendle" } h1 { (title) } (body) } }
        }
    };
    (status, Html(markup.into_string())).into_response()
}

fn how_to_sign_in(visitor: &Visitor) -> Markup {
    html! { p { "To sign in, run this in a terminal:" } pre { "tendle login " (visitor.url) } }
}
