//! What happens to a queue that is held.

use tendle_api::{
    agent::Choice,
    fleet::{Cause, Session},
    session::Target,
};
use tendle_core::{Code, Error, Name, Result};

use crate::{
    app::{App, Overlay},
    child::Said,
    fleet,
    form::{Field, Fields, Form, Order, Purpose, Step},
    link,
};

const CHOICE: &str = "Choice";
const FINDING: &str = "Finding";

struct Release {
    session: Name,
    choices: Vec<Choice>,
    /// That of the hold which the form shows, once the queue has been read.
    blocker: Option<String>,
}

/// `retry` in `tendle queue retry NAME`.
fn verb(choice: &Choice) -> Option<&str> {
    choice.command.strip_prefix("tendle queue ")?.split(' ').next()
}

pub fn open(app: &mut App, session: &Session) {
    let need = session.needs.iter().find(|need| need.cause == Cause::Held);
    let fields = vec![
        Field::choice(CHOICE, "", vec!["resume".into()]),
        Field::text(FINDING, "What you have checked, and what you saw. It is recorded.", ""),
    ];
    let (name, note) = (session.name.clone(), need.map_or("", fleet::cause));
    let purpose = Release { session: name.clone(), choices: Vec::new(), blocker: None };
    let mut form =
        Form::new(format!("The queue of {name} is held"), note, "do it", fields, purpose);
    // On the choice, the letters of a finding would choose.
    form.fields.focus(FINDING);
    app.overlays.push(Overlay::Form(form));
    let (remote, target) = (app.remote.clone(), Target::Id(session.id));
    let read = async move { link::client(&remote).await?.queue(&target).await };
    app.mail.errand(read, move |app, queue| match queue {
        Ok(queue) => {
            let mut is_read = false;
            app.change_form(|form: &mut Release, _| {
                is_read = form.session == name && form.blocker.is_none();
                if is_read {
                    form.choices = queue.choices;
                    form.blocker = Some(queue.blocker.unwrap_or_default());
                }
            });
            if is_read && let Some(Overlay::Form(form)) = app.overlays.last_mut() {
                form.note = queue.cause.unwrap_or("It is no longer held.".into());
            }
        }
        Err(error) => app.warn(&error),
    });
}

impl Purpose for Release {
    fn arrange(&mut self, fields: &mut Fields) {
        // After a failure the first needs a finding, so a stray Enter runs nothing again.
        let mut verbs: Vec<String> = self.choices.iter().filter_map(verb).map(Into::into).collect();
        verbs.sort_by_key(|verb| verb != "resume");
        if !verbs.is_empty() {
            fields.field(CHOICE).offer(verbs);
        }
        let chosen = fields.value(CHOICE);
        let choice = self.choices.iter().find(|choice| verb(choice) == Some(&chosen));
        fields.field(CHOICE).help =
            choice.map_or(String::new(), |it| format!("{chosen}: {}", it.effect));
        if self.blocker.as_deref() == Some("") {
            fields.field(FINDING).placeholder = "no instruction holds it".into();
        }
        fields.field(FINDING).is_hidden = chosen == "retry";
    }

    fn step(&self, fields: &mut Fields) -> Result<Step> {
        let verb = fields.value(CHOICE);
        let finding = match fields.value_or_usual(FINDING) {
            _ if verb == "retry" => None,
            finding if finding.is_empty() => Some(fields.required(FINDING)?),
            finding => Some(finding),
        };
        let unread =
            || Error::new(Code::WrongState, "the queue has not been read yet", "try again");
        let blocker = self.blocker.as_ref().ok_or_else(unread)?;
        let seen = (verb != "hold").then(|| format!("--blocker={blocker}"));
        let words = ["queue".into(), verb, self.session.to_string()].into_iter().chain(seen);
        Ok(Step::Run(Order::of(words.chain(finding.map(|it| format!("--finding={it}"))))))
    }

    fn done(&self, fields: &Fields, app: &mut App, _: Said) {
        let outcome = if fields.value(CHOICE) == "hold" { "stays held" } else { "goes on" };
        app.say(format!("The queue of {} {outcome}.", self.session));
    }
}
