//! The variables that `run`'s flags give a program, and the provider keys that are kept from it.

use std::{collections::BTreeMap, path::PathBuf};

use tendle_core::{
    Code, Error, Provider, Result,
    provider::{BEARER_VARIABLE, Credential, Secret},
};

use super::env_file;
use crate::caller::Variables;

#[derive(Default)]
pub struct Passed {
    pub variables: BTreeMap<String, Secret>,
    pub credentials: BTreeMap<Provider, Credential>,
}

impl Passed {
    /// A key and an address pair up only within one source, so that no file can redirect a key
    /// that came from elsewhere.
    fn add(&mut self, source: Variables) {
        self.credentials.extend(credentials(&source));
        let blanked = |(name, value): (String, String)| {
            let value = if Provider::owns_variable(&name) { String::new() } else { value };
            (name, Secret(value))
        };
        self.variables.extend(source.into_iter().map(blanked));
    }
}

fn credentials(source: &Variables) -> impl Iterator<Item = (Provider, Credential)> {
    let first_of = |names: &'static [&str]| {
        names.iter().find_map(|name| {
            Some((*name, source.get(*name)?.trim())).filter(|(_, value)| !value.is_empty())
        })
    };
    Provider::ALL.iter().copied().filter_map(move |provider| {
        let (key, url) = (first_of(provider.key_variables()), first_of(provider.url_variables()));
        let credential = Credential {
            provider,
            base_url: url.map_or(provider.default_base_url(), |(_, url)| url).into(),
            secret: key.map(|(_, secret)| Secret(secret.into())),
            bearer: key.is_some_and(|(name, _)| name == BEARER_VARIABLE),
        };
        key.or(url).map(|_| (provider, credential))
    })
}

/// Later sources win: the caller's environment, each file, then the `--env` flags.
pub fn gather(
    caller: &Variables,
    bind_keys: bool,
    files: &[PathBuf],
    flags: &[String],
) -> Result<Passed> {
    let mut passed = Passed::default();
    if bind_keys {
        passed.credentials.extend(credentials(caller));
        if passed.credentials.is_empty() {
            let names: Vec<_> =
                Provider::ALL.iter().map(|provider| provider.stand_in_variable()).collect();
            let hint =
                format!("export one of {}, or store a key with `tendle key add`", names.join(", "));
            return Err(Error::new(
                Code::NoKey,
                "--key env found no provider key in your environment",
                hint,
            ));
        }
    }
    for path in files {
        passed.add(env_file::read(path, caller)?);
    }
    let mut named =
        flags.iter().map(|flag| variable(flag, caller)).collect::<Result<Variables>>()?;
    // A key that is passed by name keeps the address that it has in the caller's environment.
    for provider in Provider::ALL {
        let is_passed =
            provider.key_variables().iter().any(|name| flags.iter().any(|flag| flag == name));
        if is_passed && !provider.url_variables().iter().any(|name| named.contains_key(*name)) {
            let addresses =
                provider.url_variables().iter().filter_map(|name| caller.get_key_value(*name));
            named.extend(addresses.map(|(name, value)| (name.clone(), value.clone())));
        }
    }
    passed.add(named);
    Ok(passed)
}

fn variable(flag: &str, caller: &Variables) -> Result<(String, String)> {
    match flag.split_once('=').or_else(|| Some((flag, caller.get(flag)?))) {
        Some((name, value)) if !name.is_empty() => Ok((name.into(), value.into())),
        Some(_) => Err(Error::new(Code::Usage, "--env needs a name", "write --env NAME=VALUE")),
        None => {
            let message = format!("{flag} is not set in your environment");
            Err(Error::new(
                Code::InvalidValue,
                message,
                format!("export it, or write --env {flag}=VALUE"),
            ))
        }
    }
}
