//! Resolves `secret:NAME`. The client does it at a start, and the engine after a reboot.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Read},
    os::unix::fs::MetadataExt,
    path::Path,
};

use tendle_core::{Code, Error, Result, manifest::line_at, provider::Secret};

pub const FILE: &str = "secrets.toml";
const MAX_BYTES: u64 = 1 << 20;

/// `variables` is the environment of the command that starts the session, if there is one.
pub fn resolve<'a>(
    names: impl IntoIterator<Item = &'a str>,
    variables: Option<&BTreeMap<String, String>>,
    home: &Path,
) -> Result<BTreeMap<String, Secret>> {
    let (path, mut file, mut secrets) = (home.join(FILE), None, BTreeMap::new());
    for name in names {
        let value = match variables
            .and_then(|variables| variables.get(name))
            .filter(|value| !value.is_empty())
        {
            Some(value) => Some(value.as_str()),
            None => match &mut file {
                Some(table) => table,
                unread => unread.insert(read(home)?),
            }
            .get(name)
            .map(|value| value.as_str().ok_or_else(|| not_text(&path, name)))
            .transpose()?,
        };
        let value = value.ok_or_else(|| {
            let tried = if variables.is_some() { "in the environment, nor " } else { "" };
            let message = format!("the secret {name} is not {tried}in {}", path.display());
            Error::new(
                Code::SecretMissing,
                message,
                format!("export {name}, or add {name} = \"…\" to that file above any [section], and start the session"),
            )
        })?;
        secrets.insert(name.into(), Secret(value.into()));
    }
    Ok(secrets)
}

fn not_text(path: &Path, name: &str) -> Error {
    Error::new(
        Code::InvalidValue,
        format!("{}: {name} is not text", path.display()),
        "put quotes around its value",
    )
}

/// A missing file has no secrets. An error never quotes the file.
pub fn read(home: &Path) -> Result<toml::Table> {
    let path = home.join(FILE);
    let invalid = |cause: String, hint: String| {
        Error::new(Code::InvalidValue, format!("{}{cause}", path.display()), hint)
    };
    let contents = File::open(&path).and_then(|file| {
        Ok((file.metadata()?.mode(), io::read_to_string(file.take(MAX_BYTES + 1))?))
    });
    match contents {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(toml::Table::new()),
        Err(error) => {
            Err(invalid(format!(": {error}"), "make it a readable file, saved as UTF-8".into()))
        }
        Ok((mode, _)) if mode & 0o077 != 0 => Err(invalid(
            " is open to other users".into(),
            format!("run `chmod 600 {}`", path.display()),
        )),
        Ok((_, text)) if text.len() as u64 > MAX_BYTES => {
            Err(invalid(" is larger than 1 MiB".into(), "keep only secrets in it".into()))
        }
        Ok((_, text)) => {
            let text = text.replace("\r\n", "\n");
            text.parse().map_err(|error: toml::de::Error| {
                let line = line_at(&text, error.span().map_or(0, |span| span.start));
                invalid(
                    format!(", line {line}: {}", error.message()),
                    "write NAME = \"value\" on each line, with straight quotes".into(),
                )
            })
        }
    }
}
