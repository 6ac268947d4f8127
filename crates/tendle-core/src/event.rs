//! Things that happened.

use serde::{Deserialize, Serialize};

use crate::{Id, Moment, Name, Owner};

crate::words! {
    pub enum EventKind {
        SessionRegistered = "session.registered",
        SessionRestarting = "session.restarting",
        SessionStarted = "session.started",
        SessionPaused = "session.paused",
        SessionParked = "session.parked",
        SessionForked = "session.forked",
        SessionRestored = "session.restored",
        SessionResumed = "session.resumed",
        SessionStopping = "session.stopping",
        SessionStopped = "session.stopped",
        SessionFailed = "session.failed",
        SessionRemoved = "session.removed",
        CheckpointSaved = "checkpoint.saved",
        CheckpointFailed = "checkpoint.failed",
        CheckpointDeleted = "checkpoint.deleted",
        WorkspaceApplied = "workspace.applied",
        HostRefused = "host.refused",
        InstructionQueued = "instruction.queued",
        InstructionStarted = "instruction.started",
        InstructionEnded = "instruction.ended",
        QueueHeld = "queue.held",
        QueueResumed = "queue.resumed",
        ApprovalRequested = "approval.requested",
        ApprovalDecided = "approval.decided",
        ConversationLost = "conversation.lost",
        ConfigChanged = "config.changed",
        BudgetChanged = "budget.changed",
        BudgetWarning = "budget.warning",
        BudgetBreach = "budget.breach",
        CallRefused = "call.refused",
        CallTruncated = "call.truncated",
        MemoryChanged = "memory.changed",
        KeyAdded = "key.added",
        KeyBound = "key.bound",
        KeyRemoved = "key.removed",
        NotifyChanged = "notify.changed",
        NotifyFailed = "notify.failed",
        AccountChanged = "account.changed",
        CreditChanged = "credit.changed",
        AutopilotChanged = "autopilot.changed",
        Usage = "usage",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub at: Moment,
    pub owner: Owner,
    pub kind: EventKind,
    pub session: Option<(Id, Name)>,
    pub message: String,
    pub data: serde_json::Value,
}
