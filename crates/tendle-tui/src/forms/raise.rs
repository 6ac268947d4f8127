//! More for a session that has reached its budget.

use tendle_api::{
    budget::{self, Budget, Holder, from_wire, to_wire},
    fleet::{Cause, Session},
};
use tendle_client::remote::Remote;
use tendle_core::{
    Result,
    budget::{Limit, Unit, Window},
};

use crate::{
    app::{App, Overlay},
    child::Said,
    form::{Field, Fields, Form, Purpose, Step},
    link,
};

const AMOUNT: &str = "Add";

struct Raise {
    budget: Budget,
    remote: Remote,
}

pub fn open(app: &mut App, session: &Session) {
    let Some(budget) = session.budget.clone() else { return };
    let need = session.needs.iter().find(|need| need.cause == Cause::Budget);
    let note = need.map_or("", |need| &need.message);
    let as_much_again = budget.unit.typed(from_wire(budget.unit, budget.limit));
    let fields = vec![Field::text(AMOUNT, "", &as_much_again)];
    let pool = if budget.kind == Holder::Pool { "the pool " } else { "" };
    let title = format!("Raise the budget of {pool}{}", budget.name);
    let purpose = Raise { budget, remote: app.remote.clone() };
    app.overlays.push(Overlay::Form(Form::new(title, note, "raise and resume", fields, purpose)));
}

impl Raise {
    fn quantity(&self, fields: &mut Fields) -> Result<u64> {
        let parsed = self.budget.unit.parse(&fields.value_or_usual(AMOUNT));
        parsed.map_err(|cause| fields.refuse(AMOUNT, cause))
    }

    fn effect(&self, more: u64) -> String {
        let Budget { unit, per, limit, kind, .. } = self.budget;
        let quantity = from_wire(unit, limit).saturating_add(more);
        let limit = Limit { unit, window: per, quantity };
        let whose = if kind == Holder::Pool { ", for all the pool's sessions" } else { "" };
        let lasting = if per == Window::Day { ", today and on every later day" } else { "" };
        format!("The limit becomes {limit}{whose}{lasting}. Whatever it has paused then goes on.")
    }
}

impl Purpose for Raise {
    fn arrange(&mut self, fields: &mut Fields) {
        fields.field(AMOUNT).help = match (self.quantity(fields), self.budget.unit) {
            (Ok(more), _) => self.effect(more),
            (Err(_), Unit::Dollars) => "Dollars on top of the limit.".into(),
            (Err(_), Unit::Tokens) => "Tokens on top of the limit.".into(),
        };
    }

    fn step(&self, fields: &mut Fields) -> Result<Step> {
        let (Budget { name, unit, per, .. }, remote) = (self.budget.clone(), self.remote.clone());
        let more = self.quantity(fields)?;
        let raise =
            budget::Raise { unit, amount: to_wire(unit, more), per: Some(per), resume: true };
        Ok(Step::Call(Box::pin(async move {
            let call = async { link::client(&remote).await?.raise_budget(&name, raise).await };
            let raised = call.await.map_err(|error| remote.explain(error))?;
            let short = raised.still_paused.into_iter().find_map(|it| {
                Some(format!(", but {} needs more: {}", it.session, it.cause?.message))
            });
            let (more, short) = (unit.show(more), short.unwrap_or_default());
            let answer = format!("Raised the budget of {name} by {more}{short}.");
            Ok(Said { answer, notices: String::new() })
        })))
    }
}
