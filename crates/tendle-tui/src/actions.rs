//! What the user can have done to a session.

use tendle_api::{
    Client,
    agent::Tell,
    approval::{Approval, Decide},
    fleet::Session,
    run::Send,
    session::Target,
};
use tendle_core::{Code, Error, Result};

use crate::{
    answer,
    app::{App, Overlay, Wish},
    child, composer,
    entry::Entry,
    fleet::Remedy,
    forms, help,
    link::Link,
    pane::Pane,
    slash::{Plan, Subject},
    style::PLAIN,
};

impl App {
    /// Or else an action would start a daemon that the user has stopped, or act on an old picture.
    pub fn check_link(&self) -> Result<()> {
        let hint = "try again once the connection is back";
        let offline = || Error::new(Code::Unreachable, "nothing was sent", hint);
        (self.link == Link::Up).then_some(()).ok_or_else(offline)
    }

    /// False, with a notice, if it is not.
    pub fn is_online(&mut self) -> bool {
        self.check_link().inspect_err(|error| self.warn(error)).is_ok()
    }

    /// Calls are made in the order in which they were asked for.
    fn in_turn<T: 'static>(
        &mut self,
        call: impl Future<Output = Result<T>> + 'static,
        then: impl FnOnce(&mut App, Result<T>) + 'static,
    ) {
        let (outbox, remote) = (self.outbox.clone(), self.remote.clone());
        let work = async move {
            let _turn = outbox.lock().await;
            call.await.map_err(|error| remote.explain(error))
        };
        self.mail.errand(work, then);
    }

    /// For a call that must not be repeated.
    fn once<T: 'static>(
        &mut self,
        call: impl AsyncFnOnce(&mut Client) -> Result<T> + 'static,
        then: impl FnOnce(&mut App, Result<T>) + 'static,
    ) {
        let remote = self.remote.clone();
        self.in_turn(async move { call(&mut crate::link::client(&remote).await?).await }, then);
    }

    pub fn report(&mut self, outcome: Result<String>) {
        match outcome {
            Ok(text) => self.say(text),
            Err(error) => self.warn(&error),
        }
    }

    pub fn decide(&mut self, request: Approval, allow: bool) {
        if self.is_online() {
            let call = async move |client: &mut Client| {
                let decide = Decide { allow, always: false };
                Ok(answer::outcome(&client.decide(&request.id.parse()?, decide).await?))
            };
            self.once(call, Self::report);
        }
    }

    pub fn interrupt(&mut self, session: &Session) {
        let (target, is_agent) = (Target::Id(session.id), session.activity.is_some());
        let said = format!("{} is interrupted.", session.name);
        if self.is_online() {
            let call = async move |client: &mut Client| match is_agent {
                true => client.interrupt_turn(&target).await.map(|_| said),
                false => client.interrupt(&target).await.map(|_| said),
            };
            self.once(call, Self::report);
        }
    }

    /// An instruction for an agent, or a line for any other program. If it fails, the text comes back.
    pub fn send(&mut self, session: &Session, text: String) {
        let (id, target, kept) = (session.id, Target::Id(session.id), composer::typed(&text));
        let then = move |app: &mut App, outcome: Result<Option<String>>| match outcome {
            Ok(remark) => remark.into_iter().for_each(|remark| app.say(remark)),
            Err(error) => {
                app.warn(&error);
                let input = &mut app.composer_of(id).input;
                input.set(format!("{kept}\n{}", input.text()).trim_end());
            }
        };
        if session.activity.is_none() {
            let call = async move |client: &mut Client| {
                client.send_text(&target, &Send { text }).await.map(|_| None)
            };
            return self.once(call, then);
        }
        let (remote, tell) =
            (self.remote.clone(), Tell { id: Some(tendle_api::random_id()), text });
        let is_behind = session.unfinished > 0;
        let call = async move {
            let told = remote.carry_on(async |client| client.tell(&target, &tell).await).await?;
            let state = told.instance.state;
            Ok(match told.held {
                _ if state.is_idle() || state.is_suspended() => {
                    Some(format!("Queued. It stays {state} until you press Ctrl-R."))
                }
                Some(_) => Some("Queued, but the queue is held.".into()),
                None => is_behind.then(|| "Queued behind the instruction at work.".into()),
            })
        };
        self.in_turn(call, then);
    }

    /// What `r` does.
    pub fn remedy(&mut self, session: &Session) {
        let verb = match Remedy::of(session) {
            _ if !self.is_online() => return,
            None => return self.say(format!("{} is {}.", session.name, session.state)),
            Some(Remedy::Raise) => return forms::raise::open(self, session),
            Some(Remedy::Release) => return forms::release::open(self, session),
            Some(Remedy::Resume) => "resume",
            Some(Remedy::Start) => "start",
        };
        let plan = Plan::of([verb, session.name.as_str()]);
        self.say(format!("{plan}…"));
        let command = child::command(self, &plan);
        self.mail.errand(async { Ok(child::ask(command?, None).await?.answer) }, Self::report);
    }

    pub fn attach(&mut self, session: &Session) {
        if self.is_online() {
            self.wish = Some(Wish::StandAside(Plan::of(["attach", session.name.as_str()])));
        }
    }

    /// `line` is what follows the slash.
    pub fn run_command(&mut self, line: &str, subject: Option<&Subject>) {
        let pane = match (line.trim(), self.commands.plan(line, subject)) {
            ("quit" | "exit", _) => return self.wish = Some(Wish::Leave(0)),
            ("" | "?" | "help", _) => Ok(help::pane()),
            (_, Err(text)) => {
                let advice =
                    ["", "↑ brings the line back. With a space before it, it is sent as text."];
                let advice = advice.into_iter().filter(|_| self.window.is_some());
                Ok(Pane::of(
                    "Not run",
                    text.lines().chain(advice).map(|it| Entry::words(it, PLAIN)),
                ))
            }
            (_, Ok(plan)) if plan.needs_terminal => {
                return self.wish = Some(Wish::StandAside(plan));
            }
            (_, Ok(plan)) => {
                child::command(self, &plan).and_then(|it| Pane::running(plan, it, &self.mail))
            }
        };
        match pane {
            Ok(pane) => self.overlays.push(Overlay::Pane(pane)),
            Err(error) => self.warn(&error),
        }
    }
}
