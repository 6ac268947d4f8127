//! Hands a session's config to its program: as variables, flags or files.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Write},
    net::SocketAddr,
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use tendle_core::{
    Context, Result,
    config::{BASE_URL_KEY, MEMORY_KEY, secret_of, variable_of},
    manifest::{Delivery, Invocation, MemoryKind, config_file},
};
use tendle_gateway::observed_url;
use tendle_store::SessionRecord;

use super::Secrets;
use crate::session::Session;

/// The session's config with its secrets resolved, under what the engine supplies.
pub fn delivered_values(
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

pub fn deliver(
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
