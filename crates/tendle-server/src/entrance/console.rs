//! The web console's files, and the exchange of a link's code for a token.

pub(super) mod local;
pub(crate) mod reach;

use std::sync::Arc;

use axum::{
    Extension,
    extract::{Path, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Redirect, Response},
};
use tendle_accounts::{Reach, limit::Attempt};
use tendle_api::{
    Version,
    audit::Action,
    console::{Closed, SignIn, SignedIn},
};
use tendle_console::{Asset, POLICY};
use tendle_core::{Code, Error};

use super::{
    Realm,
    audit::Witness,
    bearer::presented,
    now,
    visitor::{MAX_FORM_BYTES, Visitor, too_many},
};
use crate::{
    Server,
    extract::Json,
    reply::{Refusal, Reply, document},
    table::{Answer, Sketch, Table},
};

pub const PATH: &str = "/console/";

pub fn table() -> Table {
    Table::new("Sign-in", 3)
        .get("/", to_page, "Lead to the console")
        .get("/console", to_page, "Lead to the console")
        .get(PATH, page, "Show the console")
        .get("/console/{*file}", file, "Give a file of the console")
        .post("/console/sign-in", sign_in, "Exchange the code of a console's link for a token")
        .post("/console/sign-out", sign_out, "Revoke the console's token that is sent")
        .all_up_to(MAX_FORM_BYTES)
}

struct Served(Response);

impl IntoResponse for Served {
    fn into_response(self) -> Response {
        self.0
    }
}

impl Answer for Served {
    fn describe(sketch: &mut Sketch) {
        sketch.gives_bytes(200, "*/*", "For a browser");
        sketch.response(304, "The browser has it already");
        sketch.response(307, "It is elsewhere");
    }
}

async fn to_page() -> Served {
    Served(Redirect::temporary(PATH).into_response())
}

async fn page(headers: HeaderMap) -> Served {
    file(Path("index.html".into()), headers).await
}

async fn file(path: Path<String>, headers: HeaderMap) -> Served {
    let Some(asset) = Asset::find(&path) else {
        let error = Error::new(Code::NotFound, "the console has no such file", "reload the page");
        return Served(Refusal(error).into_response());
    };
    let etag = asset.etag();
    // A proxy that compresses makes the tag a weak one.
    let held = headers.get(header::IF_NONE_MATCH).and_then(|held| held.to_str().ok());
    let is_held = held.is_some_and(|held| held.contains(&etag));
    let about = [
        (header::CONTENT_TYPE, asset.media),
        (header::ETAG, &etag),
        (header::CACHE_CONTROL, "no-cache"),
        (header::CONTENT_SECURITY_POLICY, POLICY),
    ];
    Served(match is_held {
        true => (StatusCode::NOT_MODIFIED, about).into_response(),
        false => (about, asset.bytes).into_response(),
    })
}

async fn sign_in(
    server: State<Arc<Server>>,
    realm: Extension<Realm>,
    visitor: Extension<Visitor>,
    sign_in: Json<SignIn>,
) -> Reply<impl Answer> {
    let accounts = &realm.accounts;
    let bought = accounts.tickets.lock().redeem(&sign_in.0.code, now());
    let Some((owner, life)) = bought.filter(|(owner, _)| realm.admits(&server, *owner)) else {
        // After the code, or anybody on loopback could keep its user out.
        let attempt = [Attempt::Secret(visitor.source())];
        accounts.limits.lock().take(&attempt, now()).map_err(too_many)?;
        Witness::stranger(&server, &visitor, None).saw(Action::LinkRefused, "console");
        let message = "this link has been used, or has expired";
        return Err(Error::new(Code::NotSignedIn, message, "run `tendle console` again").into());
    };
    let (secret, token) = accounts.issue(owner, None, life, Reach::Console, now()).await?;
    Witness::member(&server, &visitor, owner)
        .saw(Action::TokenCreated, format!("{} (console)", token.id));
    let expires = token.expires.to_string();
    document(Ok(SignedIn { schema_version: Version, token: secret, expires }))
}

/// An unknown token is as good as signed out.
async fn sign_out(
    server: State<Arc<Server>>,
    realm: Extension<Realm>,
    visitor: Extension<Visitor>,
    headers: HeaderMap,
) -> Reply<impl Answer> {
    let token = presented(&headers).and_then(|secret| realm.accounts.token(secret));
    let token = token.filter(|token| token.reach == Reach::Console);
    if let Some(token) = &token {
        Witness::member(&server, &visitor, token.owner)
            .saw(Action::TokenRevoked, format!("{} (console)", token.id));
        realm.accounts.revoke(token.id).await?;
    }
    document(Ok(Closed { schema_version: Version, signed_out: token.iter().count() }))
}
