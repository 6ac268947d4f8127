//! `doctor --report`: what a bug report needs, in one file. A part that cannot be had says why.

use std::{
    collections::{BTreeMap, VecDeque},
    env::consts,
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    path::Path,
    time::SystemTime,
};

use serde::Serialize;
use serde_json::{Value, json};
use tendle_api::{
    Client, config, events, logs,
    session::Target,
    status::{Check, Verdict},
};
use tendle_core::{
    Code, Context, Error, Moment, Result,
    config::{Config, secret_of, variable_of},
};
use tokio::time::timeout;

use super::{
    ANSWER_PATIENCE, VERSION,
    redact::{MASK, Redactor},
};
use crate::{
    output::{Printer, safe},
    remote::Remote,
    verbs::memory::repository,
};

const LOG_LINES: u64 = 200;
const EVENTS: usize = 200;
const MAX_FILE_BYTES: u64 = 64 << 10;

struct Source<'a> {
    remote: &'a Remote,
    /// The checks have found that out, and each part would wait for it again.
    is_down: bool,
}

pub async fn write(
    checks: Vec<Check>,
    session: Option<Target>,
    remote: &Remote,
    out: Printer,
) -> Result<()> {
    let is_down = checks.iter().any(|check| {
        ["daemon", "connection"].contains(&&*check.name) && check.status != Verdict::Ok
    });
    let source = Source { remote, is_down };
    let (mut about, mut config) = (Value::Null, BTreeMap::new());
    if let Some(target) = &session {
        let record = source.ask(async |client| client.show(target).await).await;
        if let Some(error) = record.as_ref().err().filter(|error| error.code == Code::NotFound) {
            return Err(error.clone());
        }
        let query = config::Query { key: None, references: true };
        let found = source.ask(async |client| client.config(target, &query).await).await;
        let found =
            found.map(|it| config.extend(it.entries.into_iter().map(|it| (it.key, it.value))));
        let logs = source.ask(async |client| log(client, target).await).await;
        about = json!({"record": part(record), "config": part(found.map(|()| shown(&config))), "log": part(logs)});
    }
    let daemon_log = remote.server.is_none().then(|| tail(&remote.home.0.join("daemon.log")));
    let mut report = json!({
        "schema_version": 1,
        "at": Moment::from(SystemTime::now()).to_string(),
        "version": VERSION,
        "system": system(),
        "server": remote.server.as_ref().map(|server| server.address().to_string()),
        "checks": checks,
        "status": part(source.ask(async |client| client.status().await).await),
        "session": about,
        "events": part(source.ask(async |client| recent(client, session.as_ref()).await).await),
        "daemon_log": daemon_log.flatten(),
        "policy": policy(),
    });
    redactor(remote, config).document(&mut report);
    let path = save(&report).doing("write the report in this folder")?;
    out.print(&json!({"schema_version": 1, "path": path}), |_| {
        format!(
            "wrote {}\nSecrets are masked as far as they can be recognised. It has output and paths, so read it before you share it.\n",
            safe(&path)
        )
    })
}

impl Source<'_> {
    async fn ask<T>(&self, action: impl AsyncFnMut(&mut Client) -> Result<T>) -> Result<T> {
        let silent = || Error::new(Code::Unreachable, "there was no answer", "see the checks");
        if self.is_down {
            return Err(silent());
        }
        timeout(ANSWER_PATIENCE, self.remote.persist(action)).await.map_err(|_| silent())?
    }
}

fn part(outcome: Result<impl Serialize>) -> Value {
    outcome.map_or_else(|error| json!({"missing": error}), |found| json!(found))
}

/// A variable's value may be a secret of any shape, so only a reference to one is kept.
fn is_private(key: &str, value: &str) -> bool {
    variable_of(key).is_some() && secret_of(value).is_none()
}

fn shown(config: &BTreeMap<String, String>) -> BTreeMap<&str, &str> {
    let entries = config.iter().map(|(key, value)| (key.as_str(), value.as_str()));
    entries.map(|(key, value)| (key, if is_private(key, value) { MASK } else { value })).collect()
}

fn redactor(remote: &Remote, config: BTreeMap<String, String>) -> Redactor {
    let private = config.iter().filter(|(key, value)| is_private(key, value));
    let values = private.map(|(_, value)| value.clone()).collect();
    let config = Config::try_from(config).unwrap_or_default();
    let passed = config.settings().passed_variables.iter().cloned();
    let named: Vec<_> = config.secrets().map(Into::into).chain(passed).collect();
    Redactor::new(&remote.home, &named, values)
}

/// As one text, so that a private key is recognised across its lines.
async fn log(client: &mut Client, target: &Target) -> Result<String> {
    let query = logs::Query { tail: Some(LOG_LINES), ..logs::Query::default() };
    let (mut stream, mut text) = (client.logs(target, query).await?, String::new());
    while let Some(lines) = stream.next().await? {
        text.extend(
            lines.iter().map(|line| format!("{} {} {}\n", line.at, line.stream, line.text)),
        );
    }
    Ok(text)
}

async fn recent(client: &mut Client, session: Option<&Target>) -> Result<VecDeque<events::Event>> {
    let session = session.and_then(|target| target.to_string().parse().ok());
    let query = events::Query { session, ..events::Query::default() };
    let (mut stream, mut kept) = (client.events(&query).await?, VecDeque::new());
    while let Some(events) = stream.next().await? {
        kept.extend(events);
        kept.drain(..kept.len().saturating_sub(EVENTS));
    }
    Ok(kept)
}

/// The last whole lines of a file. A link is not followed: a repository could aim it at a secret.
fn tail(path: &Path) -> Option<String> {
    let size = path.symlink_metadata().ok().filter(|it| it.is_file())?.len();
    let (mut file, mut bytes) = (File::open(path).ok()?, Vec::new());
    let skipped = file.seek(SeekFrom::Start(size.saturating_sub(MAX_FILE_BYTES))).ok()?;
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    Some(if skipped > 0 { text.split_once('\n')?.1.into() } else { text.into() })
}

/// The autopilot's, of the repository that the command is run in.
fn policy() -> Option<String> {
    let top = repository(None).ok()?.0;
    tendle_policy::FILES.iter().find_map(|name| tail(&top.join(name)))
}

fn system() -> String {
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    format!("{} {} {}", consts::OS, kernel.trim(), consts::ARCH)
}

/// Under a new name, and for the owner alone.
fn save(report: &Value) -> io::Result<String> {
    let mut file =
        tempfile::Builder::new().prefix("tendle-report-").suffix(".json").tempfile_in(".")?;
    file.write_all(format!("{report:#}\n").as_bytes())?;
    let path = std::path::absolute(file.keep()?.1)?;
    Ok(path.to_string_lossy().into())
}
