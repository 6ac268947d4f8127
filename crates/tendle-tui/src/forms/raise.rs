//! More for a session that has reached its budget.

use tendle_api::{
    budget::{Budget, from_wire},
    fleet::{Cause, Session},
};
use tendle_core::{Result, budget::Unit};

use crate::{
    app::{App, Overlay},
    child::Said,
    form::{Field, Fields, Form, Order, Purpose, Step},
};

const AMOUNT: &str = "Add";

struct Raise(Budget);

pub fn open(app: &mut App, session: &Session) {
    let Some(budget) = session.budget.clone() else { return };
    let need = session.needs.iter().find(|need| need.cause == Cause::Budget);
    let note = need.map_or("", |need| &need.message);
    let help = match budget.unit {
        Unit::Dollars => "Dollars on top of the limit. Whatever it has paused then goes on.",
        Unit::Tokens => "Tokens on top of the limit. Whatever it has paused then goes on.",
    };
    let as_much_again = budget.unit.typed(from_wire(budget.unit, budget.limit));
    let fields = vec![Field::text(AMOUNT, help, &as_much_again)];
    let title = format!("Raise the budget of {}", budget.name);
    app.overlays.push(Overlay::Form(Form::new(
        title,
        note,
        "raise and resume",
        fields,
        Raise(budget),
    )));
}

impl Purpose for Raise {
    fn step(&self, fields: &mut Fields) -> Result<Step> {
        let Budget { name, unit, per, .. } = &self.0;
        let (amount, per) =
            (format!("--{unit}={}", fields.value_or_usual(AMOUNT)), format!("--per={per}"));
        Ok(Step::Run(Order::of(["budget", "raise", name.as_str(), &amount, &per, "--resume"])))
    }

    fn done(&self, fields: &Fields, app: &mut App, _: Said) {
        let Budget { name, unit, .. } = &self.0;
        app.say(format!(
            "Raised the budget of {name} by {} {unit}.",
            fields.value_or_usual(AMOUNT)
        ));
    }
}
