//! The egress proxy's view of one session.

use std::sync::Arc;

use serde_json::json;
use tendle_core::{Error, Name, agent::Kind, event::EventKind, host::HostPattern};
use tendle_gateway::egress::Policy;

use crate::{
    Engine,
    notices::Notices,
    session::{Order, Session},
};

pub struct Egress {
    engine: Arc<Engine>,
    session: Arc<Session>,
    notices: Notices,
}

impl Egress {
    pub fn new(engine: Arc<Engine>, session: Arc<Session>) -> Self {
        Self { notices: Notices::new(engine.clone(), session.clone()), engine, session }
    }
}

impl Policy for Egress {
    fn allowed(&self) -> Vec<HostPattern> {
        self.session.record().config.settings().network.allowed.clone()
    }

    fn ceiling(&self) -> Option<Vec<HostPattern>> {
        Some(self.engine.team.member(self.session.scope.owner)?.limits.hosts.clone())
    }

    fn session(&self) -> &Name {
        &self.session.scope.name
    }

    /// Most tools show only the status of a refusal, so the user is told as well.
    fn refused(&self, target: &str, error: &Error) {
        let kind =
            self.session.record().agent.as_ref().and_then(|agent| Kind::named(&agent.kind).ok());
        if kind.is_some_and(|kind| kind.idle_hosts.iter().any(|host| host == target)) {
            return;
        }
        self.session.tell(Order::HostRefused(target.into()));
        self.notices.give(
            EventKind::HostRefused,
            error.to_string(),
            json!({"host": target, "error": error}),
        );
    }
}
