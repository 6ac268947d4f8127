//! Instructing an agent, and its queue.

use tendle_api::{
    Version,
    agent::{Choice, Instruction, Queue, Steer, Tell, Told, Which},
    session::{Show, Target},
};
use tendle_core::{
    Code, Error, Owner, Result,
    agent::{self, Desk, Progress, Scene},
};

use crate::{
    Engine, random_id,
    session::{Order, Session, View},
};

impl View {
    /// The agent has nothing to do, or cannot do it without a person.
    pub(super) fn is_at_rest(&self) -> bool {
        let (state, standing) = (self.record.state.name(), &self.desk.standing);
        let is_free =
            standing.talk.is_ready() && standing.unsaved.is_none() && !self.desk.has_work();
        state.is_idle()
            || (state.is_suspended() && !self.is_parking)
            || self.desk.is_waiting()
            || is_free
    }

    fn instruction(&self, instruction: &agent::Instruction) -> Instruction {
        let is_stayed =
            instruction.state == Progress::Running && self.record.state.name().is_suspended();
        Instruction {
            id: instruction.number.to_string(),
            text: instruction.text.to_string(),
            state: if is_stayed { Progress::Paused } else { instruction.state },
            at: instruction.at.to_string(),
            cause: instruction.cause.clone(),
            answer: instruction.answer.clone(),
            checkpoint: instruction.checkpoint.map(|number| number.to_string()),
        }
    }
}

impl Session {
    async fn ask_agent(
        &self,
        work: impl FnOnce(&mut Desk, &mut Scene) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        self.require_agent()?;
        self.ask(Order::Desk(Box::new(work))).await
    }
}

impl Engine {
    /// Returns once the instruction is durable. It wakes and starts nothing.
    pub async fn tell(
        &self,
        caller: Owner,
        target: &Target,
        Tell { id, text }: Tell,
    ) -> Result<Told> {
        let (session, request) = (self.find(caller, target)?, id.unwrap_or_else(random_id));
        let (offset, by) = (session.view.borrow().spooled, self.person(caller));
        session
            .ask_agent(move |desk, scene| desk.tell(request, &text, &by, scene).map(drop))
            .await?;
        let view = session.view.borrow().clone();
        let number = view
            .desk
            .queue
            .instructions
            .iter()
            .rfind(|it| it.request == request)
            .map(|it| it.number);
        self.told(&session, &view, number).map(|told| Told { offset, ..told })
    }

    fn told(&self, session: &Session, view: &View, number: Option<u64>) -> Result<Told> {
        let (queue, name) = (&view.desk.queue, &session.scope.name);
        let missing = || {
            Error::new(
                Code::NotFound,
                format!("session '{name}' has no such instruction"),
                format!("run `tendle queue show {name}`"),
            )
        };
        Ok(Told {
            schema_version: Version,
            instruction: view
                .instruction(number.and_then(|number| queue.get(number)).ok_or_else(missing)?),
            held: queue.hold.as_ref().map(|hold| hold.cause.clone()),
            offset: view.spooled,
            instance: self.present_at(session, view).instance,
        })
    }

    /// Waits until the instruction has ended, or a hold, a budget or the session's end keeps it from that.
    pub async fn outcome(
        &self,
        caller: Owner,
        target: &Target,
        Which { id }: Which,
    ) -> Result<Told> {
        let (session, number) = (self.find(caller, target)?, id.parse().ok());
        session.require_agent()?;
        let is_settled = |view: &View| {
            let (desk, state) = (&view.desk, &view.record.state);
            let Some(instruction) = number.and_then(|number| desk.queue.get(number)) else {
                return true;
            };
            let is_held = desk.queue.hold.is_some() && instruction.state != Progress::Running;
            let is_over = instruction.state.has_ended() && desk.standing.unsaved != number;
            is_over
                || (is_held && !instruction.state.has_ended())
                || state.name().is_idle()
                || (state.held_by().is_some() && !view.is_parking)
        };
        self.told(&session, &session.until(is_settled).await?, number)
    }

    pub async fn interrupt_turn(&self, caller: Owner, target: &Target) -> Result<Show> {
        let session = self.find(caller, target)?;
        let by = self.person(caller);
        session.ask_agent(move |desk, scene| desk.interrupt(&by, scene)).await?;
        Ok(self.present(&session))
    }

    pub fn queue(&self, caller: Owner, target: &Target) -> Result<Queue> {
        let session = self.find(caller, target)?;
        session.require_agent()?;
        let view = session.view.borrow().clone();
        let (queue, hold) = (&view.desk.queue, view.desk.queue.hold.as_ref());
        Ok(Queue {
            schema_version: Version,
            instance: view.record.name.clone(),
            held: hold.is_some(),
            cause: hold.map(|hold| hold.cause.clone()),
            blocker: queue.blocker().map(|it| it.number.to_string()),
            finding: hold.and_then(|hold| hold.finding.clone()),
            choices: choices(&view),
            instructions: queue.instructions.iter().map(|it| view.instruction(it)).collect(),
        })
    }

    pub async fn steer(&self, caller: Owner, target: &Target, steer: Steer) -> Result<Queue> {
        let by = self.person(caller);
        let work = move |desk: &mut Desk, scene: &mut Scene| match steer {
            Steer::Resume { finding, blocker } => {
                check_blocker(desk, scene, blocker).and_then(|()| desk.resume(&finding, &by, scene))
            }
            Steer::Hold { finding } => desk.hold(&finding, &by, scene),
            Steer::Retry { blocker } => {
                check_blocker(desk, scene, blocker).and_then(|()| desk.retry(&by, scene))
            }
            Steer::Cancel { id } => desk.cancel(&id, &by, scene),
        };
        self.find(caller, target)?.ask_agent(work).await?;
        self.queue(caller, target)
    }
}

/// A person's finding is about the hold that they saw, and another may have taken its place.
fn check_blocker(desk: &Desk, scene: &Scene, seen: Option<String>) -> Result<()> {
    let blocker = desk.queue.blocker().map(|it| it.number.to_string()).unwrap_or_default();
    if seen.is_none_or(|seen| seen == blocker) {
        return Ok(());
    }
    let hint = format!("look again with `tendle queue show {}`", scene.name);
    Err(Error::new(Code::WrongState, "the queue has changed since you looked", hint))
}

fn choices(view: &View) -> Vec<Choice> {
    let (name, queue) = (&view.record.name, &view.desk.queue);
    let blocker = queue.blocker().map(|it| it.number);
    let look = if view.record.sandbox.is_some() { "diff" } else { "logs" };
    let all = [
        blocker.map(|_| (format!("{look} {name}"), "see what has been done".into())),
        blocker.map(|number| {
            (format!("queue retry {name}"), format!("run instruction {number} again, and go on"))
        }),
        Some((format!("queue resume {name} --finding TEXT"), "go on with what is queued".into())),
        Some((
            format!("queue hold {name} --finding TEXT"),
            "note what you found, and leave it held".into(),
        )),
    ];
    let choice = |(command, effect)| Choice { command: format!("tendle {command}"), effect };
    all.into_iter().flatten().filter(|_| queue.hold.is_some()).map(choice).collect()
}
