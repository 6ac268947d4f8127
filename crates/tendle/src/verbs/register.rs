use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Read},
    path::{self, Path, PathBuf},
};

use tendle_api::adapter::{Adapter, Register};
use tendle_core::{
    Code, Context, Error, Name, Result, config::LABEL_PREFIX, manifest::MAX_MANIFEST_BYTES,
};

use crate::{
    output::{Printer, safe},
    remote::Remote,
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(id = "new", value_name = "NAME")]
    name: Name,
    /// An adapter.toml, or the directory that holds it
    #[arg(long, value_name = "PATH", required_unless_present = "kind", conflicts_with = "kind")]
    manifest: Option<PathBuf>,
    /// A built-in adapter
    #[arg(long, value_name = "hermes|mock")]
    kind: Option<String>,
    /// Give a session that is not running a new adapter, and keep its home, config and spend
    #[arg(long, conflicts_with_all = ["set", "label", "pool"])]
    replace: bool,
    #[command(flatten)]
    setup: Setup,
}

/// The flags that every new session takes.
#[derive(clap::Args)]
pub struct Setup {
    #[command(flatten)]
    pub settings: Settings,
    /// Spend from this pool as well
    #[arg(long, value_name = "POOL")]
    pub pool: Vec<Name>,
}

#[derive(clap::Args)]
pub struct Settings {
    /// Set a config key; `tendle config set --help` lists them
    #[arg(long, value_name = "CONFIG=VALUE")]
    set: Vec<String>,
    /// Label it, so that other commands can select it
    #[arg(long, value_name = "NAME[=VALUE]")]
    label: Vec<String>,
}

impl Settings {
    pub fn config(&self) -> Result<BTreeMap<String, String>> {
        let mut config = settings(&self.set)?;
        for label in &self.label {
            let (name, value) = label.split_once('=').unwrap_or((label, ""));
            config.insert(format!("{LABEL_PREFIX}{}", name.parse::<Name>()?), value.into());
        }
        Ok(config)
    }
}

/// The values of `--set` flags.
pub fn settings(flags: &[String]) -> Result<BTreeMap<String, String>> {
    let split = |flag: &String| {
        let malformed = || {
            Error::new(Code::Usage, format!("--set {flag} has no value"), "write --set KEY=VALUE")
        };
        flag.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or_else(malformed)
    };
    flags.iter().map(split).collect()
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    let adapter = match &args.manifest {
        Some(path) => read_manifest(path).map(|(text, path)| Adapter::Manifest { text, path })?,
        None => Adapter::Kind(args.kind.unwrap_or_default()),
    };
    let register = Register {
        name: args.name,
        adapter,
        config: args.setup.settings.config()?,
        pools: args.setup.pool,
        replace: args.replace,
    };
    let show = remote.live().await?.register(&register).await?;
    crate::caller::entrust(&register.config, remote)?;
    // Scripts take the home from the second line.
    out.print(&show, |show| {
        format!(
            "{} registered ({})\n{}\n",
            show.instance.name,
            show.instance.kind,
            safe(&show.instance.agent_home)
        )
    })
}

/// Its text and its absolute path.
pub fn read_manifest(path: &Path) -> Result<(String, String)> {
    let path = path::absolute(if path.is_dir() { path.join("adapter.toml") } else { path.into() })
        .doing("find the manifest")?;
    let (shown, mut bytes) = (path.display().to_string(), Vec::new());
    let invalid =
        |cause: &str, hint| Error::new(Code::InvalidManifest, format!("{shown}: {cause}"), hint);
    match File::open(&path)
        .and_then(|file| file.take(MAX_MANIFEST_BYTES as u64 + 1).read_to_end(&mut bytes))
    {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let hint = "give an adapter.toml, or the directory that holds one";
            Err(Error::new(Code::NotFound, format!("there is no manifest at {shown}"), hint))
        }
        Err(error) => Err(invalid(&error.to_string(), "make it a readable file")),
        Ok(length) if length > MAX_MANIFEST_BYTES => {
            Err(invalid("it is larger than 256 KiB", "check that this is the manifest"))
        }
        Ok(_) => {
            let text = String::from_utf8(bytes)
                .map_err(|_| invalid("it is not UTF-8 text", "save it as UTF-8"))?;
            Ok((text, shown))
        }
    }
}
