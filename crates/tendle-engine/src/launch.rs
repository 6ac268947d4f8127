//! Turns a session's record into what its keeper starts: command, variables, files and hooks.

mod checks;
mod delivery;

use std::{collections::BTreeMap, net::SocketAddr, path::Path};

pub use checks::{check_config, check_program, check_start};
pub use delivery::erase_delivered;
use delivery::{deliver, delivered_values};
use tendle_core::{
    Result,
    manifest::{Hook, Invocation},
    provider::Secret,
};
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
