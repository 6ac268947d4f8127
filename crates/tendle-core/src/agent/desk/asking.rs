//! Requests for permission, from their arrival to their one answer.

use serde_json::json;

use super::{Desk, Effect, Ending, Scene, record};
use crate::{
    Code, Error, Moment, Result,
    agent::{Approval, Decision, Tool, ToolKind},
    config::Approvals,
    event::EventKind,
};

/// Further hosts are still refused, and in the log.
const MAX_HOSTS: usize = 20;
const MAX_GATES: usize = 500;

impl Desk {
    pub(super) fn consider(&mut self, approval: Approval, scene: &mut Scene) {
        let (id, request, kind) =
            (approval.id.clone(), approval.tool.request(), approval.tool.kind);
        self.approvals.push(approval.into());
        if self.is_cancelling() && kind.is_agents() {
            return self.withdraw_all("the end of its turn", scene);
        }
        self.apply_rules(scene);
        if self.approvals.iter().any(|it| it.id == id) {
            let hint = format!("run `tendle approve {id}` or `tendle deny {id}`");
            // The proxy has said how to allow a host.
            scene.effects.extend(
                (kind != ToolKind::Host).then(|| Effect::Notice(format!("it {request}; {hint}"))),
            );
            scene.event(
                EventKind::ApprovalRequested,
                format!("it {request}"),
                json!({"id": id, "kind": kind, "hint": hint}),
            );
        }
    }

    /// The egress proxy has refused `host`.
    pub fn ask_for_host(&mut self, host: &str, scene: &mut Scene) {
        let tool = Tool::host(host);
        let hosts: Vec<_> =
            self.approvals.iter().filter(|it| it.tool.kind == ToolKind::Host).collect();
        if hosts.len() < MAX_HOSTS
            && hosts.iter().all(|it| it.tool != tool)
            && scene.approvals.judge(&tool).is_none()
        {
            self.consider(Approval { id: (scene.fresh_id)(), at: scene.now, tool }, scene);
        }
    }

    pub fn knows_gate(&self, id: &str) -> bool {
        self.standing.answers.contains_key(id) || self.approvals.iter().any(|it| it.id == id)
    }

    /// Asking again changes nothing.
    pub fn open_gate(&mut self, id: &str, tool: Tool, scene: &mut Scene) -> Result<()> {
        if self.knows_gate(id) {
            return Ok(());
        }
        if self.approvals.len() + self.standing.answers.len() >= MAX_GATES {
            let message = format!("session '{}' has {MAX_GATES} gates open", scene.name);
            return Err(Error::new(Code::WrongState, message, "run `tendle approvals`"));
        }
        self.consider(Approval { id: id.into(), at: scene.now, tool }, scene);
        Ok(())
    }

    /// Ends it if it still waits, and forgets its answer.
    pub fn end_gate(&mut self, id: &str, decision: Decision, scene: &mut Scene) {
        if self.approvals.iter().any(|it| it.id == id && it.tool.kind == ToolKind::Gate) {
            self.close(id, decision, "the program that asked", scene);
        }
        self.standing.answers.remove(id);
    }

    /// Also to those that were waiting when a rule came.
    pub fn apply_rules(&mut self, scene: &mut Scene) {
        for approval in self.approvals.clone() {
            if let Some((allows, key)) = scene.approvals.judge(&approval.tool) {
                // One that cannot be allowed just once stays with a person.
                let _ = self.decide(&approval.id, allows, key, scene);
            }
        }
    }

    pub fn decide(&mut self, id: &str, allows: bool, by: &str, scene: &mut Scene) -> Result<()> {
        if let Some(question) =
            self.standing.talk.questions.iter().find(|it| it.approval == id).cloned()
        {
            if allows && question.allow.is_none() {
                let message = "the agent offers no way to allow this just once";
                return Err(Error::new(
                    Code::Unsupported,
                    message,
                    format!("run `tendle deny {id}`"),
                ));
            }
            self.standing
                .talk
                .answer(id, if allows { question.allow } else { question.reject }.as_deref());
            self.standing.turn.iter_mut().for_each(|turn| turn.has_had_denial |= !allows);
        }
        self.close(id, if allows { Decision::Approved } else { Decision::Denied }, by, scene);
        Ok(())
    }

    pub fn close(&mut self, id: &str, decision: Decision, by: &str, scene: &mut Scene) {
        let Some(at) = self.approvals.iter().position(|it| it.id == id) else { return };
        let tool = &self.approvals.remove(at).tool;
        if tool.kind == ToolKind::Gate {
            self.standing.answers.insert(id.into(), decision);
        }
        let summary = tool.summary();
        let data = json!({"id": id, "decision": decision, "by": by, "summary": summary});
        record(
            EventKind::ApprovalDecided,
            format!("{id} {decision} by {by}: {summary}"),
            data,
            scene,
        );
    }

    pub(super) fn withdraw_all(&mut self, by: &str, scene: &mut Scene) {
        self.standing.talk.drop_questions();
        for approval in self.approvals.clone().iter().filter(|it| it.tool.kind.is_agents()) {
            self.close(&approval.id, Decision::Withdrawn, by, scene);
        }
    }

    /// The request that expires first, and when.
    pub fn next_expiry(&self, settings: &Approvals) -> Option<(String, Moment)> {
        let oldest = self.approvals.iter().find(|it| it.tool.kind.is_agents())?;
        Some((oldest.id.clone(), oldest.at.plus(settings.timeout?)))
    }

    /// The agent is not told no, which it would work around. Its turn ends, and the queue is held.
    pub fn expire(&mut self, scene: &mut Scene) {
        if let Some((id, _)) = self.next_expiry(scene.approvals).filter(|(_, at)| *at <= scene.now)
        {
            self.close(&id, Decision::Expired, "approval.timeout", scene);
            self.cancel_turn(Ending::Expired, scene);
        }
    }
}
