//! The models that memory can use: one in this process, or a server's.

mod paying;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
    time::Duration,
};

use tendle_api::memory::Model;
use tendle_core::{Code, Context, Error, Owner, Provider, Result, provider::Credential};
use tendle_embed::{Encoder, hub};
use tendle_gateway::upstream::Upstream;
use tendle_memory::{Embedder, Host, Role};
use tokio::runtime::Handle;

use crate::Engine;

/// In the state directory.
pub const MODELS: &str = "models";
const BACKGROUND_NICENESS: i32 = 10;
/// Somebody waits for a cue, and keywords can answer instead.
const CUE_PATIENCE: Duration = Duration::from_secs(5);
/// A local server may have to load its model first.
const ENTRY_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Embedders {
    engine: Weak<Engine>,
    models: PathBuf,
    runtime: Handle,
}

struct Local(Encoder);

/// It looks its key up for each call, so that a key that is removed is not used again.
struct Endpoint {
    host: Embedders,
    name: String,
    url: Option<String>,
    key: Option<tendle_core::Name>,
}

impl Embedders {
    pub fn new(engine: &Arc<Engine>) -> Self {
        Self {
            engine: Arc::downgrade(engine),
            models: engine.options.home.join(MODELS),
            runtime: Handle::current(),
        }
    }
}

fn stamp(folder: &Path) -> Result<String> {
    let stamp = |file: std::io::Result<fs::DirEntry>| {
        let metadata = file.ok()?.path().metadata().ok()?;
        Some((metadata.len(), metadata.modified().ok()?))
    };
    let files =
        fs::read_dir(folder).doing(format_args!("read the model in {}", folder.display()))?;
    Ok(format!("{:?}", files.filter_map(stamp).collect::<Vec<_>>()))
}

impl Host for Embedders {
    fn identify(&self, model: &Model) -> Result<Option<String>> {
        match model {
            Model::Default if hub::is_installed(&self.models) => {
                Ok(Some(hub::DEFAULT_MODEL.into()))
            }
            Model::Default => Err(Error::new(
                Code::ModelMissing,
                format!("{} has not been downloaded", hub::DEFAULT_MODEL),
                "run `tendle memory model --default`; on a team's server, an administrator does",
            )),
            Model::Folder { path } => stamp(path.as_ref()).map(Some),
            Model::Endpoint { .. } | Model::Off => Ok(None),
        }
    }

    fn load(&self, model: &Model) -> Result<Arc<dyn Embedder>> {
        let folder = match model.clone() {
            Model::Endpoint { name, url, key } => {
                return Ok(Arc::new(Endpoint { host: self.clone(), name, url, key }));
            }
            Model::Folder { path } => path.into(),
            Model::Default | Model::Off => hub::folder(&self.models),
        };
        Ok(Arc::new(Local(Encoder::load(&folder)?)))
    }

    fn give_way(&self) {
        // On Linux this is the calling thread's alone, and the threads that it starts inherit it.
        let _ = rustix::process::nice(BACKGROUND_NICENESS);
    }
}

impl Embedder for Local {
    fn embed(&self, role: Role, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let role = match role {
            Role::Cue => tendle_embed::Role::Cue,
            Role::Entry => tendle_embed::Role::Entry,
        };
        self.0.encode(role, texts)
    }
}

impl Embedder for Endpoint {
    fn embed(&self, role: Role, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let engine = self
            .host
            .engine
            .upgrade()
            .ok_or(std::io::ErrorKind::NotConnected)
            .doing("reach the engine")?;
        let key = self.key.as_ref().map(|name| engine.keys.find(Owner::LOCAL, name)).transpose()?;
        let upstream = match (&key, self.url.clone()) {
            (Some(key), None) => engine.keys.unseal(key)?,
            (None, Some(base_url)) => Upstream::new(Credential {
                provider: Provider::OpenAi,
                base_url,
                secret: None,
                bearer: false,
            })?,
            _ => {
                return Err(Error::new(
                    Code::Usage,
                    "an endpoint has either an address or a key",
                    "a key goes only to its own address; see `tendle key add`",
                ));
            }
        };
        let patience = if let Role::Cue = role { CUE_PATIENCE } else { ENTRY_PATIENCE };
        let call = engine.gateway.embedding(&upstream, &self.name, texts, engine.now(), patience);
        self.host.runtime.block_on(async {
            // A server that takes no secret has nobody to bill.
            match upstream.has_secret() {
                true => engine.pay_for(call, patience).await,
                false => call.send().await.0,
            }
        })
    }
}
