//! The states of a session.
//!
//! ```text
//! starting ──► running ◄──► paused
//!                 │           │
//!                 ├───────────┴──► stopping ──► stopped
//!                 └──► stopped (exit 0), or failed (any other end)
//! ```

use serde::{Deserialize, Serialize};

use crate::{Moment, budget::Breach};

crate::words! {
    pub enum Isolation {
        Sandbox = "sandbox",
        None = "none",
    }
}

crate::words! {
    pub enum StateName {
        Starting = "starting",
        Running = "running",
        Paused = "paused",
        Stopping = "stopping",
        Stopped = "stopped",
        Failed = "failed",
    }
}

impl StateName {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Stopped | Self::Failed)
    }
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Code(u8),
    Signal(u8),
}

impl Exit {
    /// The code that a shell would report.
    pub fn code(self) -> u8 {
        match self {
            Self::Code(code) => code,
            Self::Signal(signal) => signal.saturating_add(128),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Starting,
    Running,
    Paused {
        breach: Breach,
        at: Moment,
    },
    /// `breach` is `None` when a person asked.
    Stopping {
        breach: Option<Breach>,
        grace_ms: u64,
    },
    Stopped {
        breach: Option<Breach>,
        exit: Exit,
    },
    /// `exit` is `None` when nobody saw the program end.
    Failed {
        cause: String,
        exit: Option<Exit>,
    },
}

impl State {
    pub fn name(&self) -> StateName {
        match self {
            Self::Starting => StateName::Starting,
            Self::Running => StateName::Running,
            Self::Paused { .. } => StateName::Paused,
            Self::Stopping { .. } => StateName::Stopping,
            Self::Stopped { .. } => StateName::Stopped,
            Self::Failed { .. } => StateName::Failed,
        }
    }

    /// The breach that paused or stopped the session.
    pub fn breach(&self) -> Option<&Breach> {
        match self {
            Self::Paused { breach, .. } => Some(breach),
            Self::Stopping { breach, .. } | Self::Stopped { breach, .. } => breach.as_ref(),
            Self::Starting | Self::Running | Self::Failed { .. } => None,
        }
    }

    pub fn exit(&self) -> Option<Exit> {
        match self {
            Self::Stopped { exit, .. } => Some(*exit),
            Self::Failed { exit, .. } => *exit,
            _ => None,
        }
    }

    /// The state once the program has ended.
    pub fn after(&self, exit: Exit) -> Self {
        let failed = |cause| Self::Failed { cause, exit: Some(exit) };
        match (self, exit) {
            (Self::Stopping { breach, .. }, _) => Self::Stopped { breach: breach.clone(), exit },
            (_, Exit::Code(0)) => Self::Stopped { breach: None, exit },
            (_, Exit::Code(code)) => failed(format!("the program exited with code {code}")),
            (_, Exit::Signal(signal)) => {
                failed(format!("the program was killed by signal {signal}"))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unasked_bad_end_is_a_failure() {
        let stopping = State::Stopping { breach: None, grace_ms: 0 };
        assert_eq!(stopping.after(Exit::Signal(9)).name(), StateName::Stopped);
        assert_eq!(State::Running.after(Exit::Code(0)).name(), StateName::Stopped);
        assert_eq!(State::Running.after(Exit::Code(1)).name(), StateName::Failed);
        assert_eq!(State::Running.after(Exit::Signal(9)).exit().map(Exit::code), Some(137));
    }
}
