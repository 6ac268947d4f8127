//! What goes into the audit log.

use std::{convert::Infallible, net::IpAddr, sync::Arc};

use axum::{
    extract::{FromRequestParts, Request, State},
    http::{Extensions, request::Parts},
    middleware::Next,
    response::Response,
};
use tendle_api::audit::{Action, Entry};
use tendle_core::{Name, Owner};

use super::{now, visitor::Visitor};
use crate::{Server, extract::Identity};

/// What the server's own socket is also heard doing.
const OF_THE_TEAM: [&str; 7] =
    ["accounts", "console", "credit", "invitations", "limits", "serve", "tokens"];

/// Knows who is at work and from where.
pub struct Witness {
    server: Arc<Server>,
    actor: Option<Owner>,
    account: Option<Name>,
    address: Option<IpAddr>,
}

impl Server {
    /// `None` for an owner that has no account.
    pub(crate) fn name_of(&self, owner: Owner) -> Option<Name> {
        let local = || (owner == Owner::LOCAL).then(Name::local);
        self.engine.account(owner).map(|account| account.name.clone()).or_else(local)
    }
}

impl Witness {
    /// Of somebody who has proved nothing, but may have named an account.
    pub(super) fn stranger(server: &Arc<Server>, visitor: &Visitor, account: Option<Name>) -> Self {
        Self { server: server.clone(), actor: None, account, address: Some(visitor.address) }
    }

    pub(super) fn member(server: &Arc<Server>, visitor: &Visitor, owner: Owner) -> Self {
        Self { actor: Some(owner), ..Self::stranger(server, visitor, server.name_of(owner)) }
    }

    fn of(server: &Arc<Server>, extensions: &Extensions) -> Self {
        let owner = extensions.get::<Identity>().map_or(Owner::LOCAL, |identity| identity.owner);
        let address = extensions.get::<Visitor>().map(|visitor| visitor.address);
        Self { server: server.clone(), actor: Some(owner), account: server.name_of(owner), address }
    }

    pub fn saw(&self, action: Action, detail: impl Into<String>) {
        self.write(action, detail.into(), None);
    }

    fn write(&self, action: Action, detail: String, status: Option<u16>) {
        let Ok(accounts) = self.server.entrance.accounts() else { return };
        let (account, address) = (self.account.clone(), self.address.map(|it| it.to_string()));
        accounts.record(
            self.actor,
            Entry { at: now().to_string(), account, address, action, detail, status },
        );
    }
}

impl FromRequestParts<Arc<Server>> for Witness {
    type Rejection = Infallible;

    async fn from_request_parts(
        parts: &mut Parts,
        server: &Arc<Server>,
    ) -> Result<Self, Infallible> {
        Ok(Self::of(server, &parts.extensions))
    }
}

/// Written when it is dropped, so that leaving before the answer hides nothing.
struct UnderWay {
    witness: Witness,
    detail: String,
    status: Option<u16>,
}

impl Drop for UnderWay {
    fn drop(&mut self) {
        self.witness.write(Action::Request, std::mem::take(&mut self.detail), self.status);
    }
}

fn is_recorded(request: &Request) -> bool {
    if request.method().is_safe() {
        return false;
    }
    match request.uri().path().split('/').skip(2).take(4).collect::<Vec<_>>()[..] {
        // Even the times of keystrokes would tell what was typed.
        ["sessions", _, "input" | "type" | "resize"] => false,
        // A read, which has a body only because its cue may be long.
        ["memory", "recall"] => false,
        ["keys", _, "share"] => true,
        [first, ..] if OF_THE_TEAM.contains(&first) => true,
        _ => request.extensions().get::<Visitor>().is_some(),
    }
}

pub async fn requests(State(server): State<Arc<Server>>, request: Request, next: Next) -> Response {
    if !is_recorded(&request) {
        return next.run(request).await;
    }
    let detail = format!("{:.20} {:.200}", request.method().as_str(), request.uri().path());
    let mut under_way =
        UnderWay { witness: Witness::of(&server, request.extensions()), detail, status: None };
    let response = next.run(request).await;
    under_way.status = Some(response.status().as_u16());
    drop(under_way);
    response
}
