//! The embedding model: getting it, choosing it, and waiting for its work.

use std::{cell::Cell, env, fs, path::PathBuf, time::Duration};

use tendle_api::memory::{Embedding, Meaning, Model, Patience};
use tendle_core::{Code, Context, Name, Result, shown::size};
use tendle_embed::hub;
use tendle_engine::MODELS;

use crate::{
    output::{Printer, notice, safe},
    remote::Remote,
    verbs::run::text_of,
};

/// Beside the models. A machine without a network must not wait for it at every recall.
const FAILED: &str = "download-failed";
const RETRY_AFTER: Duration = Duration::from_secs(3600);
const REPORT_EVERY_MS: u64 = 3000;

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("source")), group(clap::ArgGroup::new("address")))]
pub struct Args {
    /// Use intfloat/e5-small-v2, and download it if need be
    #[arg(long, group = "source")]
    default: bool,
    /// Use the BERT model in this folder
    #[arg(long, group = "source", value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Use this model of an OpenAI-compatible server
    #[arg(long, group = "source", value_name = "MODEL", requires = "address")]
    endpoint: Option<String>,
    /// That server's base URL, with its /v1
    #[arg(long, group = "address", requires = "endpoint")]
    url: Option<String>,
    /// The stored key of that server
    #[arg(long, group = "address", requires = "endpoint")]
    key: Option<Name>,
    /// Recall by keywords only
    #[arg(long, group = "source")]
    off: bool,
}

fn download(remote: &Remote, out: Printer) -> Result<()> {
    let quarters = Cell::new(None);
    let report = |done: u64, total: u64| {
        let quarter = Some(4 * done / total);
        if quarters.replace(quarter) != quarter && !out.json {
            notice(&format!(
                "downloading {}: {} of {}",
                hub::DEFAULT_MODEL,
                size(done),
                size(total)
            ));
        }
    };
    hub::install(&remote.home.0.join(MODELS), env::var("HF_ENDPOINT").ok().as_deref(), &report)
}

async fn look(remote: &Remote, wait_ms: u64) -> Result<Embedding> {
    remote.persist(async |client| client.embedded(Patience { wait_ms }).await).await
}

/// Downloads the default model if it is wanted and missing, and says whether it did. Keywords work without it.
pub async fn provide(remote: &Remote, out: Printer) -> Result<bool> {
    let marker = remote.home.0.join(MODELS).join(FAILED);
    let failed_ago = marker.metadata().ok().and_then(|it| it.modified().ok()?.elapsed().ok());
    let is_offline = env::var("HF_HUB_OFFLINE")
        .is_ok_and(|it| ["1", "on", "yes", "true"].contains(&it.to_lowercase().as_str()));
    // A server's model is its administrator's business.
    if is_offline
        || remote.server.is_some()
        || failed_ago.is_some_and(|ago| ago < RETRY_AFTER)
        || look(remote, 0).await?.meaning.problem.is_none_or(|it| it.code != Code::ModelMissing)
    {
        return Ok(false);
    }
    match download(remote, out) {
        // This also tells the daemon that it is there.
        Ok(()) => look(remote, 0).await.map(|_| true),
        Err(error) => {
            (!out.json).then(|| notice(&error.message));
            fs::write(marker, error.message).doing("note the failed download").map(|()| false)
        }
    }
}

/// Until every entry has its vector, or cannot get one now.
pub async fn await_vectors(remote: &Remote, out: Printer) -> Result<Embedding> {
    loop {
        let asked = std::time::Instant::now();
        let now = look(remote, REPORT_EVERY_MS).await?;
        if now.meaning.pending == 0
            || (now.meaning.problem.is_some()
                && asked.elapsed() < Duration::from_millis(REPORT_EVERY_MS))
        {
            return Ok(now);
        }
        (!out.json).then(|| notice(&format!("embedding: {} to go", now.meaning.pending)));
    }
}

/// What keeps recall by meaning from being whole, unless the user chose so.
pub fn shortfall(meaning: &Meaning) -> Option<String> {
    let problem = meaning.problem.as_ref().filter(|_| meaning.model != Model::Off)?;
    Some(format!(
        "some or all entries are matched by keywords only: {}; {}",
        problem.message, problem.hint
    ))
}

pub fn describe(meaning: &Meaning) -> String {
    let model = match &meaning.model {
        Model::Default => hub::DEFAULT_MODEL.into(),
        Model::Folder { path } => path.clone(),
        Model::Endpoint { name, url, key } => format!(
            "{name} at {}",
            url.clone().or(key.as_ref().map(|key| format!("the key {key}"))).unwrap_or_default()
        ),
        Model::Off => return "no model: recall is by keywords only\n".into(),
    };
    let lines =
        [format!("model: {model}"), format!("entries without a vector: {}", meaning.pending)];
    lines.into_iter().chain(shortfall(meaning)).map(|line| safe(&line) + "\n").collect()
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    let model = match args {
        Args { default: true, .. } if remote.server.is_some() => Some(Model::Default),
        Args { folder: Some(path), .. } if remote.server.is_some() => {
            Some(Model::Folder { path: text_of(path)? })
        }
        Args { default: true, .. } => Some(download(remote, out).map(|()| Model::Default)?),
        Args { folder: Some(path), .. } => Some(Model::Folder {
            path: text_of(path.canonicalize().doing(format_args!("find {}", path.display()))?)?,
        }),
        Args { endpoint: Some(name), url, key, .. } => Some(Model::Endpoint { name, url, key }),
        Args { off, .. } => off.then_some(Model::Off),
    };
    let now = match model {
        Some(model) => remote.persist(async |client| client.choose_model(&model).await).await?,
        None => look(remote, 0).await?,
    };
    out.print(&now, |now| describe(&now.meaning))
}

pub async fn reindex(remote: &Remote, out: Printer) -> Result<()> {
    provide(remote, out).await?;
    remote.persist(async |client| client.reindex().await).await?;
    out.print(&await_vectors(remote, out).await?, |now| describe(&now.meaning))
}
