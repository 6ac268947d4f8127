mod trial;

use std::{path::PathBuf, time::Duration};

use serde_json::json;
use tendle_api::{
    adapter::{Adapter, Register},
    session::Target,
};
use tendle_core::{
    Code, Context, Error, Name, Owner, Result,
    config::Config,
    manifest::{Manifest, Metering},
};
use tendle_engine::{Engine, Options};
use tokio::net::TcpListener;

use super::{
    checks::report,
    register::{read_manifest, settings},
};
use crate::{caller::Caller, cli, output::Printer, remote::Remote};

const UPSTREAM_KEY: &str = "metering.upstream_base_url";

#[derive(clap::Subcommand)]
pub enum Args {
    /// Start an adapter in a scratch state directory, try what it declares, and report what held
    Check {
        /// An adapter.toml, or the directory that holds it
        path: PathBuf,
        /// Set a config key that the program needs
        #[arg(long, value_name = "CONFIG=VALUE")]
        set: Vec<String>,
        /// How long to wait for the program at each step
        #[arg(long, value_name = "SECS", value_parser = cli::seconds, default_value = "5")]
        timeout: Duration,
    },
}

pub async fn execute(
    Args::Check { path, set, timeout }: Args,
    remote: &Remote,
    out: Printer,
) -> Result<()> {
    let (text, path) = read_manifest(&path)?;
    let (manifest, mut config) = (Manifest::parse(&text, &path)?, settings(&set)?);
    config.insert("restart.policy".into(), "never".into());
    if manifest.metering == Metering::Observed && !config.contains_key(UPSTREAM_KEY) {
        config.insert(UPSTREAM_KEY.into(), pretend_provider().await?);
    }
    let start = Caller::new(&remote.home).start(&Config::try_from(config.clone())?)?;

    let scratch = tempfile::Builder::new()
        .prefix("tendle-check-")
        .tempdir()
        .doing("make a scratch directory")?;
    let spawner = vec![crate::launcher::program()?.into(), "keeper".into()];
    let engine = Engine::open(Options::new(scratch.path().join("state"), spawner)).await?;
    let name = Name::resembling("checked");
    let register = Register {
        name,
        adapter: Adapter::Manifest { text, path },
        config,
        pools: Vec::new(),
        replace: false,
    };
    let session = Target::Id(engine.register(Owner::LOCAL, register).await?.instance.id);
    let trial = trial::Trial { engine: &engine, session, manifest, patience: timeout };
    let checks = tokio::select! {
        checks = trial.run(start) => checks,
        _ = tokio::signal::ctrl_c() => Err(Error::new(Code::CheckFailed, "the check was interrupted", "run it again")),
    };
    engine.end_all().await;
    engine.close().await?;
    report(checks?, out)
}

/// Answers any call with a short reply that has usage, so that a check costs nothing.
async fn pretend_provider() -> Result<String> {
    let reply = axum::Json(json!({
        "choices": [{"index": 0, "message": {"role": "assistant", "content": "ok"}, "finish_reason": "stop"}],
        "content": [{"type": "text", "text": "ok"}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "input_tokens": 1, "output_tokens": 1},
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1},
    }));
    let listener = TcpListener::bind("127.0.0.1:0").await.doing("listen on loopback")?;
    let url = format!("http://{}", listener.local_addr().doing("listen on loopback")?);
    let answer = async move |_: axum::body::Bytes| reply;
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
    Ok(url)
}
