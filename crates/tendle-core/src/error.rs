//! The one error type: a stable code, the cause and the next command.

use std::{fmt, io};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

crate::words! {
    /// What went wrong, for programs. These words never change.
    pub enum Code {
        Io = "io_error",
        DiskFull = "disk_full",
        InvalidValue = "invalid_value",
        InvalidManifest = "invalid_manifest",
        SecretMissing = "secret_missing",
        CheckFailed = "check_failed",
        UnknownKind = "unknown_kind",
        FormatTooNew = "format_too_new",
        Damaged = "state_damaged",
        UnsafeHome = "unsafe_state_directory",
        StartFailed = "start_failed",
        ProgramLost = "program_lost",
        Usage = "usage",
        InvalidName = "invalid_name",
        DuplicateName = "duplicate_name",
        UnknownConfigKey = "unknown_config_key",
        UnsetConfigKey = "unset_config_key",
        NotFound = "not_found",
        CommandNotFound = "command_not_found",
        WrongState = "wrong_state",
        Unsupported = "unsupported",
        TimedOut = "timed_out",
        BudgetSpent = "budget_spent",
        Unpriced = "model_unpriced",
        NotPermitted = "not_permitted",
        Unreachable = "daemon_unreachable",
        DaemonMismatch = "daemon_mismatch",
        NoKey = "no_key_bound",
        RouteRefused = "route_refused",
        BadRequest = "bad_request",
        TooLarge = "request_too_large",
        UpstreamFailed = "upstream_failed",
        UpstreamStalled = "upstream_stalled",
        HostRefused = "host_refused",
        NoSandbox = "sandbox_unavailable",
        WorkspaceTooLarge = "workspace_too_large",
        Conflict = "apply_conflict",
        CheckpointDamaged = "checkpoint_damaged",
        MemoryNotSaved = "memory_not_saved",
        WakeFailed = "wake_failed",
        ModelMissing = "model_missing",
        NoAgent = "no_agent",
        AgentMissing = "agent_missing",
        InstructionFailed = "instruction_failed",
        NotifyFailed = "notify_failed",
        InvalidPolicy = "invalid_policy",
        ForgeToken = "forge_token_refused",
        ForgeUnavailable = "forge_unavailable",
        ForgeRefused = "forge_refused",
        Halted = "autopilot_halted",
        NotSignedIn = "not_signed_in",
        RateLimited = "rate_limited",
        ClientTooOld = "client_too_old",
        ServerUnreachable = "server_unreachable",
        LimitReached = "limit_reached",
        UpdateFailed = "update_failed",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Error {
    pub code: Code,
    pub message: String,
    /// The next command, or what to do instead.
    pub hint: String,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: hint.into() }
    }

    pub fn disk_full(doing: impl fmt::Display) -> Self {
        let hint = "free some space on it, then try again";
        Self::new(Code::DiskFull, format!("cannot {doing}: the disk is full"), hint)
    }

    /// `what` was written by a later release.
    pub fn too_new(what: impl fmt::Display) -> Self {
        let message = format!("{what} has a format that this version of tendle does not know");
        Self::new(Code::FormatTooNew, message, "use the newer tendle that wrote it")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.message, self.hint)
    }
}

impl std::error::Error for Error {}

/// Says what was being done when a system call failed.
pub trait Context<T> {
    fn doing(self, what: impl fmt::Display) -> Result<T>;
}

impl<T, E: Into<io::Error>> Context<T> for Result<T, E> {
    fn doing(self, what: impl fmt::Display) -> Result<T> {
        self.map_err(|error| {
            let error: io::Error = error.into();
            match error.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Error::disk_full(what),
                _ => {
                    let message = format!("cannot {what}: {error}");
                    Error::new(Code::Io, message, "fix the cause, then try again")
                }
            }
        })
    }
}
