//! Reads `adapter.toml`, and names the first problem with its line and its fix.

use std::{
    collections::BTreeMap,
    path::{Component, Path},
};

use serde::Deserialize;
use toml::Spanned;

use super::{
    CONTRACT_MAJOR, Delivery, Hook, Invocation, MAX_MANIFEST_BYTES, Manifest, Metering, Support,
    config_file, line_at,
};
use crate::{Code, Error, Name, Result};

const MAX_KEY_PARTS: usize = 32;

type Text = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    contract_version: Option<Text>,
    adapter: Option<Adapter>,
    #[serde(default)]
    lifecycle: Lifecycle,
    #[serde(default)]
    capabilities: Capabilities,
    metering: Option<MeteringTable>,
    #[serde(rename = "interaction")]
    _interaction: Option<Interaction>,
    #[serde(default)]
    config: BTreeMap<Text, Target>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Adapter {
    kind: Option<Text>,
    #[serde(rename = "name")]
    _name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Lifecycle {
    start: Option<Operation>,
    stop: Option<Operation>,
    pause: Option<Operation>,
    resume: Option<Operation>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Operation {
    exec: String,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<Text, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Capabilities {
    pause: BTreeMap<System, Support>,
    interaction: BTreeMap<System, Support>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
enum System {
    Linux,
    Macos,
    Windows,
    Other,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MeteringTable {
    source: Option<Metering>,
}

/// The channel only describes the agent: `send` always writes to stdin.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Interaction {
    #[serde(rename = "channel")]
    _channel: Option<Channel>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Channel {
    Stdio,
    Http,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Target {
    env: Option<Text>,
    flag: Option<Text>,
    file: Option<FileTarget>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FileTarget {
    path: Text,
    key: Text,
}

/// Where in the text it is, if it is anywhere; the cause; the fix.
struct Problem(Option<usize>, String, String);

fn at(place: &Text, cause: impl Into<String>, fix: &str) -> Problem {
    Problem(Some(place.span().start), cause.into(), fix.into())
}

fn missing(what: &str, example: &str) -> Problem {
    Problem(None, format!("{what} is missing"), format!("add {example}"))
}

pub fn manifest(text: &str, file: &str, needs_start: bool) -> Result<Manifest> {
    let text = &text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    check(text, needs_start).map_err(|Problem(offset, cause, fix)| {
        let line =
            offset.map(|offset| format!(", line {}", line_at(text, offset))).unwrap_or_default();
        Error::new(Code::InvalidManifest, format!("{file}{line}: {cause:.400}"), fix)
    })
}

fn syntax(error: &toml::de::Error) -> Problem {
    let fix = match error.message() {
        cause if cause.contains("`env`, `flag`, `file`") => {
            "correct it; a config key with a dot needs quotes, as in [config.\"memory.dir\"]"
        }
        cause if cause.starts_with("unknown") => "use one of those, or remove it",
        _ => "correct that line; text needs straight quotes around it, as in exec = \"my-agent\"",
    };
    Problem(error.span().map(|span| span.start), error.message().into(), fix.into())
}

/// The order of these checks is a part of the contract.
fn check(text: &str, needs_start: bool) -> Result<Manifest, Problem> {
    if text.len() > MAX_MANIFEST_BYTES {
        return Err(Problem(
            None,
            "it is larger than 256 KiB".into(),
            "check that this is the manifest".into(),
        ));
    }
    let document: Document = toml::from_str(text).map_err(|error| syntax(&error))?;

    let given = document.contract_version.ok_or_else(|| {
        missing("contract_version", "contract_version = \"1.0.0\" as the first line")
    })?;
    let version = semver::Version::parse(given.get_ref()).map_err(|_| {
        at(
            &given,
            format!("contract_version '{given}' is not strict SemVer"),
            "give three numbers and no 'v', as in \"1.0.0\"",
        )
    })?;

    let kind = document.adapter.and_then(|adapter| adapter.kind);
    let kind = kind.ok_or_else(|| missing("adapter.kind", "[adapter] with kind = \"my-agent\""))?;
    if let Err(error) = kind.get_ref().parse::<Name>() {
        return Err(at(&kind, format!("adapter.kind '{kind}' is not a valid name"), &error.hint));
    }

    let Lifecycle { start, stop, pause, resume } = document.lifecycle;
    if needs_start && start.is_none() {
        return Err(missing("[lifecycle.start]", "[lifecycle.start] with exec = \"my-agent\""));
    }
    let (start, mut hooks) = (start.map(invocation).transpose()?, BTreeMap::new());
    for (hook, operation) in [(Hook::Stop, stop), (Hook::Pause, pause), (Hook::Resume, resume)] {
        hooks.extend(operation.map(invocation).transpose()?.map(|invocation| (hook, invocation)));
    }

    let Capabilities { pause, interaction } = document.capabilities;
    if pause.values().chain(interaction.values()).all(|support| *support == Support::Unsupported) {
        return Err(missing(
            "a supported entry under [capabilities]",
            "[capabilities.pause] with linux = \"guaranteed\"",
        ));
    }
    let here = |supports: BTreeMap<System, Support>| {
        supports.get(&System::Linux).copied().unwrap_or_default()
    };

    let metering = document.metering.and_then(|metering| metering.source);
    let metering = metering.ok_or_else(|| {
        missing(
            "metering.source",
            "[metering] with source = \"self-reported\" or \"engine-observed\"",
        )
    })?;

    let deliveries = deliveries(document.config)?;

    if version.major != CONTRACT_MAJOR {
        let cause = format!(
            "contract_version {version} is incompatible with tendle's {CONTRACT_MAJOR}.0.0: the major versions must match"
        );
        return Err(at(&given, cause, "use a manifest for version 1 of the contract"));
    }
    Ok(Manifest {
        kind: kind.into_inner(),
        start,
        hooks,
        pause: here(pause),
        interaction: here(interaction),
        metering,
        deliveries,
    })
}

fn variable(name: Text) -> Result<String, Problem> {
    if name.get_ref().is_empty() || name.get_ref().contains(['=', '\0']) {
        return Err(at(
            &name,
            format!("'{name}' is not a variable's name"),
            "give a name such as MY_SETTING",
        ));
    }
    Ok(name.into_inner())
}

fn invocation(Operation { exec, args, env }: Operation) -> Result<Invocation, Problem> {
    let environment = env
        .into_iter()
        .map(|(name, value)| Ok((variable(name)?, value)))
        .collect::<Result<_, _>>()?;
    Ok(Invocation { command: [exec].into_iter().chain(args).collect(), environment })
}

fn deliveries(targets: BTreeMap<Text, Target>) -> Result<BTreeMap<String, Delivery>, Problem> {
    let (mut deliveries, mut files) = (BTreeMap::new(), BTreeMap::<String, Vec<Text>>::new());
    for (name, target) in targets {
        let delivery = match target {
            // Of several, the first counts, as in Hekma.
            Target { env: Some(env), .. } => Delivery::Variable(variable(env)?),
            Target { flag: Some(flag), .. } if !flag.get_ref().is_empty() => {
                Delivery::Flag(flag.into_inner())
            }
            Target { flag: None, file: Some(FileTarget { path, key }), .. } => {
                let path = inside_home(&path)?;
                if key.get_ref().split('.').any(str::is_empty)
                    || key.get_ref().split('.').count() > MAX_KEY_PARTS
                {
                    return Err(at(
                        &key,
                        format!("'{key}' is not a dotted key of up to {MAX_KEY_PARTS} parts"),
                        "give one such as \"llm.model\"",
                    ));
                }
                files.entry(path.clone()).or_default().push(key.clone());
                Delivery::File { path, key: key.into_inner() }
            }
            _ => {
                return Err(at(
                    &name,
                    format!("config key '{name}' needs one of env, flag and file"),
                    "give one, as in env = \"MY_SETTING\"",
                ));
            }
        };
        deliveries.insert(name.into_inner(), delivery);
    }
    match files.iter().find(|(_, keys)| {
        config_file(keys.iter().map(|key| (key.get_ref().as_str(), ""))).is_none()
    }) {
        Some((path, keys)) => Err(at(
            &keys[0],
            format!("two keys in {path} are the same, or one is inside the other"),
            "give each its own key",
        )),
        None => Ok(deliveries),
    }
}

/// The path in its one spelling.
fn inside_home(path: &Text) -> Result<String, Problem> {
    let parts = Path::new(path.get_ref()).components().filter(|part| *part != Component::CurDir);
    let names: Option<Vec<_>> = parts
        .map(|part| if let Component::Normal(name) = part { name.to_str() } else { None })
        .collect();
    names.filter(|names| !names.is_empty()).map(|names| names.join("/")).ok_or_else(|| {
        at(
            path,
            format!("the path '{path}' is not a file inside the session's home"),
            "give a relative path without '..'",
        )
    })
}
