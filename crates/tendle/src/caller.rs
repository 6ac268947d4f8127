//! What a program gets from the command that starts it.

use std::{collections::BTreeMap, env, path::PathBuf};

use rustix::{fs::Mode, process::umask};
use tendle_api::run::Start;
use tendle_core::{Result, config::Config, provider::Secret};
use tendle_engine::secrets;

use crate::home::Home;

pub type Variables = BTreeMap<String, String>;

/// These describe the user and the machine, and hold no secret.
const ALLOWED: [&str; 25] = [
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "PWD",
    "TMPDIR",
    "TZ",
    "LANG",
    "LANGUAGE",
    "TERM",
    "COLORTERM",
    "NO_COLOR",
    "XDG_CONFIG_HOME",
    "XDG_CACHE_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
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
    home: PathBuf,
    umask: u32,
}

impl Caller {
    pub fn new(home: &Home) -> Self {
        let variables = env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let mask = umask(Mode::empty());
        umask(mask);
        Self { variables: variables.collect(), home: home.0.clone(), umask: mask.bits() }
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
        let wanted = ALLOWED
            .into_iter()
            .chain(LOCALE)
            .chain(passed)
            .filter_map(|name| self.variables.get_key_value(name));
        Ok(Start {
            environment: wanted
                .map(|(name, value)| (name.clone(), Secret(value.clone())))
                .collect(),
            secrets: self.secrets(config.secrets())?,
            umask: Some(self.umask),
            rehearse: false,
        })
    }
}
