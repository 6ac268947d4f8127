//! The states of a session.
//!
//! ```text
//! registered ──► starting ──► running ◄──► paused, or parked
//!                 ▲   ▲         │           │
//!                 │   └─restart─┼───────────┴──► stopping ──► stopped
//!                 │             └──► stopped (exit 0), or failed (any other end)
//!                 └── start, from stopped or failed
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
        Registered = "registered",
        Starting = "starting",
        Running = "running",
        Paused = "paused",
        Parked = "parked",
        Stopping = "stopping",
        Stopped = "stopped",
        Failed = "failed",
    }
}

impl StateName {
    /// It has no program, and gets none until a person starts it.
    pub fn is_idle(self) -> bool {
        matches!(self, Self::Registered | Self::Stopped | Self::Failed)
    }

    /// Its program goes on where it was, once it is resumed.
    pub fn is_suspended(self) -> bool {
        matches!(self, Self::Paused | Self::Parked)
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

/// Why a program is being stopped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Asked,
    Budget(Breach),
    /// It has stalled or is unhealthy, which counts as a failure.
    Fault(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Registered,
    Starting,
    /// Between two lives of the program. It shows as `starting`.
    Restarting {
        at: Moment,
        cause: String,
    },
    Running,
    /// `breach` is `None` when a person asked.
    Paused {
        breach: Option<Breach>,
        at: Moment,
    },
    /// It has no process, and is nothing but this checkpoint.
    Parked {
        checkpoint: u64,
        breach: Option<Breach>,
        at: Moment,
    },
    Stopping {
        reason: Reason,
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
            Self::Registered => StateName::Registered,
            Self::Starting | Self::Restarting { .. } => StateName::Starting,
            Self::Running => StateName::Running,
            Self::Paused { .. } => StateName::Paused,
            Self::Parked { .. } => StateName::Parked,
            Self::Stopping { .. } => StateName::Stopping,
            Self::Stopped { .. } => StateName::Stopped,
            Self::Failed { .. } => StateName::Failed,
        }
    }

    pub fn is_parked(&self) -> bool {
        matches!(self, Self::Parked { .. })
    }

    pub fn has_keeper(&self) -> bool {
        !self.is_parked() && !self.name().is_idle()
    }

    /// The breach that paused, parked or stopped the session.
    pub fn breach(&self) -> Option<&Breach> {
        match self {
            Self::Stopping { reason: Reason::Budget(breach), .. } => Some(breach),
            Self::Paused { breach, .. }
            | Self::Parked { breach, .. }
            | Self::Stopped { breach, .. } => breach.as_ref(),
            _ => None,
        }
    }

    /// The breach that holds it back until it is resumed, and since when.
    pub fn held_by(&self) -> Option<(&Breach, Moment)> {
        match self {
            Self::Paused { breach, at } | Self::Parked { breach, at, .. } => {
                Some((breach.as_ref()?, *at))
            }
            _ => None,
        }
    }

    pub fn exit(&self) -> Option<Exit> {
        match self {
            Self::Stopped { exit, .. } => Some(*exit),
            Self::Failed { exit, .. } => *exit,
            _ => None,
        }
    }

    /// Whether an end of the program now is against the wishes of its owner and its budget.
    pub fn should_run(&self) -> bool {
        matches!(
            self,
            Self::Starting
                | Self::Restarting { .. }
                | Self::Running
                | Self::Stopping { reason: Reason::Fault(_), .. }
        )
    }

    /// The state once the program has ended, unless it is restarted.
    pub fn after(&self, exit: Exit) -> Self {
        let failed = |cause| Self::Failed { cause, exit: Some(exit) };
        match (self, exit) {
            (Self::Stopping { reason: Reason::Fault(cause), .. }, _) => failed(cause.clone()),
            (Self::Stopping { .. }, _) => Self::Stopped { breach: self.breach().cloned(), exit },
            (_, Exit::Code(0)) => Self::Stopped { breach: None, exit },
            _ => failed(format!("the program {exit}")),
        }
    }
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited with code {code}"),
            Self::Signal(signal) => write!(f, "was killed by signal {signal}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unasked_bad_end_is_a_failure() {
        let stopping = State::Stopping { reason: Reason::Asked, grace_ms: 0 };
        assert_eq!(stopping.after(Exit::Signal(9)).name(), StateName::Stopped);
        assert_eq!(State::Running.after(Exit::Code(0)).name(), StateName::Stopped);
        assert_eq!(State::Running.after(Exit::Code(1)).name(), StateName::Failed);
        assert_eq!(State::Running.after(Exit::Signal(9)).exit().map(Exit::code), Some(137));
    }
}
