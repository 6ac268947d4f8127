//! How a turn begins, and the ways in which it ends.

use std::sync::Arc;

use serde_json::json;

use super::{Desk, Effect, Ending, Scene, Turn};
use crate::{
    Code, Result,
    agent::{Entry, Hold, Instruction, Progress, Queue, Talk, Verdict},
    event::EventKind,
};

const CARRY_ON: &str = "A spending limit interrupted you. Carry on where you were with this, and do not repeat what is done:";

impl Desk {
    pub fn can_begin_turn(&self) -> bool {
        self.standing.talk.is_ready()
            && self.standing.unsaved.is_none()
            && self.queue.next().is_some()
    }

    pub fn begin_turn(&mut self, scene: &mut Scene) {
        let Some(next) = self.queue.next().filter(|_| self.can_begin_turn()) else { return };
        let (number, id) = (next.number, next.number.to_string());
        let text = match next.state {
            Progress::Paused => format!("{CARRY_ON}\n\n{}", next.text),
            _ => next.text.to_string(),
        };
        self.standing.talk.prompt(&text);
        self.standing.turn = Some(Turn { instruction: Some(number), ..Turn::default() });
        self.standing.verdict = Verdict::default();
        self.queue.change(number, |it| (it.state, it.cause) = (Progress::Running, None));
        scene.event(
            EventKind::InstructionStarted,
            format!("instruction {id} is running"),
            json!({"id": id}),
        );
        scene.effects.push(Effect::Entry(Entry::Instruction { id, text }));
    }

    pub fn interrupt(&mut self, by: &str, scene: &mut Scene) -> Result<()> {
        self.standing
            .turn
            .as_ref()
            .ok_or_else(|| scene.wrong_state("is not at work on an instruction"))?;
        scene.effects.push(Effect::Note(format!("{by} interrupts the turn")));
        self.cancel_turn(Ending::Interrupted, scene);
        Ok(())
    }

    pub(super) fn cancel_turn(&mut self, ending: Ending, scene: &mut Scene) {
        if let Some(turn) = self.standing.turn.as_mut().filter(|turn| turn.ending.is_none()) {
            turn.ending = Some(ending);
            self.standing.talk.cancel();
        }
        self.withdraw_all("the end of its turn", scene);
    }

    /// `outcome` is the agent's stop reason, or its error.
    pub(super) fn end_turn(&mut self, outcome: Result<String, String>, scene: &mut Scene) {
        let Some(turn) = self.standing.turn.take() else { return };
        let failed = |cause: String| (Progress::Failed, Some(cause));
        let failure = self.standing.verdict.failure.as_ref();
        let (state, cause) = match (outcome.as_deref(), failure) {
            _ if turn.ending.is_some() => ended_by_us(&turn),
            (_, Some(error)) if error.code == Code::BudgetSpent && scene.is_out_of_budget => {
                (Progress::Paused, Some(error.message.clone()))
            }
            (_, Some(error)) => failed(format!("its last model call failed: {error}")),
            (Ok("end_turn"), _) => (Progress::Succeeded, None),
            _ if scene.is_out_of_budget => (Progress::Paused, Some("a budget stopped it".into())),
            (Ok("cancelled"), _) if turn.has_had_denial => {
                (Progress::Cancelled, Some("the agent stopped at a denial".into()))
            }
            (Ok("cancelled"), _) => failed("the agent cancelled it".into()),
            (Ok("refusal"), _) => failed("the model refused it".into()),
            (Ok(limit @ ("max_tokens" | "max_turn_requests")), _) => {
                failed(format!("the agent stopped at its limit, {limit}"))
            }
            (Ok(other), _) => (
                Progress::Unknown,
                Some(format!("the agent gave the unknown stop reason '{other}'")),
            ),
            (Err(error), _) => failed(format!("the agent reports: {error}")),
        };
        self.standing.unsaved = turn.instruction;
        self.finish(turn, state, cause, scene);
    }

    /// The process has gone. What it was doing may have been done in full, in part or not at all.
    pub fn end_process(&mut self, cause: &str, scene: &mut Scene) {
        let turn = self.standing.turn.take().unwrap_or_default();
        let (state, cause) = match turn.ending {
            Some(_) => ended_by_us(&turn),
            None if scene.is_out_of_budget => {
                (Progress::Paused, Some("a budget stopped it".into()))
            }
            None => {
                (Progress::Unknown, Some(format!("the agent ended in the middle of it: {cause}")))
            }
        };
        self.finish(turn, state, cause, scene);
        (self.standing.talk, self.standing.fault) = (self.standing.talk.ended(), None);
    }

    fn finish(&mut self, turn: Turn, state: Progress, cause: Option<String>, scene: &mut Scene) {
        scene.effects.extend(self.standing.talk.close_calls().map(Effect::Entry));
        self.withdraw_all("the end of its turn", scene);
        let Some(number) = turn.instruction else { return };
        self.queue.change(number, |it| it.answer = turn.answer.trim().into());
        self.conclude(number, state, cause.clone(), scene);
        if matches!(state, Progress::Failed | Progress::Unknown) {
            let verb = if state == Progress::Failed { "failed" } else { "has an unknown outcome" };
            self.block(
                format!("instruction {number} {verb}: {}", cause.unwrap_or_default()),
                Some(number),
                scene,
            );
        }
    }

    pub(super) fn conclude(
        &mut self,
        number: u64,
        state: Progress,
        cause: Option<String>,
        scene: &mut Scene,
    ) {
        self.queue.change(number, |it| (it.state, it.cause) = (state, cause.clone()));
        let (id, waiting) = (number.to_string(), self.queue.unfinished().count());
        let answer = self.queue.get(number).map(|it| &it.answer);
        let data =
            json!({"id": id, "state": state, "cause": cause, "answer": answer, "waiting": waiting});
        scene.event(EventKind::InstructionEnded, format!("instruction {id} {state}"), data);
        scene.effects.push(Effect::Entry(Entry::Outcome { id, state, cause }));
    }

    fn block(&mut self, cause: String, blocker: Option<u64>, scene: &mut Scene) {
        let hint = format!("run `tendle queue show {}`", scene.name);
        let state = blocker.and_then(|number| self.queue.get(number)).map(|it| it.state);
        let data =
            json!({"blocker": blocker.map(|it| it.to_string()), "state": state, "hint": hint});
        scene.event(EventKind::QueueHeld, format!("the queue is held: {cause}"), data);
        self.queue.hold = Some(Hold { cause, blocker, finding: None });
    }

    /// The session goes on from another moment than it was at. `talk` is as it was then, and with
    /// `has_memory` so is the process. A turn of then is ended, and one of now is not continued.
    pub fn rewind(&mut self, talk: &Talk, has_memory: bool, scene: &mut Scene) {
        let cause = "the session was taken back to a checkpoint";
        let turn = self.standing.turn.take().unwrap_or_default();
        let blocker = turn.instruction;
        self.finish(turn, Progress::Cancelled, Some(cause.into()), scene);
        if blocker.is_some() || self.queue.next().is_some() {
            self.block(cause.into(), blocker, scene);
        }
        (self.standing.talk, self.standing.unsaved) =
            (if has_memory { talk.rewound() } else { talk.ended() }, None);
        self.standing.fault = None;
        self.standing.turn = self.standing.talk.is_prompting().then(Turn::default);
        if self.standing.turn.is_some() {
            scene.effects.push(Effect::Note(
                "the turn that the checkpoint was taken in is cancelled".into(),
            ));
        }
        self.cancel_turn(Ending::Interrupted, scene);
    }

    /// What is unfinished here waits there for a person, or it would be done twice.
    pub fn for_fork(&self, parent: &crate::Name) -> Self {
        let cause = format!("it was forked from '{parent}'");
        let copy = |it: &Arc<Instruction>| match it.state {
            Progress::Running => Instruction {
                state: Progress::Cancelled,
                cause: Some(cause.clone()),
                ..(**it).clone()
            }
            .into(),
            // The numbers of checkpoints are the parent's.
            _ => Arc::new(Instruction { checkpoint: None, ..(**it).clone() }),
        };
        let instructions = Arc::new(self.queue.instructions.iter().map(copy).collect());
        let running = self.standing.turn.as_ref().and_then(|turn| turn.instruction);
        let blocker = running.or(self.queue.blocker().map(|it| it.number));
        Self {
            queue: Queue { instructions, hold: Some(Hold { cause, blocker, finding: None }) },
            ..Self::default()
        }
    }
}

fn ended_by_us(turn: &Turn) -> (Progress, Option<String>) {
    match turn.ending {
        Some(Ending::Expired) => {
            (Progress::Failed, Some("a request for approval expired, and was not denied".into()))
        }
        _ => (Progress::Cancelled, Some("it was interrupted".into())),
    }
}
