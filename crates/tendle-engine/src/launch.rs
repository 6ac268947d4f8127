//! Turns a session's record into what its keeper starts: command, variables, files and hooks.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Write},
    net::SocketAddr,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use tendle_core::{
    Code, Context, Error, Provider, Result,
    agent::Mode,
    config::{BASE_URL_KEY, MEMORY_KEY, secret_of, variable_of},
    manifest::{Delivery, Hook, Invocation, Manifest, MemoryKind, Metering, config_file},
    provider::Secret,
};
use tendle_gateway::observed_url;
use tendle_keeper::{
    protocol::{Launch, Limits, Spawn, Wiring},
    tree::MARKER_VARIABLE,
};
use tendle_store::{Program, SessionRecord};

use crate::{
    Engine,
    session::Session,
    wiring::{enclose, wire},
};

/// Masking anything shorter would garble ordinary output, usage lines included.
const MIN_MASKED_BYTES: usize = 4;

pub type Secrets = BTreeMap<String, Secret>;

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

/// Deletes the files that config was delivered through, since they may hold secrets.
pub fn erase_delivered(session: &Session) {
    for delivery in
        session.record().manifest().iter().flat_map(|manifest| manifest.deliveries.values())
    {
        if let Delivery::File { path, .. } = delivery
            && is_ours(&session.home().join(path))
        {
            let _ = fs::remove_file(session.home().join(path));
        }
    }
}

impl Engine {
    /// What the `secret:` values of a sandbox stood for at its start.
    pub(crate) fn sealed_secrets(&self, record: &SessionRecord) -> Result<Secrets> {
        record
            .sandbox
            .as_ref()
            .map_or(Ok(Secrets::new()), |sandbox| self.keys.unseal_variables(&sandbox.secrets))
    }

    /// Writes the config's files too. `gateway` is the keeper's listener on the host.
    pub(crate) fn plan(
        &self,
        session: &Session,
        secrets: &Secrets,
        gateway: SocketAddr,
    ) -> Result<Launch> {
        let (record, home) = (session.record(), session.home());
        let settings = record.config.settings();
        let values = delivered_values(&record, session, secrets, gateway);
        let (mut program, mut hooks) = invocations(&record, &home);
        let mut variables = self.keys.unseal_variables(&record.environment)?;
        // Python holds output to a pipe back for minutes, and with it the usage lines that a budget needs.
        variables.entry("PYTHONUNBUFFERED".into()).or_insert_with(|| "1".into());
        variables.append(&mut program.environment);
        program.environment = variables;

        let wiring = match record.program {
            _ if record.agent.is_some() => Wiring::Pipes,
            Program::Command { terminal: Some(size), .. } => Wiring::Terminal(size),
            Program::Command { .. } if !record.foreground => Wiring::RawInput,
            Program::Command { terminal_input: true, .. } => Wiring::TypedInput,
            Program::Command { .. } | Program::Adapter { .. } => Wiring::Pipes,
        };
        if matches!(wiring, Wiring::Terminal(_)) {
            program.environment.entry("TERM".into()).or_insert_with(|| "xterm-256color".into());
        }
        let gateway =
            record.sandbox.as_ref().map_or(gateway, |sandbox| enclose(&mut program, sandbox));
        let files =
            self.outfit(session, &mut program, values.get("model").map(String::as_str), gateway)?;
        let no_deliveries = BTreeMap::new();
        deliver(
            &values,
            record.manifest().map_or(&no_deliveries, |manifest| &manifest.deliveries),
            &mut program,
            &home,
        )?;
        hooks.extend(settings.health.command.as_ref().map(|script| {
            (
                Hook::Health,
                Invocation {
                    command: ["/bin/sh", "-c", script].map(Into::into).into(),
                    ..Invocation::default()
                },
            )
        }));

        let directory = session.working_directory(&record);
        // The caller's own, unless that is not where the program starts.
        program.environment.retain(|name, value| {
            name != "PWD"
                || Path::new(value).canonicalize().ok() == Path::new(&directory).canonicalize().ok()
        });
        program.environment.insert(MARKER_VARIABLE.into(), record.id.to_string());
        if record.sandbox.is_none()
            && (record.manifest().is_none() || record.memory_scope.is_some())
        {
            program
                .environment
                .insert(crate::MEMORY_VARIABLE.into(), format!("{}@{gateway}", record.token.0));
        }
        if record.manifest().is_none() || (record.is_observed() && !record.keys.is_empty()) {
            wire(&mut program, gateway, &record.token);
        }
        Ok(Launch {
            program: Spawn {
                invocation: program,
                directory,
                umask: record.umask,
                open_files: self.options.open_files,
                wiring,
                files,
            },
            hooks,
            secrets: secrets
                .values()
                .filter(|secret| secret.0.len() >= MIN_MASKED_BYTES)
                .cloned()
                .collect(),
            limits: self.process_limits(&record),
        })
    }

    /// The session's own, as far as its owner's allow.
    fn process_limits(&self, record: &SessionRecord) -> Limits {
        let (own, member) = (&record.config.settings().process, self.team.member(record.owner));
        let most = member.as_ref().map(|it| &it.limits);
        let least = |own: Option<u64>, most: Option<u64>| own.into_iter().chain(most).min();
        Limits {
            session: record.id,
            memory_bytes: least(own.memory_bytes, most.and_then(|it| it.memory_bytes)),
            millicpus: least(own.millicpus, most.and_then(|it| it.millicpus)),
            // A sandbox's init is not the program's to count.
            processes: least(own.count, most.and_then(|it| it.processes))
                .map(|count| count.saturating_add(record.sandbox.is_some().into())),
        }
    }
}

/// The session's config with its secrets resolved, under what the engine supplies.
fn delivered_values(
    record: &SessionRecord,
    session: &Session,
    secrets: &Secrets,
    gateway: SocketAddr,
) -> BTreeMap<String, String> {
    let resolved = |value: &String| {
        secret_of(value)
            .and_then(|name| secrets.get(name))
            .map_or(value, |secret| &secret.0)
            .clone()
    };
    let mut values: BTreeMap<_, _> =
        record.config.values().iter().map(|(key, value)| (key.clone(), resolved(value))).collect();

    let memory = (record.memory == Some(MemoryKind::Filesystem))
        .then(|| session.memory().to_string_lossy().into());
    for (key, value) in [
        (BASE_URL_KEY, record.is_observed().then(|| observed_url(gateway, &record.token.0))),
        (MEMORY_KEY, memory),
    ] {
        values.remove(key);
        values.extend(value.map(|value| (key.into(), value)));
    }
    values
}

/// The program and its hooks, before any config is delivered.
fn invocations(record: &SessionRecord, home: &Path) -> (Invocation, BTreeMap<Hook, Invocation>) {
    match &record.program {
        Program::Command { command, .. } => {
            (Invocation { command: command.clone(), ..Invocation::default() }, BTreeMap::new())
        }
        Program::Adapter { manifest, directory } => {
            let located = |each: &Invocation| locate(each.clone(), home, directory.as_deref());
            let hooks = manifest.hooks.iter().map(|(hook, each)| (*hook, located(each)));
            (manifest.start.as_ref().map(located).unwrap_or_default(), hooks.collect())
        }
    }
}

/// A relative path leads from the session's home, or else from beside the manifest.
fn locate(mut invocation: Invocation, home: &Path, manifest_directory: Option<&str>) -> Invocation {
    if let Some(exec) = invocation.command.first_mut().filter(|exec| exec.contains('/'))
        && let Some(found) = [home]
            .into_iter()
            .chain(manifest_directory.map(Path::new))
            .map(|base| base.join(&*exec))
            .find(|path| path.exists())
    {
        *exec = found.to_string_lossy().into();
    }
    invocation
}

fn deliver(
    values: &BTreeMap<String, String>,
    deliveries: &BTreeMap<String, Delivery>,
    program: &mut Invocation,
    home: &Path,
) -> Result<()> {
    for (key, value) in values {
        program.environment.extend(variable_of(key).map(|name| (name.into(), value.clone())));
        match deliveries.get(key) {
            Some(Delivery::Variable(name)) => {
                _ = program.environment.insert(name.clone(), value.clone())
            }
            Some(Delivery::Flag(flag)) => program.command.extend([flag.clone(), value.clone()]),
            Some(Delivery::File { .. }) | None => {}
        }
    }
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for (config_key, delivery) in deliveries {
        if let Delivery::File { path, key } = delivery {
            files
                .entry(home.join(path))
                .or_default()
                .extend(values.get(config_key).map(|value| (key.as_str(), value.as_str())));
        }
    }
    // A file whose keys have all been unset must not keep their old values.
    for (path, entries) in
        files.into_iter().filter(|(path, entries)| !entries.is_empty() || is_ours(path))
    {
        write_private(&path, &config_file(entries).unwrap_or_default())
            .doing(format_args!("write {}", path.display()))?;
    }
    Ok(())
}

const FILE_HEADER: &str = "# tendle writes this file at each start.\n";

fn is_ours(path: &Path) -> bool {
    File::open(path)
        .and_then(|file| io::read_to_string(io::Read::take(file, FILE_HEADER.len() as u64)))
        .is_ok_and(|head| head == FILE_HEADER)
}

/// It may hold a secret. It is made anew, so that it is never written through a link.
fn write_private(path: &Path, text: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let _ = fs::remove_file(path);
    File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)?
        .write_all([FILE_HEADER, text].concat().as_bytes())
}
