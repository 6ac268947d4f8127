//! Replaces this binary with a release, and then the daemon with this binary.

pub mod reminder;

use std::env;

use serde::Serialize;
use tendle_core::{Code, Error, Result};
use tendle_update::{Cache, Owner, Source, VARIABLE, Version};

use super::{daemon::restart, version::VERSION};
use crate::{
    home::Home,
    launcher,
    output::{Printer, notice, safe},
};

#[derive(clap::Args)]
pub struct Args {
    /// Say whether there is a newer release, and change nothing
    #[arg(long)]
    check: bool,
    /// Install this release, even if it is older
    #[arg(long, value_name = "VERSION", conflicts_with = "check")]
    #[arg(value_parser = |text: &str| Version::parse(text.trim_start_matches('v')))]
    to: Option<Version>,
}

#[derive(Serialize)]
struct Checked {
    schema_version: u32,
    version: &'static str,
    latest: String,
    available: bool,
    command: String,
}

#[derive(Serialize)]
struct Updated {
    schema_version: u32,
    previous: &'static str,
    version: String,
    updated: bool,
    path: String,
    /// The version of the daemon, if one runs.
    daemon: Option<String>,
}

fn current() -> Version {
    VERSION.parse().expect("Cargo accepts only semantic versions")
}

fn source() -> Result<Option<Source>> {
    let mirror = env::var(VARIABLE).ok();
    let addresses = [mirror.as_deref(), option_env!("TENDLE_RELEASE_URL")];
    addresses.into_iter().flatten().find(|it| !it.is_empty()).map(Source::new).transpose()
}

fn cache(source: &Source) -> Option<Cache<'_>> {
    Some(Cache::new(&dirs::cache_dir()?.join("tendle"), source))
}

fn latest(source: &Source) -> Result<Version> {
    let latest = source.latest()?;
    // Without a cache there is only no reminder.
    let _ = cache(source).map(|cache| cache.write(Some(&latest)));
    Ok(latest)
}

fn command_of(owner: Option<Owner>) -> String {
    owner.map_or("tendle update".into(), |owner| owner.command)
}

fn owned(owner: &Owner, besides: &str) -> Error {
    let message = format!("this tendle belongs to {}{besides}", owner.name);
    let hint = format!("run `{}`, then `tendle daemon restart`", owner.command);
    Error::new(Code::Unsupported, message, hint)
}

pub fn execute(args: Args, out: Printer) -> Result<()> {
    let (binary, current) = (launcher::program()?, current());
    let owner = Owner::of(binary, &current);
    let source = source()?.ok_or_else(|| match &owner {
        Some(owner) => owned(owner, ", and was built without a release address"),
        None => Error::new(
            Code::Unsupported,
            "this tendle was built without a release address",
            format!("install a newer one as you did this one, or set {VARIABLE}"),
        ),
    })?;
    if args.check {
        return check(latest(&source)?, owner, out);
    }
    let wanted = match args.to {
        Some(version) => version,
        None => latest(&source)?.max(current.clone()),
    };
    let updated = wanted != current;
    if updated {
        if let Some(owner) = &owner {
            return Err(owned(owner, &format!(", so it cannot replace itself with {wanted}")));
        }
        if !out.json {
            notice(&format!("downloading {wanted} from {}", source.address()));
        }
        tendle_update::install(&source, &wanted, binary)?;
    }
    let version = wanted.to_string();
    // Also when the binary was current: somebody else may have replaced it under our daemon.
    let daemon = super::runtime()?.block_on(follow(&version)).map_err(|error| Error {
        message: format!("tendle {version} is installed, but {}", error.message),
        ..error
    })?;
    let path = binary.to_string_lossy().into();
    let report = Updated { schema_version: 1, previous: VERSION, version, updated, path, daemon };
    out.print(&report, describe)
}

fn check(latest: Version, owner: Option<Owner>, out: Printer) -> Result<()> {
    let (available, latest, command) = (latest > current(), latest.to_string(), command_of(owner));
    let report = Checked { schema_version: 1, version: VERSION, latest, available, command };
    out.print(&report, |Checked { latest, command, .. }| match available {
        true => safe(&reminder::text(latest, command)) + "\n",
        false => format!("tendle {VERSION} is up to date\n"),
    })
}

/// Has a running daemon become `version`, and returns the version that it then has.
async fn follow(version: &str) -> Result<Option<String>> {
    let home = Home::locate()?;
    Ok(restart::unless(&home, |status| status.version.as_deref() == Some(version))
        .await?
        .and_then(|status| status.version))
}

fn describe(Updated { version, updated, path, daemon, .. }: &Updated) -> String {
    let binary = match updated {
        true => format!("updated {} from {VERSION} to {version}\n", safe(path)),
        false => format!("tendle {VERSION} is up to date\n"),
    };
    match daemon {
        None => binary,
        Some(same) if same == version => format!("{binary}the daemon is {version} too\n"),
        Some(other) => format!(
            "{binary}the daemon is still {}, since it runs from another file; \
             update that, or run `tendle daemon stop`\n",
            safe(other)
        ),
    }
}
