//! Writes charges down, together with the marks that they took limits past.

use serde_json::{Value, json};
use tendle_api::budget::Budget;
use tendle_core::{
    account::{Crossing, WARNING_PERCENT},
    budget::{BreachAction, Standing},
    event::EventKind,
};
use tendle_store::Change;

use crate::{
    Engine,
    session::{Order, Session},
};

pub fn breach_data(standing: Option<&Standing>, action: BreachAction) -> Value {
    json!({"budget": standing.map(Budget::from), "action": action})
}

pub fn warning(standing: &Standing) -> (EventKind, String, Value) {
    let message = format!("at least {WARNING_PERCENT}% of a budget is used: {standing}");
    (EventKind::BudgetWarning, message, json!({"budget": Budget::from(standing)}))
}

impl Engine {
    pub(crate) fn post(
        &self,
        session: &Session,
        mut changes: Vec<Change>,
        crossings: Vec<Crossing>,
    ) {
        for crossing in crossings {
            let only_warns = session.record().config.settings().breach_action == BreachAction::Warn;
            let (kind, message, data) = match crossing {
                Crossing::Warning(standing) => warning(&standing),
                Crossing::Spent(standing) if standing.is_credit => {
                    self.park_for_credit(session.scope.owner);
                    continue;
                }
                Crossing::Spent(standing) if standing.is_pool => {
                    self.recheck_all(session.scope.owner);
                    continue;
                }
                Crossing::Spent(standing) if only_warns => {
                    let message =
                        format!("{standing}, and goes on since its breach action is warn");
                    (
                        EventKind::BudgetBreach,
                        message,
                        breach_data(Some(&standing), BreachAction::Warn),
                    )
                }
                // The breach is announced when it holds something back.
                Crossing::Spent(_) if session.record().sandbox.is_none() => continue,
                Crossing::Spent(_) => {
                    // Forks share a limit as the members of a pool do.
                    self.recheck_all(session.scope.owner);
                    continue;
                }
            };
            changes.push(session.event(self.now(), kind, message.clone(), data));
            session.tell(Order::Notice(message));
        }
        self.store.record(changes);
    }

    /// A program that reports its own usage makes no call that could be held, and has to be told.
    pub(crate) fn recheck_all(&self, owner: tendle_core::Owner) {
        self.sessions_of(owner).iter().for_each(|session| session.tell(Order::Recheck));
    }
}
