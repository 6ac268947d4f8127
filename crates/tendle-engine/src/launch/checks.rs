//! Refuses a config or a start that cannot work, while nothing has changed yet.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use tendle_core::{
    Code, Error, Provider, Result,
    agent::Mode,
    config::variable_of,
    manifest::{Manifest, Metering},
    provider::Secret,
};
use tendle_store::SessionRecord;

use super::{Secrets, invocations};
use crate::session::Session;

/// Refuses a config that would do nothing, or put a provider's key or address where the gateway's belong.
pub fn check_config(record: &SessionRecord) -> Result<()> {
    let needs_sandbox =
        |key: &&String| ["network.", "park.", "checkpoint."].iter().any(|it| key.starts_with(it));
    if let Some(key) =
        record.config.values().keys().find(needs_sandbox).filter(|_| record.sandbox.is_none())
    {
        let message = format!(
            "{key} is for a sandbox, and this session runs on the host, where it would do nothing"
        );
        return Err(Error::new(
            Code::Unsupported,
            message,
            "leave it out, or use `tendle run` without `--isolation none`",
        ));
    }
    if record.sandbox.is_none() && record.config.settings().approvals.mode == Mode::Sandbox {
        let message =
            "without a sandbox, approving everything would give the agent all your rights";
        return Err(Error::new(
            Code::Unsupported,
            message,
            "use `--approve edits`, or leave out `--isolation none`",
        ));
    }
    let is_reserved = |key: &&String| variable_of(key).is_some_and(Provider::owns_variable);
    match record.config.values().keys().find(is_reserved).filter(|_| record.manifest().is_none()) {
        Some(key) => {
            let message = format!("{key} cannot be set, since the gateway sets that variable");
            Err(Error::new(
                Code::InvalidValue,
                message,
                "use `tendle key add`, or `tendle run --key env`",
            ))
        }
        None => Ok(()),
    }
}

/// Refuses a start that cannot work, before anything has changed.
pub fn check_start(record: &SessionRecord, secrets: &Secrets) -> Result<()> {
    let name = &record.name;
    if let Some(missing) = record.config.secrets().find(|secret| !secrets.contains_key(*secret)) {
        return Err(Error::new(
            Code::SecretMissing,
            format!("the secret {missing} was not given"),
            "send it with the start",
        ));
    }
    if let Some(missing) = record
        .config
        .settings()
        .process
        .directory
        .as_ref()
        .filter(|path| record.sandbox.is_none() && !Path::new(path).is_dir())
    {
        let message = format!(
            "session '{name}' cannot start: its process.directory, {missing}, is no directory"
        );
        return Err(Error::new(
            Code::StartFailed,
            message,
            format!("make it, or run `tendle config unset {name} process.directory`"),
        ));
    }
    let has_upstream =
        record.config.settings().upstream_base_url.is_some() || !record.keys.is_empty();
    match record.manifest() {
        Some(Manifest { start: None, kind, .. }) => {
            let message =
                format!("session '{name}' cannot start: the kind '{kind}' has no launch command");
            Err(Error::new(
                Code::StartFailed,
                message,
                "register an adapter with --manifest, or use `tendle run`",
            ))
        }
        Some(Manifest { metering: Metering::Observed, .. }) if !has_upstream => {
            let message = format!(
                "session '{name}' is metered at the gateway, which has nowhere to send its calls"
            );
            let hint = format!(
                "run `tendle config set {name} metering.upstream_base_url URL`, or `tendle key bind {name} KEY`"
            );
            Err(Error::new(Code::StartFailed, message, hint))
        }
        _ => Ok(()),
    }
}

/// Looks for the program as a start on the host would.
pub fn check_program(session: &Session, variables: &BTreeMap<String, Secret>) -> Result<()> {
    let record = session.record();
    let (program, _) = invocations(&record, &session.home());
    let directory = PathBuf::from(session.working_directory(&record));
    let search = record
        .config
        .values()
        .get("agent.PATH")
        .or(program.environment.get("PATH"))
        .or(variables.get("PATH").map(|path| &path.0));
    let exec = program.command.first().map_or("", String::as_str);
    let folders =
        if exec.contains('/') { "" } else { search.map_or("/bin:/usr/bin", String::as_str) };
    if record.sandbox.is_some()
        || folders.split(':').any(|folder| directory.join(folder).join(exec).is_file())
    {
        return Ok(());
    }
    let message = format!(
        "session '{}' is left as it is, since its command '{exec}' would not be found",
        record.name
    );
    Err(Error::new(Code::StartFailed, message, "run this from a shell whose PATH has it"))
}
