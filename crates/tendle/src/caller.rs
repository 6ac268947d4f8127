//! What a program gets from the command that starts it.

use std::{collections::BTreeMap, env, path::PathBuf};

use rustix::{fs::Mode, process::umask};
use tendle_api::run::Start;
use tendle_client::grants::Grant;
use tendle_core::{Result, config::Config, provider::Secret, sandbox::USUAL_PATH};
use tendle_engine::secrets;

use crate::{home::Home, remote::Remote};

pub type Variables = BTreeMap<String, String>;

/// These describe the user, and hold no secret.
const PERSONAL: [&str; 9] =
    ["HOME", "USER", "LOGNAME", "TZ", "LANG", "LANGUAGE", "TERM", "COLORTERM", "NO_COLOR"];
/// Places on this machine, which mean nothing on another.
const PLACES: [&str; 6] =
    ["PWD", "TMPDIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];
/// These say where this machine's tools are.
pub const TOOLS: [&str; 10] = [
    "PATH",
    "SHELL",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "PYENV_ROOT",
    "NVM_DIR",
    "CARGO_HOME",
    "RUSTUP_HOME",
];
const LOCALE: [&str; 7] =
    ["LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_MESSAGES", "LC_MONETARY", "LC_NUMERIC", "LC_TIME"];

pub struct Caller {
    pub variables: Variables,
    /// The program is to run on a server.
    pub is_far: bool,
    home: PathBuf,
    umask: u32,
}

impl Caller {
    pub fn new(home: &Home) -> Self {
        let variables = env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let mask = umask(Mode::empty());
        umask(mask);
        Self {
            variables: variables.collect(),
            is_far: false,
            home: home.0.clone(),
            umask: mask.bits(),
        }
    }

    pub fn of(remote: &Remote) -> Self {
        Self { is_far: remote.server.is_some(), ..Self::new(&remote.home) }
    }

    pub fn secrets<'a>(
        &self,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<BTreeMap<String, Secret>> {
        secrets::resolve(names, Some(&self.variables), &self.home)
    }

    /// The variables that are allowed or that `env.pass` names, and the secrets that `config` needs.
    pub fn start(&self, config: &Config) -> Result<Start> {
        let passed = config.settings().passed_variables.iter().map(String::as_str);
        let wanted = PERSONAL
            .into_iter()
            .chain(PLACES.into_iter().chain(TOOLS).filter(|_| !self.is_far))
            .chain(LOCALE)
            .chain(passed)
            .filter_map(|name| self.variables.get_key_value(name));
        let search = self.is_far.then(|| ("PATH".into(), Secret(USUAL_PATH.into())));
        Ok(Start {
            environment: wanted
                .map(|(name, value)| (name.clone(), Secret(value.clone())))
                .chain(search)
                .collect(),
            secrets: self.secrets(config.secrets())?,
            umask: Some(self.umask),
            rehearse: false,
        })
    }
}

/// What `config` asks of whoever starts its session.
pub fn wishes(config: &Config) -> Vec<Grant> {
    let variables = config.settings().passed_variables.iter().cloned().map(Grant::Variable);
    variables.chain(config.secrets().map(|name| Grant::Secret(name.into()))).collect()
}

/// For config that the user has typed: from now on, a server may ask for what it names.
pub fn entrust<'a>(
    config: impl IntoIterator<Item = (&'a String, &'a String)>,
    remote: &Remote,
) -> Result<()> {
    let alone = |(key, value): (&String, &String)| Config::default().with(key, Some(value)).ok();
    remote.grant(config.into_iter().filter_map(alone).flat_map(|config| wishes(&config)))
}
