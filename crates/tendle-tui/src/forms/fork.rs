//! A session that goes on from another.

use tendle_api::fleet::Session;
use tendle_core::{Name, Result};

use super::free_name;
use crate::{
    app::{App, Overlay},
    child::Said,
    form::{Field, Fields, Form, Order, Purpose, Step},
};

const NAME: &str = "Name";
const BUDGET: &str = "Budget, $";

struct Fork(Name);

pub fn open(app: &mut App, session: &Session) {
    let taken = app.fleet.sessions.iter().map(|session| &session.name);
    let usual = free_name(&format!("{}-fork", session.name), taken);
    let fields = vec![
        Field::text(NAME, "Small letters, digits, - and _.", &usual),
        Field::text(BUDGET, "A tighter limit for the fork alone.", "that of its parent"),
    ];
    let note = "The fork goes on from the session as it is now, and spends its budget.";
    let form = Form::new(
        format!("Fork {}", session.name),
        note,
        "fork",
        fields,
        Fork(session.name.clone()),
    );
    app.overlays.push(Overlay::Form(form));
}

impl Purpose for Fork {
    fn step(&self, fields: &mut Fields) -> Result<Step> {
        let words =
            ["fork".into(), self.0.to_string(), format!("--name={}", fields.value_or_usual(NAME))];
        Ok(Step::Run(Order::of(words.into_iter().chain(fields.flag("budget-dollars", BUDGET)))))
    }

    fn done(&self, fields: &Fields, app: &mut App, said: Said) {
        app.say(said.answer);
        app.awaited = fields.value_or_usual(NAME).parse().ok();
        app.open_awaited();
    }
}
