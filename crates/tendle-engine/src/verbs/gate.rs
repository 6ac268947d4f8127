//! Approvals that a program asks for itself, and whose answers it fetches.

use tendle_api::{
    Version,
    approval::{EndGate, Gate, Gates, Watch},
    session::Target,
};
use tendle_core::{
    Owner, Result,
    agent::{Decision, Tool, ToolKind},
};

use crate::{
    Engine,
    session::{DeskWork, Order, View},
};

impl Engine {
    pub async fn gates(&self, caller: Owner, target: &Target, watch: Watch) -> Result<Gates> {
        let is_decided = |view: &View| {
            watch.waiting.split(',').any(|id| view.desk.approvals.iter().all(|it| it.id != id))
        };
        let desk = self.find(caller, target)?.until(is_decided).await?.desk;
        let waiting = desk.approvals.iter().filter(|it| it.tool.kind == ToolKind::Gate);
        let decided = desk.standing.answers.iter().map(|(id, it)| (id.clone(), Some(*it)));
        let gates = waiting.map(|it| (it.id.clone(), None)).chain(decided).collect();
        Ok(Gates { schema_version: Version, gates })
    }

    pub async fn open_gate(&self, caller: Owner, target: &Target, gate: Gate) -> Result<Gates> {
        let tool = Tool::gate(&gate.action, &gate.title, &gate.detail);
        let open: DeskWork =
            Box::new(move |desk, scene| desk.open_gate(gate.id.as_str(), tool, scene));
        self.find(caller, target)?.ask(Order::Desk(open)).await?;
        self.gates(caller, target, Watch::default()).await
    }

    pub async fn end_gate(&self, caller: Owner, target: &Target, end: EndGate) -> Result<Gates> {
        let decision = if end.expired { Decision::Expired } else { Decision::Withdrawn };
        let close: DeskWork = Box::new(move |desk, scene| {
            desk.end_gate(end.id.as_str(), decision, scene);
            Ok(())
        });
        self.find(caller, target)?.ask(Order::Desk(close)).await?;
        self.gates(caller, target, Watch::default()).await
    }
}
